"""Computing a run's metrics and storing them, so that the views read quickly."""

from contextlib import suppress
from math import ceil
from typing import NamedTuple

from duckdb import DuckDBPyConnection, OutOfMemoryException

from doxa.sql.catalog import Definition, definitions
from doxa.sql.database import transaction
from doxa.sql.literals import matching, quoted
from doxa.sql.memory import HIGHEST_LIMIT, LEAN_LIMIT, USUAL_LIMIT, give_back, limited

SLICE_ROWS = 1_500_000
"""How many rows a family works through at once. It goes with the database's usual memory."""
LEAN_SLICE_ROWS = 450_000
MAX_LEAN_ANSWERS = 1_000_000
"""With more, settling in lean memory would mostly spill, or fail and begin again."""
FIGURES = "figures"
"""The part of `store.setbacks` that stands for settling itself."""
MAX_CAUSE = 300
"""Characters of an error that the verdict shows. The daemon's log has all of it."""


class Extent(NamedTuple):
    """What a run's figures would rest on."""

    units: dict[str, int]
    """For each model, baselines too."""
    trials: int


def whole_extent(cursor: DuckDBPyConnection, run: int) -> Extent:
    rows = cursor.execute(f"select model, units, trials from whole_waves({run:d})").fetchall()
    return Extent({model: units for model, units, _ in rows}, sum(trials for *_, trials in rows))


def note_setback(cursor: DuckDBPyConnection, run: int, part: str, cause: str | None) -> None:
    """Record why a part of the results could not be computed or, with None, that it now has."""
    # The values are written into the statements, as a parameter would make DuckDB import pandas.
    cursor.execute(f"delete from store.setbacks where {matching(run=run, part=part)}")
    if cause is not None:
        brief = cause.partition("\n")[0][:MAX_CAUSE]
        baseline = "null" if part == FIGURES else quoted(part.partition(":")[2])
        values = f"{run}, {quoted(part)}, {quoted(brief)}, {baseline}"
        cursor.execute(f"insert into store.setbacks select {values}")


def settle_sparingly(cursor: DuckDBPyConnection, run: int, *, final: bool) -> None:
    """Settle in the least memory that will do. Only `final` figures may take more than usual."""
    give_back()
    [(answers,)] = cursor.execute(
        f"select count(*) from store.answers where run = {run:d}"
    ).fetchall()
    if answers <= MAX_LEAN_ANSWERS:
        with suppress(OutOfMemoryException), limited(cursor, LEAN_LIMIT):
            return settle(cursor, run, LEAN_SLICE_ROWS)
    if final:
        with suppress(OutOfMemoryException), limited(cursor, USUAL_LIMIT):
            return settle(cursor, run)
    with limited(cursor, HIGHEST_LIMIT if final else USUAL_LIMIT):
        return settle(cursor, run)


def settle(cursor: DuckDBPyConnection, run: int, slice_rows: int = SLICE_ROWS) -> None:
    """Replace all stored results of a run, at once, by those of its whole waves."""
    with transaction(cursor):
        note_setback(cursor, run, FIGURES, None)
        macros = _due(cursor, run)
        emptied: set[str] = set()
        for macro in macros:
            # A shared macro is computed here, so `whole_waves` can build on its own stored rows.
            _define(cursor, macro, run)
            if macro.table:
                if macro.table not in emptied:
                    cursor.execute(f"delete from store.{macro.table} where run = {run}")
                    emptied.add(macro.table)
                _store(cursor, macro, run, slice_rows)
        for name in (macro.name for macro in macros):
            cursor.execute(f"drop macro table temp.{name}; drop table if exists temp.{name}_rows")


def _due(cursor: DuckDBPyConnection, run: int) -> list[Definition]:
    """The table macros that the run needs: none if it has been deleted."""
    found = cursor.execute(
        "select task, provisional is not null from store.runs "
        f"left join store.settlements using (run) where run = {run:d}"
    ).fetchall()
    return [
        macro
        for task, settled_before in found
        for macro in definitions()
        if macro.kind == "macro table"
        and macro.applies_to(task)
        and not (macro.once and settled_before)
    ]


def _define(cursor: DuckDBPyConnection, macro: Definition, run: int) -> None:
    """Hide the file's macro, from this cursor alone, behind a temporary one.

    That keeps the hints `materialized` and `not materialized`, which the file's format drops.
    """
    cursor.execute(macro.sql.replace("create macro", "create temp macro", 1))
    if macro.shared:
        name = macro.name
        cursor.execute(
            f"create temp table {name}_rows as from {name}({run});"
            f"create or replace temp macro {name}(run_number) as table from temp.{name}_rows"
        )


def _store(cursor: DuckDBPyConnection, macro: Definition, run: int, slice_rows: int) -> None:
    insert = (
        f"insert into store.{macro.table} by name select {run} as run, * from {macro.name}({run})"
    )
    if macro.table not in ("whole_waves", "settlements", "twins", "associations"):
        insert += f" join (select * exclude (run, levels) from condition_columns where run = {run})"
        insert += " using (arm, known, examples)"
    if not macro.sliced:
        cursor.execute(insert)
        return
    [(rows,)] = cursor.execute(f"from workload({run})").fetchall()
    count = ceil(rows / slice_rows)
    for number in range(count):
        due = f"(place - 1) * {count} // places = {number}"
        cursor.execute(f"create temp macro in_slice(place, places) as {due}")
        cursor.execute(f"{insert}; drop macro temp.in_slice")

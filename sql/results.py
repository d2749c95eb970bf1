"""Computing a run's metrics and storing them, so that the views read quickly."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

from duckdb import DuckDBPyConnection, OutOfMemoryException

from doxa.sql.catalog import Definition, declared, scoring, with_sources
from doxa.sql.database import transaction
from doxa.sql.literals import quoted
from doxa.sql.memory import HIGHEST_LIMIT, LEAN_LIMIT, USUAL_LIMIT, give_back, limited

if TYPE_CHECKING:
    import pyarrow as pa

SLICE_ROWS = 1_500_000
"""How many rows a family works through at once. It goes with the database's usual memory."""
LEAN_SLICE_ROWS = 450_000
MAX_LEAN_ANSWERS = 300_000
"""With more, settling in lean memory would mostly spill, and take half as long again."""
MAX_CAUSE = 300
"""Characters of an error that the verdict shows. The daemon's log has all of it."""

Work = Callable[[DuckDBPyConnection], None]


class Extent(NamedTuple):
    """What a run's figures would rest on."""

    units: dict[str, int]
    """For each model, baselines too."""
    trials: int


def whole_extent(cursor: DuckDBPyConnection, run: int) -> Extent:
    rows = cursor.execute(f"select model, units, trials from whole_waves({run:d})").fetchall()
    return Extent({model: units for model, units, _ in rows}, sum(trials for *_, trials in rows))


def note_setback(
    cursor: DuckDBPyConnection, run: int, cause: str | None, baseline: str | None = None
) -> None:
    """Record why a baseline, or else the figures, could not be computed. None clears it."""
    # The values are written into the statements, as a parameter would make DuckDB import pandas.
    name = "null" if baseline is None else quoted(baseline)
    cursor.execute(
        f"delete from store.setbacks where run = {run:d} and baseline is not distinct from {name}"
    )
    if cause is not None:
        brief = quoted(cause.partition("\n")[0][:MAX_CAUSE])
        values = f"{run:d}, {name}, {brief}"
        cursor.execute(f"insert into store.setbacks (run, baseline, cause) values ({values})")


def shortcuts_of(cursor: DuckDBPyConnection, run: int) -> list[dict[str, Any]]:
    """The rows of `shortcuts` for a run that has not been settled, the strongest first."""
    _store(cursor, declared()["associations_of"], run, SLICE_ROWS)
    found = cursor.sql(
        f"""select arm, question, variable, cramers_v
        from shortcuts join questions using (run, arm, question)
        where run = {run:d} order by question, cramers_v desc, arm_position"""
    )
    rows: list[dict[str, Any]] = found.to_arrow_table().to_pylist()
    return rows


def settle_sparingly(
    cursor: DuckDBPyConnection, run: int, *, final: bool, first: Work | None = None
) -> None:
    """Settle in the least memory that will do. Only `final` figures may take more than usual."""
    give_back()
    [(answers,)] = cursor.execute(
        f"select count(*) from store.answers where run = {run:d}"
    ).fetchall()
    if answers <= MAX_LEAN_ANSWERS:
        with suppress(OutOfMemoryException), limited(cursor, LEAN_LIMIT):
            return settle(cursor, run, LEAN_SLICE_ROWS, first)
    if final:
        with suppress(OutOfMemoryException), limited(cursor, USUAL_LIMIT):
            return settle(cursor, run, first=first)
    with limited(cursor, HIGHEST_LIMIT if final else USUAL_LIMIT):
        return settle(cursor, run, first=first)


def settle(
    cursor: DuckDBPyConnection, run: int, slice_rows: int = SLICE_ROWS, first: Work | None = None
) -> None:
    """Replace all stored results of a run, at once, by those of its whole waves.

    `first` is done in the same transaction.
    """
    with transaction(cursor):
        if first:
            first(cursor)
        note_setback(cursor, run, None)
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
        _undefine(cursor, macros, run)


def evaluate(
    cursor: DuckDBPyConnection, name: str, run: int, *arguments: int, replaced: Mapping[str, str]
) -> "pa.Table":
    """The rows of one macro, with its steps computed as in settling, and nothing stored.

    `replaced` gives other bodies to some of those steps.
    """
    macros = [
        replace(macro, body=replaced.get(macro.name, macro.body))
        for macro in with_sources([name])
        if macro.kind == "macro table" and (macro.name == name or not macro.table)
    ]
    with transaction(cursor):
        for macro in macros:
            _define(cursor, macro, run)
        listed = ", ".join(f"{number:d}" for number in (run, *arguments))
        rows = cursor.sql(f"from {name}({listed})").to_arrow_table()
        _undefine(cursor, macros, run)
    return rows


def _due(cursor: DuckDBPyConnection, run: int) -> list[Definition]:
    """The table macros that the run needs: none if it has been deleted."""
    macros = [macro for macro in scoring() if macro.kind == "macro table"]
    tests = ", ".join(macro.fields.get("Only if", "true") for macro in macros)
    found = cursor.execute(
        f"select [{tests}], run in (select run from store.settlements) "
        f"from store.runs where run = {run:d}"
    ).fetchall()
    return [
        macro
        for passed, settled_before in found
        for macro, applies in zip(macros, passed, strict=True)
        if applies and not (settled_before and "Stored once in" in macro.fields)
    ]


def _define(cursor: DuckDBPyConnection, macro: Definition, run: int) -> None:
    """Hide the file's macro, from this cursor alone, behind a temporary one.

    That keeps the hints `materialized` and `not materialized`, which the file's format drops.
    """
    cursor.execute(macro.statement("create temp"))
    if "Shared" in macro.fields:
        name = macro.name
        # With the argument in the table's name, DuckDB binds a caller once, not also to define it.
        cursor.execute(
            f"create temp table {name}_{run} as from {name}({run});"
            f"create or replace temp macro {name}(run_number) as table "
            f"from query_table('temp.{name}_' || run_number)"
        )


def _undefine(cursor: DuckDBPyConnection, macros: Iterable[Definition], run: int) -> None:
    for name in (macro.name for macro in macros):
        cursor.execute(f"drop macro table temp.{name}; drop table if exists temp.{name}_{run}")


def _store(cursor: DuckDBPyConnection, macro: Definition, run: int, slice_rows: int) -> None:
    into = f"insert into store.{macro.table} by name select {run} as run, * from {macro.name}"
    if "Fitted" in macro.fields:
        _store_fits(cursor, f"{into}({run}, 'fits', 'fit_influences')", run)
        return
    insert = f"{into}({run})"
    if "Sliced" not in macro.fields:
        cursor.execute(insert)
        return
    [(rows,)] = cursor.execute(f"from workload({run})").fetchall()
    count = ceil(rows / slice_rows)
    for number in range(count):
        due = f"(place - 1) * {count} // places = {number}"
        cursor.execute(f"create temp macro in_slice(place, places) as {due}")
        cursor.execute(f"{insert}; drop macro temp.in_slice")


def _store_fits(cursor: DuckDBPyConnection, insert: str, run: int) -> None:
    from doxa.sql.regression import solutions

    for fits, influences in solutions(cursor, run):
        cursor.register("fits", fits)
        cursor.register("fit_influences", influences)
        cursor.execute(insert)
        cursor.unregister("fits")
        cursor.unregister("fit_influences")

"""Computing a run's metrics and storing them, so that the views read quickly."""

from collections.abc import Iterator

from duckdb import DuckDBPyConnection

from doxa.sql.catalog import Definition, definitions
from doxa.sql.database import transaction


def settle(cursor: DuckDBPyConnection, run: int) -> None:
    """Replace all stored results of a run, at once, by those of its answers so far."""
    with transaction(cursor):
        found = cursor.execute(f"select task from store.runs where run = {run:d}").fetchone()
        if found is None:  # deleted in the meantime
            return
        earlier = cursor.execute(f"from store.settlements where run = {run}").fetchall()
        macros = [
            macro
            for macro in definitions()
            if macro.kind == "macro table"
            and macro.applies_to(found[0])
            and not (macro.once and earlier)
        ]
        for statement in _statements(macros, run):
            cursor.execute(statement)


def _statements(macros: list[Definition], run: int) -> Iterator[str]:
    for table in {macro.table for macro in macros if macro.table}:
        yield f"delete from store.{table} where run = {run}"
    for macro in macros:
        name = macro.name
        # A temporary macro hides the stored one from this cursor alone. It keeps the hints
        # `materialized` and `not materialized`, which the file's format drops.
        yield macro.sql.replace("create macro", "create temp macro", 1)
        if macro.table:
            rows = f"select {run} as run, * from {name}({run})"
            yield f"insert into store.{macro.table} by name {rows}"
        if macro.shared:
            yield f"create temp table {name}_rows as from {name}({run})"
            yield f"create or replace temp macro {name}(run_number) as table from temp.{name}_rows"
    for macro in macros:
        yield f"drop macro table temp.{macro.name}; drop table if exists temp.{macro.name}_rows"

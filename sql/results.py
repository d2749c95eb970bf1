"""Computing a run's metrics and storing them, so that the views read quickly."""

from duckdb import DuckDBPyConnection

from doxa.sql.catalog import Definition, definitions
from doxa.sql.database import transaction


def settle(cursor: DuckDBPyConnection, run: int) -> None:
    """Replace all stored results of a run, at once, by those of its answers so far."""
    with transaction(cursor):
        found = cursor.execute(f"select task from store.runs where run = {run:d}").fetchone()
        if found is None:  # deleted in the meantime
            return
        settled = cursor.execute(f"delete from store.settlements where run = {run}").fetchall()
        steps = [d for d in definitions() if _is_due(d, found[0], first=settled == [(0,)])]
        for table in {step.table for step in steps if step.table}:
            cursor.execute(f"delete from store.{table} where run = {run}")
        for step in steps:
            cursor.execute(_store(step, run) if step.table else _share(step, run))
        for step in steps:
            if step.shared:
                cursor.execute(
                    f"drop macro table temp.{step.name}; drop table temp.{step.name}_rows"
                )


def _is_due(definition: Definition, task: str, first: bool) -> bool:
    stored = definition.table is not None and (first or not definition.once)
    return (stored or definition.shared) and definition.applies_to(task)


def _store(macro: Definition, run: int) -> str:
    return (
        f"insert into store.{macro.table} by name select {run} as run, * from {macro.name}({run})"
    )


def _share(macro: Definition, run: int) -> str:
    """Hide the macro, on this cursor alone, behind a temporary one that returns its rows."""
    return (
        f"create temp table {macro.name}_rows as from {macro.name}({run});"
        f"create temp macro {macro.name}(run_number) as table from temp.{macro.name}_rows"
    )

"""Views as CSV or Parquet files, read a page at a time so that any size fits in memory."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from doxa import tabular
from doxa.client.connection import Client
from doxa.errors import InputError, suggest
from doxa.saving import refuse_existing, replacing
from doxa.sql import catalog

PAGE_BYTES = 50_000_000
ROW_BYTES = 300
BY_TRIAL = {
    "answers": f"{ROW_BYTES}",
    "calls": f"{ROW_BYTES} + strlen(prompt) + coalesce(strlen(text), 0)",
}
"""SQL: the size of a row, in the views that grow with the number of trials."""
ORDERS = {
    "answers": "run, trial, model, question",
    "calls": "run, trial, model, sent_at nulls first, try",
}


def chosen_views(client: Client, names: Sequence[str], run: int | None) -> list[str]:
    """The views named, or else all that have rows."""
    views = catalog.views()
    chosen = [part.strip().lower() for name in names for part in name.split(",")]
    for name in chosen:
        if name not in views:
            raise InputError(f'There is no view "{name}". {suggest(name, views)}')
    if chosen:
        return list(dict.fromkeys(chosen))
    tests = ", ".join(
        f"exists (from {_rows(view, run)} where {_of(run)}) as {view}" for view in views
    )
    return sorted(
        view for view, full in client.sql(f"select {tests}").to_pylist()[0].items() if full
    )


def write_views(
    client: Client, run: int | None, targets: Mapping[str, Path], *, force: bool
) -> Iterator[tuple[Path, int]]:
    """Gives each file, with its number of rows, once it is whole."""
    refuse_existing(targets.values(), force)
    for view, target in targets.items():
        yield target, tabular.save(_pages(client, view, run), target)


def copy_database(client: Client, target: Path, *, force: bool) -> None:
    if target.resolve() == client.home.database:
        raise InputError(f"{target} is Doxa's own database. Choose another place for the copy.")
    refuse_existing([target], force)
    with replacing(target) as draft:
        client.copy_database(draft)
        # DuckDB would replay the log of the file that is replaced into the new one.
        Path(f"{target}.wal").unlink(missing_ok=True)


def _of(run: int | None) -> str:
    return "true" if run is None else f"run = {run:d}"


def _rows(view: str, run: int | None) -> str:
    """One run's `calls` also hold the replies that it reused, or they could not be scored again."""
    if view == "calls" and run is not None:
        return f"(from calls union all by name from reused_calls({run:d}))"
    return view


def _pages(client: Client, view: str, run: int | None) -> Iterator[pa.Table]:
    """Pages are ranges of runs and trials, so a row that arrives meanwhile shifts no other."""
    trial = "trial" if view in BY_TRIAL else "0"
    starts = client.sql(
        f"""with sizes as (
            select run, {trial} as place, sum({BY_TRIAL.get(view, ROW_BYTES)}) as size
            from {_rows(view, run)} where {_of(run)} group by all
        ),
        paged as (
            select *, (sum(size) over (order by run, place) - size) // {PAGE_BYTES} as page
            from sizes
        )
        select min(run) as run, arg_min(place, (run, place)) as place
        from paged where page > 0 group by page order by page"""
    ).to_pylist()
    for start, end in pairwise([None, *starts, None]):
        tests = [_of(run)]
        if start:
            tests.append("run >= {run} and (run > {run} or {0} >= {place})".format(trial, **start))
        if end:
            tests.append("run <= {run} and (run < {run} or {0} < {place})".format(trial, **end))
        order = f"order by {ORDERS[view]}" if view in ORDERS else ""
        yield client.sql(f"from {_rows(view, run)} where {' and '.join(tests)} {order}")

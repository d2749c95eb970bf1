"""The statements that take one run's log out of the database, and put it into another.

The log is what no code can make again: what was sent and said, and who was asked. Each table
travels as a file of Arrow batches, so that neither side holds a large run in memory.
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import orjson
import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection

from doxa.errors import InputError
from doxa.sql import records, rescored
from doxa.sql.database import transaction
from doxa.sql.memory import with_room

RECORD = "record.json"
"""Beside the tables' files: how the run ended, who scored it, and its figures."""
LOG = ("calls", "links", "answers", "waves", "whole_waves", "rounds", "reaches", "chances")
PAGE_ROWS = 2048
LEFT_OUT = "the package leaves out the text of the error"
"""A server's own words can quote a key, an address or a prompt."""

# A key is a hash of its prompt, from which a persona could be guessed. It travels as a number.
_KEYS = """keys as (
    select key, row_number() over (order by key) as number
    from (
        select key from store.calls where run = $run
        union select key from store.links where run = $run
    )
)"""
_WHOSE = "model, trial, arm, unit, question, step, try, role"
# All but their texts, which take far more memory, and so are read a page at a time.
_CALLS = f"""with {_KEYS},
-- A reply that another run paid for goes under the first trial of this one that used it.
heirs as (
    select distinct on (key) key, {_WHOSE}
    from store.links join store.answers using (run, model, trial)
    join condition_columns using (run, condition)
    where run = $run
    order by key, trial, model, question
),
used as (
    select rowid as place, key, thread, prompt_end, length(prompt) as added, cost, {_WHOSE}
    from store.calls where run = $run
    union all by name
    select
        c.rowid as place, thread, prompt_end, length(prompt) as added, 0 * cost as cost,
        -- A turn of a conversation keeps its own question.
        h.* replace (
            case
                when c.question in (select variable from store.variables where run = $run)
                    and thread is not null then c.question
                when c.question is not null then h.question
            end as question
        )
    from store.calls as c join heirs as h using (key)
    where c.run <> $run and error is null
),
turns as (
    select
        place,
        dense_rank() over (order by thread) as conversation,
        lag(prompt_end, 1, 0) over (partition by thread order by prompt_end) as start
    from used where thread is not null
)
select
    place, number as key, conversation as thread, prompt_end, cost, {_WHOSE},
    -- Such a turn takes over the text of the earlier ones that this run did not use.
    case when start + added < prompt_end then used.thread end as gapped, start
from used join keys using (key) left join turns using (place)
order by place"""
_CALLS_PAGE = f"""with gaps as (
    select thread as gapped, string_agg(prompt, '' order by prompt_end) as thread_text
    from store.calls where thread in (select gapped from page) group by thread
)
select
    page.* exclude (place, gapped, start),
    c.* exclude (run, request, key, thread, prompt_end, cost, {_WHOSE}) replace (
        coalesce(substr(thread_text, start + 1, page.prompt_end - start), prompt) as prompt,
        case when error is not null then '{LEFT_OUT}' end as error
    )
from store.calls as c join page on c.rowid = place left join gaps using (gapped)
where c.rowid between $first and $last
order by place"""
_QUERIES = {
    "calls": _CALLS,
    "links": f"""with {_KEYS}
        select l.* exclude (run) replace (number as key)
        from store.links as l join keys using (key) where run = $run order by l.rowid""",
    "answers": """select * exclude (run) from store.answers
        where run = $run
            and model in (select model from store.models where run = $run and baseline is null)""",
}

# Such rows would break views that read all runs, or be counted twice.
_STRAY_ANSWERS = """select count(*) - count(distinct (model, trial, question)) filter (
        m.model is not null and u.unit is not null and v.variable is not null
        and condition in (select condition from store.levels where run = $run)
        and (probabilities is null or len(probabilities) = len(options))
        and (shown is null or len(shown) = len(options))
    )
    from store.answers as a
    left join store.models as m using (run, model)
    left join store.units as u using (run, unit)
    left join store.variables as v on v.run = a.run and variable = question
    where a.run = $run"""


def table_file(folder: Path, name: str) -> Path:
    return folder / f"{name}.arrow"


def write_log(db: Connection, run: int, folder: Path) -> None:
    """The run's RECORD and a file for each table of LOG, all as they stand at one moment."""

    def write() -> None:
        with transaction(db, "read only"):
            (folder / RECORD).write_bytes(orjson.dumps(_record(db, run)))
            for name in LOG:
                write_table(folder, name, _pages(db, run, name))

    with_room(db, write)


def write_table(folder: Path, name: str, pages: Iterator[pa.Table]) -> None:
    """There is at least one page, which may be empty."""
    first, options = next(pages), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(str(table_file(folder, name)), first.schema, options=options) as file:
        for page in chain([first], pages):
            file.write_table(page)


def _pages(db: Connection, run: int, name: str) -> Iterator[pa.Table]:
    whole = f"select * exclude (run) from store.{name} where run = $run"
    # The number is written in, as a parameter would make DuckDB import pandas.
    rows = db.sql(_QUERIES.get(name, whole).replace("$run", f"{run:d}"))
    if name == "calls":
        calls = rows.to_arrow_table()
        for start in range(0, len(calls) or 1, PAGE_ROWS):
            yield _with_texts(db, calls.slice(start, PAGE_ROWS))
        return
    with rows.to_arrow_reader(PAGE_ROWS) as batches:
        yield batches.schema.empty_table()
        yield from (pa.Table.from_batches([batch]) for batch in batches)


def _with_texts(db: Connection, page: pa.Table) -> pa.Table:
    places = page["place"].to_pylist() or [0]
    query = _CALLS_PAGE.replace("$first", f"{places[0]:d}").replace("$last", f"{places[-1]:d}")
    db.register("page", page)
    calls = db.sql(query).to_arrow_table()
    db.unregister("page")
    return calls


def _record(db: Connection, run: int) -> dict[str, Any]:
    found = db.sql(
        f"""select identity, status, created_at, finished_at, cap_raises, asked_by, scored_by,
            code_digest, definitions_digest,
            (select max(planned) from store.models where run = {run:d} and baseline is null)
                as planned
        from stored_runs() where run = {run:d}"""
    )
    (row,) = found.fetchall()
    headlines, fingerprints = rescored.figures(db, run)
    return dict(zip(found.columns, row, strict=True)) | {
        "headlines": [(*name, value) for name, value in headlines.items()],
        "fingerprints": fingerprints,
    }


def find_replayed(db: Connection, package: str) -> int | None:
    query = "select max(run) from store.runs where package = ?"
    run: int | None = db.execute(query, [package]).fetchall()[0][0]
    return run


def store_log(db: Connection, run: int, tables: Mapping[str, pa.RecordBatchReader]) -> None:
    """Into a run that has just been made. Raises `InputError` if the rows do not fit it.

    Its keys get a form that no hash has, so that no other run can find its replies.
    """
    key, thread = (f"'replayed-{run:d}-' || {name}" for name in ("key", "thread"))
    selected = {
        "calls": f"* replace ({key} as key, {thread} as thread), {key} as request",
        "links": f"* replace ({key} as key)",
    }
    for name, rows in tables.items():
        records.delete(db, name, run)
        db.register("packed", rows)
        try:
            db.execute(
                f"insert into store.{name} by name "
                f"select {run:d} as run, {selected.get(name, '*')} from packed"
            )
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.IntegrityError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"its table {name} does not fit this Doxa ({cause})") from None
        db.unregister("packed")
    if db.execute(_STRAY_ANSWERS, {"run": run}).fetchall() != [(0,)]:
        raise InputError("some of its answers belong to no trial of its study.")


def note_origin(db: Connection, run: int, asked_by: list[str], scored_by: str) -> None:
    """With no digests it counts as outdated, until it is scored here."""
    db.execute(
        """update store.versions
        set asked_by = ?, scored_by = ?, code_digest = null, definitions_digest = null
        where run = ?""",
        [asked_by, scored_by, run],
    )

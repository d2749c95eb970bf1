"""The statements that write and find runs, replies and answers."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection

if TYPE_CHECKING:
    import polars as pl

Row = dict[str, Any]
"""By column name."""


class StoredRun(NamedTuple):
    prepared: str
    epoch: int
    cap_raises: int
    account: int
    terms: str | None


class StoredReply(NamedTuple):
    request: str
    key: str
    run: int
    max_tokens: int | None
    output_tokens: int
    text: str
    probabilities: list[float] | None
    finish: Any
    served_model: str | None

    @property
    def content(self) -> tuple[str, list[float] | None, Any, str | None]:
        """The first fields of `Reply`, which are all that a dialogue reads."""
        return self.text, self.probabilities, self.finish, self.served_model


STORED_REPLIES = f"""select {", ".join(StoredReply._fields)}
    from store.calls semi join wanted using (request) where error is null order by sent_at desc"""
"""SQL: the replies to the requests in `wanted`, the newest first."""

_schemas: dict[str, pa.Schema] = {}


def insert(db: Connection, table: str, frame: "pl.DataFrame", **constants: object) -> None:
    """Insert by column name, with `constants` added to every row."""
    added = "".join(f', ${name} as "{name}"' for name in constants)
    _using(db, frame.to_arrow(), f"insert into store.{table} by name select *{added}", constants)


def append(db: Connection, table: str, rows: Sequence[Row]) -> None:
    """A column that a row lacks is null. Times are microseconds since 1970."""
    if table not in _schemas:
        _schemas[table] = pa.table(db.sql(f"from store.{table} limit 0")).schema
    schema = _schemas[table]
    # Arrow would pass over such a name. Rows are made alike, so the first speaks for all.
    if rows and (unknown := rows[0].keys() - schema.names):
        raise ValueError(f"store.{table} has no column {min(unknown)}")
    given = pa.Table.from_struct_array(pa.array(rows, pa.struct(schema)))
    _using(db, given, f"insert into store.{table} by name select *", {})


def delete(db: Connection, table: str, run: int) -> None:
    db.execute(f"delete from store.{table} where run = {run:d}")


def has_rows(db: Connection, table: str, run: int) -> bool:
    return bool(db.execute(f"from store.{table} where run = {run:d} limit 1").fetchall())


def _using(db: Connection, given: pa.Table, select: str, parameters: Mapping[str, Any]) -> None:
    db.register("given", given)
    db.execute(f"{select} from given", parameters)
    db.unregister("given")


def find_replies(db: Connection, requests: Sequence[str]) -> list[StoredReply]:
    db.register("wanted", pa.table({"request": pa.array(requests, pa.string())}))
    found = db.execute(STORED_REPLIES).fetchall()
    db.unregister("wanted")
    return [StoredReply(*row) for row in found]


def unstored_calls(db: Connection, calls: Sequence[Row]) -> list[Row]:
    """Of rows that an earlier daemon could not commit, or did not know that it had."""
    runs = {run for (run,) in db.execute("select run from store.runs").fetchall()}
    query = "select key, epoch_us(sent_at), error from store.calls where key in (select unnest(?))"
    stored = set(db.execute(query, [[row["key"] for row in calls]]).fetchall())
    return [
        row
        for row in calls
        if row["run"] in runs and (row["key"], row["sent_at"], row.get("error")) not in stored
    ]


def finished_trials(db: Connection, run: int, model: str) -> pa.Table:
    query = "select distinct trial from store.answers where run = ? and model = ?"
    return pa.table(db.sql(query, params=[run, model]))


def reopen_trials(db: Connection, run: int, status: str) -> int:
    """Forget the trials that have an answer with this status, so that they are asked again.

    Those whose reader got no reply count as failed here, like those with a doubtful refusal.
    """
    db.execute(
        """create temp table reopened as
        select model, trial from store.answers where run = $run and status = $status
        union
        select model, trial from store.links
        anti join (select key from store.calls where error is null) using (key)
        where run = $run and role = 'reader' and $status = 'failed'
        union
        select model, trial from store.links
        where run = $run and key like 'doubtful-%' and $status = 'failed'""",
        {"run": run, "status": status},
    )
    count: int = _value(db, "select count(*) from reopened", [])
    for table in ("links", "answers") if count else ():
        db.execute(
            f"delete from store.{table} where run = ? and (model, trial) in (from reopened)", [run]
        )
    db.execute("drop table reopened")
    return count


def next_run(db: Connection) -> int:
    run: int = _value(db, "select nextval('store.run_numbers')", [])
    return run


def find_run(db: Connection, identity: str, epoch: int) -> int | None:
    query = "select max(run) from store.runs where identity = ? and epoch = ?"
    run: int | None = _value(db, query, [identity, epoch])
    return run


def update_run(db: Connection, run: int, **columns: object) -> None:
    changes = ", ".join(f"{name} = ${name}" for name in columns)
    db.execute(f"update store.runs set {changes} where run = $run", {"run": run, **columns})


def load_run(db: Connection, run: int) -> StoredRun:
    query = f"select {', '.join(StoredRun._fields)} from store.runs where run = ?"
    (row,) = db.execute(query, [run]).fetchall()
    return StoredRun(*row)


def runs_sharing(db: Connection, run: int, column: Literal["lineage", "account"]) -> list[int]:
    """The runs of its study or of its account, itself among them."""
    query = f"select run from store.runs semi join (from store.runs where run = ?) using ({column})"
    return [number for (number,) in db.execute(query, [run]).fetchall()]


def load_inputs(db: Connection, run: int) -> dict[str, bytes]:
    return dict(
        db.execute("select name, parquet from store.inputs where run = ?", [run]).fetchall()
    )


def save_inputs(db: Connection, run: int, inputs: Mapping[str, bytes]) -> None:
    delete(db, "inputs", run)
    append(db, "inputs", [{"run": run, "name": name, "parquet": inputs[name]} for name in inputs])


def delete_run(db: Connection, run: int) -> None:
    """Replies that another run used pass to the first such run, which did not pay for them.

    Open batches stay on record, as an edited study may be waiting for them. They hold only hashes.
    """
    db.execute(
        """update store.calls set run = heir.run, model = heir.model, trial = heir.trial,
            arm = heir.arm, unit = heir.unit, step = heir.step, try = heir.try,
            role = heir.role, cost = 0 * cost,
            question = case when calls.question is not null then heir.question end
        from (
            select distinct on (key) key, run, model, trial, arm, unit, question, step, try, role
            from store.links join store.answers using (run, model, trial)
            join condition_columns using (run, condition)
            where run <> $run and key in (select key from store.calls where run = $run)
            -- A turn of a conversation keeps its own question.
            order by key, run, trial,
                (key, question) in (select key, question from store.calls where run = $run) desc
        ) as heir
        where calls.run = $run and calls.key = heir.key and calls.error is null""",
        {"run": run},
    )
    _close_gaps_in_threads(db, run)
    tables = db.execute(
        """select table_name from duckdb_columns()
        where schema_name = 'store' and column_name = 'run' and table_name <> 'batches'
            and table_oid in (select table_oid from duckdb_tables())"""
    )
    for (table,) in tables.fetchall():
        delete(db, table, run)


def _close_gaps_in_threads(db: Connection, run: int) -> None:
    """The turns that outlive the run take over the text of the earlier ones that go with it."""
    db.execute(
        f"""update store.calls set prompt = substr(thread_text, start + 1, prompt_end - start)
        from (
            select rowid as place, thread,
                lag(prompt_end, 1, 0) over (partition by thread order by prompt_end) as start
            from store.calls
            where run <> {run:d} and thread in (select thread from store.calls where run = {run:d})
        ) as kept
        join threads() using (thread)
        where calls.rowid = place"""
    )


def _value(db: Connection, query: str, parameters: object) -> Any:
    return db.execute(query, parameters).fetchall()[0][0]

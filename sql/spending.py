"""Statements on money that is owed or promised: budgets and open batches."""

from dataclasses import dataclass
from typing import NamedTuple

from duckdb import DuckDBPyConnection


class Ledger(NamedTuple):
    spent: float
    doubt: float
    ceiling: float
    in_batches: float


@dataclass(eq=False)
class StoredBatch:
    run: int
    model: str
    name: str
    batch_id: str | None
    service: str
    keys: list[str]
    worst: float
    created_at: float


def ledger(db: DuckDBPyConnection, run: int) -> Ledger:
    (row,) = db.execute(
        """
        select
            (select coalesce(sum(cost), 0) from store.calls where run = $run),
            (select coalesce(sum(doubt), 0) from store.spending where run = $run),
            (select coalesce(sum(ceiling), 0) from store.spending where run = $run),
            (select coalesce(sum(worst), 0) from store.batches where run = $run)
        """,
        {"run": run},
    ).fetchall()
    return Ledger(*row)


def save_spending(db: DuckDBPyConnection, run: int, doubt: float, ceiling: float) -> None:
    db.execute("delete from store.spending where run = ?", [run])
    db.execute("insert into store.spending values (?, ?, ?)", [run, doubt, ceiling])


def has_replied(db: DuckDBPyConnection, run: int, model: str) -> bool:
    query = "select 1 from store.calls where run = ? and model = ? and error is null limit 1"
    return bool(db.execute(query, [run, model]).fetchall())


def has_batches(db: DuckDBPyConnection, run: int) -> bool:
    return bool(db.execute("select 1 from store.batches where run = ? limit 1", [run]).fetchall())


def open_batches(db: DuckDBPyConnection, service: str) -> list[tuple[StoredBatch, set[str]]]:
    """Those of every run, oldest first, each with its keys that have no stored reply."""
    query = """
        select run, model, name, batch_id, service, keys, worst, epoch(created_at)
        from store.batches where service = ? order by created_at
    """
    batches = [StoredBatch(*row) for row in db.execute(query, [service]).fetchall()]
    return [(batch, _unanswered(db, batch)) for batch in batches]


def _unanswered(db: DuckDBPyConnection, batch: StoredBatch) -> set[str]:
    query = """
        select key from (select unnest(keys) as key from store.batches where name = ?)
        anti join (select key from store.calls where error is null) using (key)
    """
    return {key for (key,) in db.execute(query, [batch.name]).fetchall()}


def add_batch(db: DuckDBPyConnection, batch: StoredBatch) -> None:
    # One string is bound far faster than a list of 50,000.
    db.execute(
        """
        insert into store.batches values (
            $run, $model, $name, $batch_id, $service, string_split($keys, ' '), $worst,
            make_timestamp(($created_at * 1e6)::bigint)
        )
        """,
        vars(batch) | {"keys": " ".join(batch.keys)},
    )


def confirm_batch(db: DuckDBPyConnection, batch: StoredBatch) -> None:
    db.execute("update store.batches set batch_id = ? where name = ?", [batch.batch_id, batch.name])


def remove_batch(db: DuckDBPyConnection, batch: StoredBatch) -> None:
    db.execute("delete from store.batches where name = ?", [batch.name])

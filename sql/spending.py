"""Statements for senders: what is owed or promised, and how a model has fared so far."""

from dataclasses import dataclass
from typing import NamedTuple

from duckdb import DuckDBPyConnection


class Ledger(NamedTuple):
    """An account, over all its runs."""

    spent: float
    unconfirmed: float
    """The worst case of requests that went out and whose cost never came."""
    ceiling: float
    in_batches: dict[str, float]
    """By each open batch's name, the worst case of its replies that are not yet stored."""


class Past(NamedTuple):
    """What is known of one model from before its sender started."""

    replied: bool
    """Whether it has answered this run."""
    dearest: float
    """The most that one of its requests has cost this account."""


class Costs(NamedTuple):
    """Sums over the replies that one model of a run has paid for."""

    replies: int = 0
    total: float = 0
    squares: float = 0


@dataclass(eq=False, kw_only=True)
class StoredBatch:
    run: int
    model: str
    account: int | None
    name: str
    """Ours, which is stored before the batch is submitted."""
    batch_id: str | None = None
    """The vendor's, once it is known."""
    service: str
    hashes: list[str]
    worst: float
    created_at: float
    cancelled: bool = False
    """By Doxa, or by someone else of whom its user has been told."""


_RUNS = "(select run from store.runs where account = $account)"
SPENT = f"""(select coalesce(sum(cost), 0) from store.calls where run in {_RUNS})
    + (select coalesce(sum(cost), 0) from store.deleted_runs where account = $account)"""
"""SQL: the dollars that `$account` is known to have spent."""


def ledger(db: DuckDBPyConnection, account: int) -> Ledger:
    ((spent, unconfirmed, ceiling),) = db.execute(
        f"""select {SPENT}, coalesce(sum(doubt), 0), coalesce(sum(ceiling), 0)
        from store.accounts where account = $account""",
        {"account": account},
    ).fetchall()
    in_batches = {
        batch.name: batch.worst * len(unanswered) / len(batch.hashes)
        for batch, unanswered in _batches(db, "account", account)
    }
    return Ledger(spent, unconfirmed, ceiling, in_batches)


def save_account(db: DuckDBPyConnection, account: int, unconfirmed: float, ceiling: float) -> None:
    db.execute("delete from store.accounts where account = ?", [account])
    db.execute(
        "insert into store.accounts (account, doubt, ceiling) values (?, ?, ?)",
        [account, unconfirmed, ceiling],
    )


def keep_cost(db: DuckDBPyConnection, run: int, marks: list[str]) -> None:
    """Call before a run is deleted, so that what its study spent still counts against the budget.

    A run that itself cost nothing may be the only one to know the study's present name.
    """
    db.execute(
        """insert into store.deleted_runs (lineage, account, epoch, marks, cost)
        with charged as (
            select lineage from store.runs semi join (from store.calls where cost > 0) using (run)
            union select lineage from store.runs semi join store.accounts using (account)
            union select lineage from store.runs semi join store.batches using (account)
            union select lineage from store.deleted_runs
        )
        select
            lineage, account, epoch, $marks,
            (select coalesce(sum(cost), 0) from store.calls where run = $run)
        from store.runs semi join charged using (lineage)
        where run = $run""",
        {"run": run, "marks": marks},
    )


def past(db: DuckDBPyConnection, account: int, run: int, model: str) -> Past:
    (row,) = db.execute(
        f"""select count(*) filter (run = $run and error is null) > 0, coalesce(max(cost), 0)
        from store.calls where model = $model and (run = $run or run in {_RUNS})""",
        {"account": account, "run": run, "model": model},
    ).fetchall()
    return Past(*row)


def has_answered(db: DuckDBPyConnection, run: int, model: str) -> bool:
    query = """select 1 from store.answers
        where run = ? and model = ? and status not in ('refused', 'failed') limit 1"""
    return bool(db.execute(query, [run, model]).fetchall())


def costs(db: DuckDBPyConnection, run: int) -> dict[str, Costs]:
    rows = db.execute(
        """select model, count(*), sum(cost), sum(cost * cost)
        from store.calls where run = ? and error is null and cost > 0 group by model""",
        [run],
    ).fetchall()
    return {model: Costs(*sums) for model, *sums in rows}


def has_batches(db: DuckDBPyConnection, run: int) -> bool:
    return bool(db.execute("select 1 from store.batches where run = ? limit 1", [run]).fetchall())


def open_batches(db: DuckDBPyConnection, service: str) -> list[tuple[StoredBatch, set[str]]]:
    """Those of every run, oldest first, each with its hashes that have no stored reply."""
    return _batches(db, "service", service)


def _batches(
    db: DuckDBPyConnection, column: str, value: object
) -> list[tuple[StoredBatch, set[str]]]:
    query = f"""
        select run, model, account, name, batch_id, service, keys as hashes, worst,
            epoch(created_at) as created_at, cancelled
        from store.batches where {column} = ? order by created_at
    """
    rows = db.execute(query, [value]).fetchall()
    names = [name for name, *_ in db.description]
    batches = [StoredBatch(**dict(zip(names, row, strict=True))) for row in rows]
    return [(batch, _unanswered(db, batch)) for batch in batches]


def _unanswered(db: DuckDBPyConnection, batch: StoredBatch) -> set[str]:
    # A reply from before the batch is one that would not do. The millisecond allows for rounding.
    query = """
        select request from (select unnest(keys) as request from store.batches where name = ?)
        anti join (
            select request from store.calls where error is null and epoch(sent_at) > ? - 0.001
        ) using (request)
    """
    return {request for (request,) in db.execute(query, [batch.name, batch.created_at]).fetchall()}


def add_batch(db: DuckDBPyConnection, batch: StoredBatch) -> None:
    # One string is bound far faster than a list of 50,000.
    db.execute(
        """
        insert into store.batches by name
        select $run as run, $model as model, $account as account, $name as name,
            $batch_id as batch_id, $service as service, string_split($hashes, ' ') as keys,
            $worst as worst, make_timestamp(($created_at * 1e6)::bigint) as created_at,
            $cancelled as cancelled
        """,
        vars(batch) | {"hashes": " ".join(batch.hashes)},
    )


def confirm_batch(db: DuckDBPyConnection, batch: StoredBatch) -> None:
    db.execute("update store.batches set batch_id = ? where name = ?", [batch.batch_id, batch.name])


def note_cancelled(db: DuckDBPyConnection, batch: StoredBatch) -> None:
    db.execute("update store.batches set cancelled = true where name = ?", [batch.name])


def remove_batch(db: DuckDBPyConnection, batch: StoredBatch) -> None:
    db.execute("delete from store.batches where name = ?", [batch.name])

"""Rows that are committed together, and what is done when the database will not take one."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import duckdb
import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection

from doxa.adapters.types import Reply
from doxa.sql import records
from doxa.sql.records import Row

BAD_ROW = (
    duckdb.DataError,
    duckdb.IntegrityError,
    duckdb.InvalidInputException,
    pa.ArrowException,
    OverflowError,
    TypeError,
    ValueError,
)
"""What a value of the wrong kind raises, in Python, Arrow or DuckDB."""
_REPLY = [name for name in Reply._fields if name != "cost"]
"""The columns of a call that are lost with its reply. It was paid for all the same."""


class Fault(NamedTuple):
    run: int
    model: str
    reason: str


@dataclass
class CommitGroup:
    rows: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    callbacks: list[tuple[Callable[[], None], Row | None]] = field(default_factory=list)
    """Each with the row that it speaks for."""

    @property
    def calls(self) -> list[Row]:
        return self.rows.get("calls", [])

    def extend(self, later: "CommitGroup") -> None:
        for table, rows in later.rows.items():
            self.rows[table] += rows
        self.callbacks += later.callbacks

    def store(self, db: Connection) -> None:
        for table, rows in self.rows.items():
            if rows:
                records.append(db, table, rows)


class BadRowFilter:
    """Takes out of a group each bad row, with the other rows of its trial.

    A reply that cannot be stored leaves a row with its error and its cost, and no trial that used
    it is stored, then or later. Such trials stay unfinished, and so are asked again.
    """

    def __init__(self) -> None:
        self.lost_replies: set[str] = set()
        """By key."""

    def apply(self, group: CommitGroup, db: Connection) -> tuple[CommitGroup, list[Fault]]:
        """What can be stored, and whose rows cannot. It stores nothing, and begins its own
        transactions."""
        sound, faults, lost_trials = CommitGroup(), [], set()

        def blame(table: str, row: Row, cause: str) -> None:
            reason = f"a row of {table} could not be stored ({cause}); resuming tries it again"
            faults.append(Fault(row["run"], row.get("model", ""), reason))
            if table != "calls":
                lost_trials.add(_owner(row))

        if group.calls:
            bad = dict(_bad(db, "calls", group.calls))
            for place, row in enumerate(group.calls):
                if place in bad:
                    blame("calls", row, bad[place])
                sound.rows["calls"] += self._salvaged(db, row, bad.get(place))
        others = {table: rows for table, rows in group.rows.items() if table != "calls"}
        for table, rows in others.items():
            for place, cause in _bad(db, table, rows):
                blame(table, rows[place], cause)
        for row in others.get("links", ()):
            if row.get("key") in self.lost_replies:
                blame("links", row, "its reply was not")
        dropped = set()
        for table, rows in others.items():
            for row in rows:
                if _owner(row) in lost_trials:
                    dropped.add(id(row))
                else:
                    sound.rows[table].append(row)
        sound.callbacks = [entry for entry in group.callbacks if id(entry[1]) not in dropped]
        return sound, faults

    def _salvaged(self, db: Connection, row: Row, cause: str | None) -> list[Row]:
        is_reply = row.get("error") is None
        if cause is None:
            if is_reply:
                self.lost_replies.discard(row["key"])  # It has been asked again.
            return [row]
        if is_reply:
            self.lost_replies.add(row["key"])
        record = row | dict.fromkeys(_REPLY) | {"prompt": "[]", "error": f"Not stored: {cause}"}
        return [] if any(_bad(db, "calls", [record])) else [record]


def _bad(db: Connection, table: str, rows: list[Row], first: int = 0) -> Iterator[tuple[int, str]]:
    """The place and the fault of each row that the table refuses, found by halving."""
    db.begin()
    try:
        records.append(db, table, rows)
        return
    except BAD_ROW as error:
        cause = ascii(str(error).partition("\n")[0][:200])[1:-1]
    finally:
        db.rollback()
    if len(rows) == 1:
        yield first, cause
    else:
        half = len(rows) // 2
        yield from _bad(db, table, rows[:half], first)
        yield from _bad(db, table, rows[half:], first + half)


def _owner(row: Row) -> object:
    """Its trial. A row of a table that has no trials stands alone."""
    return (row["run"], row["model"], row["trial"]) if "trial" in row else id(row)

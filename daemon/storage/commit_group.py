"""Rows that are committed together, and what is done when the database will not take one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa
from duckdb import DuckDBPyConnection as Connection

from doxa.sql import records

Row = tuple[Any, ...]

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
_REPLY = (
    "text", "probabilities", "finish", "served_model", "input_tokens", "output_tokens",
    "cached_tokens",
)  # fmt: skip


class Fault(NamedTuple):
    run: int
    model: str
    reason: str


@dataclass
class Group:
    rows: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    callbacks: list[tuple[Callable[[], None], Row | None]] = field(default_factory=list)
    """Each with the row that it speaks for."""

    @property
    def calls(self) -> list[Row]:
        return self.rows.get("calls", [])

    def extend(self, later: "Group") -> None:
        for table, rows in later.rows.items():
            self.rows[table] += rows
        self.callbacks += later.callbacks

    def store(self, db: Connection) -> None:
        for table, rows in self.rows.items():
            if rows:
                records.append(db, table, rows)


class Sieve:
    """Takes out of a group each bad row, with the other rows of its trial.

    A reply that cannot be stored leaves a row with its error and its cost, and no trial that used
    it is stored, then or later. Such trials stay unfinished, and so are asked again.
    """

    def __init__(self) -> None:
        self.lost_replies: set[str] = set()
        """By key."""

    def sift(self, group: Group, db: Connection) -> tuple[Group, list[Fault]]:
        """What can be stored, and whose rows cannot. It stores nothing, and begins its own
        transactions."""
        columns = {table: _columns(db, table) for table in group.rows}
        sound, faults, lost_trials = Group(), [], set()

        def blame(table: str, row: Row, cause: str) -> None:
            named = dict(zip(columns[table], row, strict=False))
            reason = f"a row of {table} could not be stored ({cause}); resuming tries it again"
            faults.append(Fault(named["run"], named.get("model", ""), reason))
            if table != "calls":
                lost_trials.add(_owner(columns[table], row))

        if group.calls:
            bad = dict(_bad(db, "calls", group.calls))
            for place, row in enumerate(group.calls):
                if place in bad:
                    blame("calls", row, bad[place])
                sound.rows["calls"] += self._salvaged(db, columns["calls"], row, bad.get(place))
        others = {table: rows for table, rows in group.rows.items() if table != "calls"}
        for table, rows in others.items():
            for place, cause in _bad(db, table, rows):
                blame(table, rows[place], cause)
        for row in others.get("links", ()):
            if dict(zip(columns["links"], row, strict=False)).get("key") in self.lost_replies:
                blame("links", row, "its reply was not")
        dropped = set()
        for table, rows in others.items():
            for row in rows:
                if _owner(columns[table], row) in lost_trials:
                    dropped.add(id(row))
                else:
                    sound.rows[table].append(row)
        sound.callbacks = [entry for entry in group.callbacks if id(entry[1]) not in dropped]
        return sound, faults

    def _salvaged(self, db: Connection, names: list[str], row: Row, cause: str | None) -> list[Row]:
        named = dict(zip(names, row, strict=False))
        if cause is None:
            if named["error"] is None:
                self.lost_replies.discard(named["key"])  # It has been asked again.
            return [row]
        if named.get("error") is None:
            self.lost_replies.add(named["key"])
        named |= dict.fromkeys(_REPLY) | {"prompt": "[]", "error": f"Not stored: {cause}"}
        record = tuple(named.get(name) for name in names)
        return [] if any(_bad(db, "calls", [record])) else [record]


def not_yet_stored(calls: Sequence[Sequence[Any]], db: Connection) -> list[Row]:
    """Of rows that an earlier daemon could not commit, or did not know that it had."""
    names = _columns(db, "calls")
    key, run, sent_at, error = map(names.index, ("key", "run", "sent_at", "error"))
    runs = {number for (number,) in db.execute("select run from store.runs").fetchall()}
    stored = set(
        db.execute(
            "select key, epoch_us(sent_at), error from store.calls where key in (select unnest(?))",
            [[row[key] for row in calls]],
        ).fetchall()
    )
    return [
        (*row, *[None] * (len(names) - len(row)))  # An upgrade may have added columns.
        for row in calls
        if row[run] in runs and (row[key], row[sent_at], row[error]) not in stored
    ]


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


def _columns(db: Connection, table: str) -> list[str]:
    return db.sql(f"from store.{table} limit 0").columns


def _owner(names: list[str], row: Row) -> object:
    """Its trial. A row of a table that has no trials stands alone."""
    named = dict(zip(names, row, strict=False))
    return (named["run"], named["model"], named["trial"]) if "trial" in named else id(row)

"""Replies that were recorded earlier, in place of a model."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from doxa.adapters.types import Origin, Replies, Reply, Request, RequestError

KEYS = ("unit", "question", "arm", "repeat")


class Entry(NamedTuple):
    """What a table holds for one trial and question. The fields are the table's columns."""

    text: str | None = None
    finish: Any = None
    served_model: str | None = None
    shown: str | None = None
    """The options as the prompt listed them, by their places in the study's order: "2 1 3"."""
    coded: str | None = None
    """The option whose code the text is."""
    option: Sequence[str] = ()
    probability: Sequence[float] = ()
    reversed_probability: Sequence[float] = ()
    """Where the options were also shown in reverse."""


_PER_OPTION = ("option", "probability", "reversed_probability")


class RecordedAdapter:
    """Takes a checked table: some of KEYS and `examples`, and some of the fields of `Entry`."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._by_examples = "examples" in table.columns
        self._keys = [key for key in KEYS if key in table.columns]
        if self._by_examples:
            table = table.with_columns(arm=pl.format("{}/{}", "arm", "examples"))
        self._table = table

    def origin(self, unit: str, question: str, arm: str, examples: int, repeat: int) -> Origin:
        """A count of examples goes with the arm, as a new field would change every stored key."""
        return Origin(unit, question, f"{arm}/{examples}" if self._by_examples else arm, repeat)

    def entry(self, origin: Origin | None) -> Entry | None:
        rows, entries = self._index
        row = rows.get(tuple(getattr(origin, key) for key in self._keys))
        return None if row is None else Entry(**entries.row(row, named=True))

    async def answer(self, requests: Sequence[Request]) -> Replies:
        return [self._reply(request) for request in requests]

    async def close(self) -> None:
        """Nothing is loaded."""

    @cached_property
    def _index(self) -> tuple[dict[tuple[Any, ...], int], pl.DataFrame]:
        fields = [
            pl.col(name).drop_nulls() if name in _PER_OPTION else pl.col(name).first()
            for name in Entry._fields
            if name in self._table.columns
        ]
        grouped = self._table.group_by(self._keys).agg(fields)
        rows = {key: row for row, key in enumerate(grouped.select(self._keys).iter_rows())}
        return rows, grouped.drop(self._keys)

    def _reply(self, request: Request) -> Reply | RequestError:
        entry = self.entry(request.origin)
        if entry is None:
            return RequestError("the recorded file has no reply for this unit and question")
        reply = Reply(entry.text or "", None, entry.finish or "stop", entry.served_model)
        if not entry.option:
            return reply
        labels = [option.label for option in request.options]
        backwards = entry.reversed_probability and labels[0] != entry.option[0]
        shares = entry.reversed_probability if backwards else entry.probability
        given = dict(zip(entry.option, shares, strict=True))
        return reply._replace(probabilities=[given.get(label, 0.0) for label in labels])

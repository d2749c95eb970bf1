"""Replies that were recorded earlier, in place of a model."""

from collections.abc import Sequence

import polars as pl

from doxa.adapters.types import Reply, Request, RequestError

KEYS = ("unit", "question", "arm", "repeat")


class RecordedAdapter:
    """Takes a checked table: some of KEYS, and `text` or `option` and `probability`."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._keys = [key for key in KEYS if key in table.columns]
        self._scored = "probability" in table.columns
        grouped = table.group_by(self._keys).agg(pl.all())
        self._rows = {key: row for row, key in enumerate(grouped.select(self._keys).iter_rows())}
        self._replies = grouped.drop(self._keys)

    async def answer(self, requests: Sequence[Request]) -> list[Reply | RequestError]:
        return [self._find(request) for request in requests]

    async def close(self) -> None:
        """Nothing is loaded."""

    def _find(self, request: Request) -> Reply | RequestError:
        row = self._rows.get(tuple(getattr(request.origin, key) for key in self._keys))
        if row is None:
            return RequestError("the recorded file has no reply for this unit and question")
        found = self._replies.row(row, named=True)
        if not self._scored:
            return Reply(text=found["text"][0] or "")
        given = dict(zip(found["option"], found["probability"], strict=True))
        return Reply(probabilities=[given.get(option.label, 0.0) for option in request.options])

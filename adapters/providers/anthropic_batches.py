"""Anthropic's Message Batches API."""

from collections.abc import AsyncIterator, Collection, Sequence
from datetime import datetime

import orjson

from doxa.adapters.hosted.provider import Json
from doxa.adapters.hosted.service import Service
from doxa.adapters.types import CallError

ROUTE = "/messages/batches"
CLOCK_SLACK = 300


class AnthropicBatches:
    most_requests = 100_000
    most_bytes = 240_000_000
    finds_exactly = False

    def __init__(self, service: Service) -> None:
        self._service = service

    def line(self, key: str, path: str, body: Json) -> bytes:
        return orjson.dumps({"custom_id": key, "params": body})

    async def submit(self, name: str, path: str, lines: Sequence[bytes]) -> str:
        content = b'{"requests":[%b]}' % b",".join(lines)
        return str((await self._service.call("POST", ROUTE, content=content))["id"])

    async def find(self, name: str, count: int, since: float, known: Collection[str]) -> str | None:
        # A batch carries no name. Results are matched by key, so a wrong guess costs only time.
        delays = {}
        async for batch in self._service.listing(ROUTE, "after_id"):
            delay = datetime.fromisoformat(batch["created_at"]).timestamp() - since
            if delay < -CLOCK_SLACK:
                break
            if sum(batch["request_counts"].values()) == count and batch["id"] not in known:
                delays[batch["id"]] = delay
        return min(delays, key=lambda id_: (delays[id_] < -1, abs(delays[id_])), default=None)

    async def ended(self, batch_id: str) -> Json | None:
        record = await self._service.call("GET", f"{ROUTE}/{batch_id}")
        return record if record["processing_status"] == "ended" else None

    def refusal(self, record: Json) -> CallError | None:
        return None

    def results(self, record: Json) -> AsyncIterator[tuple[str, Json | CallError]]:
        # Not the record's results_url: the key goes to no address that a reply names.
        return self._service.results(f"{ROUTE}/{record['id']}/results", _body)

    async def cancel(self, batch_id: str) -> None:
        await self._service.call("POST", f"{ROUTE}/{batch_id}/cancel")


def _body(line: Json) -> Json | None:
    result = line["result"]
    if result["type"] == "errored":
        return {"error": result["error"]["error"]}
    return dict(result["message"]) if result["type"] == "succeeded" else None

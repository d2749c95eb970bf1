"""OpenAI's Batch API."""

from collections.abc import AsyncIterator, Collection, Sequence

import orjson

from doxa.adapters.hosted.batches import QueueFull
from doxa.adapters.hosted.provider import Json
from doxa.adapters.hosted.service import Service
from doxa.adapters.types import CallError, SetupError

CLOCK_SLACK = 3600


class OpenAIBatches:
    most_requests = 50_000
    most_bytes = 190_000_000
    finds_exactly = True

    def __init__(self, service: Service) -> None:
        self._service = service

    def line(self, key: str, path: str, body: Json) -> bytes:
        return orjson.dumps({"custom_id": key, "method": "POST", "url": f"/v1{path}", "body": body})

    async def submit(self, name: str, path: str, lines: Sequence[bytes]) -> str:
        files = {"file": (f"{name}.jsonl", b"\n".join(lines), "application/jsonl")}
        file = await self._service.call("POST", "/files", data={"purpose": "batch"}, files=files)
        batch = {
            "input_file_id": file["id"],
            "endpoint": f"/v1{path}",
            "completion_window": "24h",
            "metadata": {"doxa": name},
        }
        return str(
            (await self._service.call("POST", "/batches", content=orjson.dumps(batch)))["id"]
        )

    async def find(self, name: str, count: int, since: float, known: Collection[str]) -> str | None:
        async for batch in self._service.listing("/batches", "after"):
            if (batch.get("metadata") or {}).get("doxa") == name:
                return str(batch["id"])
            if batch["created_at"] < since - CLOCK_SLACK:
                break
        return None

    async def ended(self, batch_id: str) -> Json | None:
        record = await self._service.call("GET", f"/batches/{batch_id}")
        return (
            record if record["status"] in ("completed", "failed", "expired", "cancelled") else None
        )

    def refusal(self, record: Json) -> CallError | None:
        if record["status"] != "failed":
            return None
        error = ((record.get("errors") or {}).get("data") or [{}])[0]
        kind = QueueFull if error.get("code") == "token_limit_exceeded" else SetupError
        return kind(f"The service turned down a batch: {error.get('message', 'no reason given')}")

    async def results(self, record: Json) -> AsyncIterator[tuple[str, Json | CallError]]:
        for file in filter(None, (record.get("output_file_id"), record.get("error_file_id"))):
            async for result in self._service.results(f"/files/{file}/content", _body):
                yield result

    async def cancel(self, batch_id: str) -> None:
        await self._service.call("POST", f"/batches/{batch_id}/cancel")


def _body(line: Json) -> Json | None:
    if error := line.get("error"):
        never_ran = error.get("code") in ("batch_expired", "batch_cancelled")
        return None if never_ran else {"error": error}
    status, body = line["response"]["status_code"], line["response"]["body"]
    return dict(body) if status == 200 else {"error": {"code": status, "error": body}}

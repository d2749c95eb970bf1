"""Anthropic's Messages API, and its batches."""

import re
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, ClassVar

import orjson

from doxa.adapters.hosted import provider
from doxa.adapters.hosted.batches import BatchApi
from doxa.adapters.hosted.bodies import Complaint, Json
from doxa.adapters.hosted.failures import Unavailable
from doxa.adapters.hosted.provider import Content, Draft, Provider, Size, Usage, given, is_token
from doxa.adapters.models import HostedModel
from doxa.adapters.types import Finish, Message, Request

VERSION = "2026-10-21"
SAMPLING_VERSION = "2023-06-01"
"""The last version that takes a temperature."""
CACHED_FROM = 350
"""Estimated tokens from which a prefix may reach the smallest cache minimum, 512."""
BATCH_PATH = "/messages/batches"
CLOCK_SLACK = 300
"""Seconds by which the vendor's clock may be behind ours."""

_FINISHES: dict[str | None, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_BOUNDS = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems"}


class AnthropicBatches(BatchApi):
    MOST_REQUESTS = 100_000
    MOST_BYTES = 240_000_000
    FINDS_EXACTLY = False

    def line(self, request_hash: str, path: str, body: Json) -> bytes:
        return orjson.dumps({"custom_id": request_hash, "params": body})

    async def submit(self, name: str, path: str, lines: Sequence[bytes]) -> str:
        content = b'{"requests":[%b]}' % b",".join(lines)
        return str((await self.call("POST", BATCH_PATH, content=content))["id"])

    async def find(self, name: str, count: int, since: float, known: Collection[str]) -> str | None:
        # A batch carries no name. Results are matched by key, so a wrong guess costs only time.
        delays = {}
        async for batch in self.listing(BATCH_PATH, "after_id"):
            delay = datetime.fromisoformat(batch["created_at"]).timestamp() - since
            if delay < -CLOCK_SLACK:
                break
            if sum(batch["request_counts"].values()) == count and batch["id"] not in known:
                delays[batch["id"]] = delay
        return min(delays, key=lambda id_: (delays[id_] < -1, abs(delays[id_])), default=None)

    async def ended(self, batch_id: str) -> Json | None:
        record = await self.call("GET", f"{BATCH_PATH}/{batch_id}")
        return record if record["processing_status"] == "ended" else None

    def was_cancelled(self, record: Json) -> bool:
        return bool(record.get("cancel_initiated_at") or record["request_counts"].get("canceled"))

    def result_paths(self, record: Json) -> list[str]:
        # Not the record's results_url: the key goes to no address that a reply names.
        return [f"{BATCH_PATH}/{record['id']}/results"]

    def result_body(self, line: Json) -> Json | None:
        result = line["result"]
        if result["type"] == "errored":
            return {"error": result["error"]["error"]}
        return dict(result["message"]) if result["type"] == "succeeded" else None

    async def cancel(self, batch_id: str) -> None:
        await self.call("POST", f"{BATCH_PATH}/{batch_id}/cancel")


class Anthropic(Provider):
    HOME = "https://api.anthropic.com"
    KEY_VARIABLES: ClassVar = {
        r"api\.anthropic\.com": "ANTHROPIC_API_KEY",
        r"[\w-]+\.services\.ai\.azure\.com": "ANTHROPIC_FOUNDRY_API_KEY",
    }
    PRICE_LIST = "anthropic"
    LIMIT_HEADERS: ClassVar = {
        "requests": "anthropic-ratelimit-requests-limit",
        "tokens": "anthropic-ratelimit-input-tokens-limit",
        "output": "anthropic-ratelimit-output-tokens-limit",
    }
    BATCH_API = AnthropicBatches
    top_tokens = 0

    def __init__(self, settings: HostedModel) -> None:
        super().__init__(settings)
        self._off = "disabled"
        """The model's word for no thinking."""

    def root(self) -> str:
        return super().root().removesuffix("/messages").removesuffix("/v1") + "/v1"

    def path(self, request: Request) -> str:
        return "/messages"

    def headers(self, key: str | None) -> dict[str, str]:
        sampling = self._sampling().keys() | self.settings.extra.keys()
        is_old = sampling & {"temperature", "top_p", "top_k"}
        headers = {"anthropic-version": SAMPLING_VERSION if is_old else VERSION}
        if not key or is_token(key):
            return headers | super().headers(key)
        # Azure takes any Bearer for an Entra token. Other gateways want one header or the other.
        at_azure = re.search(r"\.(azure\.com|azure-api\.net)$", self.address.hostname or "")
        if is_old or self.usual_key_variable != "ANTHROPIC_API_KEY":
            headers["x-api-key"] = key
        return headers if is_old or at_azure else headers | super().headers(key)

    def learn(self, draft: Draft, status: int, complaint: Complaint) -> str | None:
        if self.reasoning == "none" and complaint.names("thinking"):
            # Left out, it would be for the model to decide, prompt by prompt, whether to think.
            if self._off == "between_tools" or not complaint.says("between_tools"):
                return None
            self._off = "between_tools"
            return "The model's word for no thinking is between_tools."
        return super().learn(draft, status, complaint)

    def manner(self, request: Request) -> list[str]:
        return super().manner(request) + [f"reasoning as {self._off}"] * (self._off != "disabled")

    def caches_from(self) -> float:
        return CACHED_FROM

    def tier(self) -> str | None:
        """Its `service_tier` draws on capacity that is paid for apart."""
        return "fast" if self.settings.extra.get("speed") == "fast" else None

    def may_reason(self, request: Request) -> bool:
        if self.settings.reasoning is None and "thinking" not in self.settings.extra:
            # Before their fifth generation, the models think only when asked to.
            return not re.match(r"claude-([a-z]+-)?[34]\b", self.settings.model)
        return super().may_reason(request)

    def counted(self, size: Size, usage: Usage) -> int:
        return usage.input - usage.cache_read

    def _sampling(self) -> Json:
        return given(temperature=self.settings.temperature, top_p=self.settings.top_p)

    def fields(self, request: Request) -> Json:
        turns = [(message.role, _blocks(message)) for message in provider.chat_messages(request)]
        for count in request.cache_marks:
            turns[count - 1][1][-1]["cache_control"] = {"type": "ephemeral"}
        thinking, effort = _thinking(self._off if self.reasoning == "none" else self.reasoning)
        schema = request.schema and {"type": "json_schema", "schema": _unbounded(request.schema)}
        return self._sampling() | given(
            model=self.settings.model,
            max_tokens=self.cap(request),
            system=[block for role, blocks in turns if role == "system" for block in blocks]
            or None,
            messages=[{"role": role, "content": each} for role, each in turns if role != "system"],
            thinking=thinking,
            output_config=given(effort=effort, format=schema) or None,
        )

    def content(self, data: Json) -> Content:
        if data["stop_reason"] == "schema_enforcement_failed":
            raise Unavailable("The service could not hold its reply to the schema.")
        text = "".join(block["text"] for block in data["content"] if block["type"] == "text")
        thought = any("thinking" in block["type"] for block in data["content"])
        finish = _FINISHES.get(data["stop_reason"], "stop")
        return Content(text, finish, data.get("model"), thought=thought)

    def usage(self, data: Json) -> Usage | None:
        if not (usage := data.get("usage")):
            return None
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        return Usage(
            usage["input_tokens"] + read + written,
            usage["output_tokens"],
            read,
            written,
            tier=usage.get("speed"),
            regional=usage.get("inference_geo") == "us",
        )


def _blocks(message: Message) -> list[Json]:
    # An empty block is refused, and an earlier step of a chain may have been answered with nothing.
    text = {"type": "text", "text": message.content if message.content.strip() else "..."}
    if message.image is None:
        return [text]
    mime_type, data = provider.inline_image(message.image)
    source = {"type": "base64", "media_type": mime_type, "data": data}
    return [{"type": "image", "source": source}, text]


def _thinking(reasoning: str | None) -> tuple[Json | None, str | None]:
    """The `thinking` field and the effort."""
    if reasoning is None:
        return None, None
    if reasoning.isdecimal():
        return {"type": "enabled", "budget_tokens": int(reasoning)}, None
    if reasoning in ("disabled", "between_tools", "adaptive"):
        return {"type": reasoning}, None
    return {"type": "adaptive"}, reasoning


def _unbounded(schema: Any) -> Any:
    """The schema without the bounds that Anthropic refuses. Replies are checked when read."""
    if isinstance(schema, list):
        return [_unbounded(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        name: _unbounded(part)
        for name, part in schema.items()
        if name not in _BOUNDS or isinstance(part, dict)  # A property may have such a name.
    }


PROVIDER = Anthropic

"""Anthropic's Messages API."""

import re
from typing import TYPE_CHECKING, Any, ClassVar

from doxa.adapters.hosted.failures import Unavailable
from doxa.adapters.hosted.provider import (
    Content,
    Json,
    Size,
    Usage,
    Wire,
    chat_messages,
    given,
    inline_image,
    shared_tokens,
)
from doxa.adapters.types import Finish, Message, Request

if TYPE_CHECKING:
    from doxa.adapters.hosted.batches import Batches
    from doxa.adapters.hosted.service import Service

VERSION = "2026-10-21"
SAMPLING_VERSION = "2023-06-01"
"""The last version that takes a temperature."""
CACHED_FROM = 350
"""Estimated tokens from which a prefix may reach the smallest cache minimum, 512."""

_FINISHES: dict[str | None, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_BOUNDS = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems"}


class Anthropic(Wire):
    HOME = "https://api.anthropic.com"
    KEY_VARIABLES: ClassVar = {r"api\.anthropic\.com": "ANTHROPIC_API_KEY"}
    PRICE_LIST = "anthropic"
    LIMIT_HEADERS: ClassVar = {
        "requests": "anthropic-ratelimit-requests-limit",
        "tokens": "anthropic-ratelimit-input-tokens-limit",
        "output": "anthropic-ratelimit-output-tokens-limit",
    }
    top_tokens = 0

    def root(self) -> str:
        return super().root().removesuffix("/messages").removesuffix("/v1") + "/v1"

    def path(self, request: Request) -> str:
        return "/messages"

    def headers(self, key: str | None) -> dict[str, str]:
        sampling = self._sampling().keys() | self.settings.extra.keys()
        if sampling & {"temperature", "top_p", "top_k"}:
            return given(**{"anthropic-version": SAMPLING_VERSION, "x-api-key": key})
        return given(**{"anthropic-version": VERSION, "authorization": key and f"Bearer {key}"})

    def batches(self, service: "Service") -> "Batches":
        from doxa.adapters.providers.anthropic_batches import AnthropicBatches

        return AnthropicBatches(service)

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
        turns = [(message.role, _blocks(message)) for message in chat_messages(request)]
        if shared_tokens(request) >= CACHED_FROM:
            turns[request.shared_messages - 1][1][-1]["cache_control"] = {"type": "ephemeral"}
        thinking, effort = _thinking(self.settings.reasoning)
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
        return Content(text, _FINISHES.get(data["stop_reason"], "stop"), data.get("model"))

    def usage(self, data: Json) -> Usage | None:
        if not (usage := data.get("usage")):
            return None
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        return Usage(usage["input_tokens"] + read + written, usage["output_tokens"], read, written)


def _blocks(message: Message) -> list[Json]:
    # An empty block is refused, and an earlier step of a chain may have been answered with nothing.
    text = {"type": "text", "text": message.content if message.content.strip() else "..."}
    if message.image is None:
        return [text]
    mime_type, data = inline_image(message.image)
    source = {"type": "base64", "media_type": mime_type, "data": data}
    return [{"type": "image", "source": source}, text]


def _thinking(reasoning: str | None) -> tuple[Json | None, str | None]:
    """The `thinking` field and the effort."""
    if reasoning is None:
        return None, None
    if reasoning.isdecimal():
        return {"type": "enabled", "budget_tokens": int(reasoning)}, None
    if reasoning in ("none", "disabled", "between_tools", "adaptive"):
        return {"type": "disabled" if reasoning == "none" else reasoning}, None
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


WIRE = Anthropic

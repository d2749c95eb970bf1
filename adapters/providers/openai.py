"""OpenAI's Chat Completions, and the servers that copy them or its plain Completions."""

import re
from typing import TYPE_CHECKING, Any, ClassVar

from doxa.adapters.hosted.failures import Garbled, NoLogprobs, Unavailable, embedded_failure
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
from doxa.adapters.models import HostedModel
from doxa.adapters.providers import ollama
from doxa.adapters.types import CallError, Finish, Message, Request, RequestError, SetupError

if TYPE_CHECKING:
    from doxa.adapters.hosted.batches import Batches
    from doxa.adapters.hosted.service import Service

FEW_TOP_TOKENS = 5
CACHED_FROM = 700
"""Estimated tokens from which a prompt may reach the cache's minimum of 1,024."""

_FINISHES: dict[str | None, Finish] = {"length": "length", "content_filter": "refusal"}


class OpenAI(Wire):
    HOME = "https://api.openai.com/v1"
    KEY_VARIABLES: ClassVar = {
        r"(\w+\.)?api\.openai\.com": "OPENAI_API_KEY",
        r"openrouter\.ai": "OPENROUTER_API_KEY",
    }
    PRICE_LIST = "openai"
    LIMIT_HEADERS: ClassVar = {
        "requests": "x-ratelimit-limit-requests",
        "tokens": "x-ratelimit-limit-tokens",
    }

    def __init__(self, settings: HostedModel) -> None:
        super().__init__(settings)
        named = re.match(r"(?:ft:)?gpt-([3-9](?:\.\d)?)", settings.model)
        self._generation = float(named[1]) if named else 0
        vendor = self.usual_key_variable()
        self._routed = vendor == "OPENROUTER_API_KEY"
        # OpenAI's own models keep their rules behind a gateway too.
        self.own = vendor == "OPENAI_API_KEY" or bool(named or re.match(r"o\d\b", settings.model))
        self.most_image_tokens = 50_000 if "4o-mini" in settings.model else 12_000
        if self._generation >= 5:
            self.top_tokens = FEW_TOP_TOKENS
        self._ollama = False
        """Whether Ollama's own routes are in use. The first reply, which comes alone, decides."""
        self._may_switch = not (self.own or settings.batch) and self.root().endswith("/v1")

    def root(self) -> str:
        root = super().root().removesuffix("/completions").removesuffix("/chat")
        return root.removesuffix("/v1") if self._ollama else root

    def path(self, request: Request) -> str:
        path = "/completions" if self._plain(request) else "/chat/completions"
        return ollama.PATHS[path] if self._ollama else path

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def batches(self, service: "Service") -> "Batches":
        from doxa.adapters.providers.openai_batches import OpenAIBatches

        return OpenAIBatches(service)

    def _plain(self, request: Request) -> bool:
        return request.completion and not self.own

    def may_reason(self, request: Request) -> bool:
        never = self._plain(request) or 0 < self._generation < 5
        return not never and super().may_reason(request)

    def cap(self, request: Request) -> int:
        return 1 if request.options and not (self.own or self._routed) else super().cap(request)

    def counted(self, size: Size, usage: Usage) -> int:
        if self.own:
            return max(size.input, usage.input, size.cap)
        # Other servers' rules are unknown. A cap that the study chose may count in full.
        return usage.input + (size.cap if self.settings.max_tokens else usage.output)

    def adapt(self, error: CallError) -> CallError:
        if self._ollama and type(error) is RequestError:
            return RequestError(f"{ollama.CURE} {error}")
        is_hidden = type(error) is SetupError or isinstance(error, Garbled)
        if self._ollama and self._may_switch and is_hidden:
            self._ollama = self._may_switch = False
            return Unavailable(f"Ollama is behind a gateway that hides its own routes. {error}")
        if not isinstance(error, NoLogprobs) or self.top_tokens == FEW_TOP_TOKENS:
            return error
        if not re.search(rf"\b{FEW_TOP_TOKENS}\b(?![.-]\d)|top_logprobs", str(error)):
            return error
        self.top_tokens = FEW_TOP_TOKENS
        return Unavailable("The model lists fewer first tokens than were asked for.")

    def body(self, request: Request) -> Json:
        body = super().body(request)
        return ollama.own_request(body) if self._ollama else body

    def fields(self, request: Request) -> Json:
        settings = self.settings
        body = given(model=settings.model, temperature=settings.temperature, top_p=settings.top_p)
        body["max_completion_tokens" if self.own else "max_tokens"] = self.cap(request)
        if self._routed:  # Or else OpenRouter drops what the model cannot do, and says nothing.
            body["provider"] = {"require_parameters": True}
        return body | (self._completion(request) if self._plain(request) else self._chat(request))

    def _completion(self, request: Request) -> Json:
        return given(
            prompt=request.messages[0].content,
            logprobs=self.top_tokens if request.options else None,
            stop=request.stop[:4] or None,
        )

    def _chat(self, request: Request) -> Json:
        messages = [_message(message) for message in chat_messages(request)]
        body = given(messages=messages, reasoning_effort=self.settings.reasoning)
        if request.options:
            body |= {"logprobs": True, "top_logprobs": self.top_tokens}
        if request.schema:
            schema = {"name": "answer", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self._generation >= 5.6 and self.size(request).input >= CACHED_FROM:
            # Left alone, these models charge for caching each whole prompt, which never recurs.
            body["prompt_cache_options"] = {"mode": "explicit"}
            if shared_tokens(request) >= CACHED_FROM:
                _mark(messages[request.shared_messages - 1])
        return body

    def content(self, data: Json) -> Content:
        if self._ollama:
            data = ollama.openai_reply(data)
        elif self._may_switch and data.get("system_fingerprint") == ollama.FINGERPRINT:
            self._ollama = True
            raise Unavailable("The server is Ollama, so it is asked again by its own routes.")
        self._may_switch = False
        choice = data["choices"][0]
        reason = choice.get("finish_reason")
        if choice.get("error"):
            raise embedded_failure(choice["error"], {})
        if reason in ("error", "abort"):
            raise Unavailable("The service broke off its reply.")
        finish = _FINISHES.get(reason, "stop")
        if "text" in choice:
            text = choice["text"]
        else:
            message = choice.get("message", {}) if finish == "refusal" else choice["message"]
            text = message.get("content")
            if message.get("refusal"):
                text, finish = message["refusal"], "refusal"
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        return Content(text or "", finish, data.get("model"), _top(choice.get("logprobs")))

    def usage(self, data: Json) -> Usage | None:
        usage = ollama.openai_usage(data) if self._ollama else data.get("usage") or {}
        if (read := usage.get("prompt_tokens")) is None:
            return None
        details = usage.get("prompt_tokens_details") or {}
        # Some servers count reasoning in the total alone.
        written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read)
        return Usage(
            read,
            written,
            details.get("cached_tokens") or 0,
            details.get("cache_write_tokens") or 0,
            usage.get("cost") if self._routed else None,
        )


def _message(message: Message) -> Json:
    if message.image is None:
        return {"role": message.role, "content": message.content}
    url = "data:{};base64,{}".format(*inline_image(message.image))
    image = {"type": "image_url", "image_url": {"url": url}}
    return {"role": message.role, "content": [image, {"type": "text", "text": message.content}]}


def _mark(message: Json) -> None:
    if isinstance(message["content"], str):
        message["content"] = [{"type": "text", "text": message["content"]}]
    message["content"][-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}


def _top(logprobs: Any) -> list[tuple[str, float | None]]:
    if not logprobs:
        return []
    if positions := logprobs.get("content"):  # llama-server uses this form for completions too.
        return [(top["token"], top["logprob"]) for top in positions[0].get("top_logprobs") or ()]
    positions = logprobs.get("top_logprobs")
    return list(positions[0].items()) if positions and positions[0] else []


WIRE = OpenAI

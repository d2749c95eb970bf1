"""OpenAI's Chat Completions, plain Completions and batches, and the servers that copy them."""

import re
from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import Any, ClassVar

import orjson

from doxa.adapters.hosted import failures, provider
from doxa.adapters.hosted.batches import BatchApi
from doxa.adapters.hosted.bodies import Json
from doxa.adapters.hosted.failures import Garbled, NoLogprobs, QueueFull, Unavailable
from doxa.adapters.hosted.provider import Content, Provider, Size, Usage, given
from doxa.adapters.models import HostedModel
from doxa.adapters.providers import ollama
from doxa.adapters.types import CallError, Finish, Message, Request, RequestError, SetupError

FEW_TOP_TOKENS = 5
"""All that some models list."""
CACHED_FROM = 700
"""Estimated tokens from which a prompt may reach the cache's minimum of 1,024."""
CLOCK_SLACK = 3600
"""Seconds by which the vendor's clock may be behind ours."""

_FINISHES: dict[str | None, Finish] = {"length": "length", "content_filter": "refusal"}


class OpenAIBatches(BatchApi):
    MOST_REQUESTS = 50_000
    MOST_BYTES = 190_000_000
    FINDS_EXACTLY = True

    def line(self, request_hash: str, path: str, body: Json) -> bytes:
        line = {"custom_id": request_hash, "method": "POST", "url": f"/v1{path}", "body": body}
        return orjson.dumps(line)

    async def submit(self, name: str, path: str, lines: Sequence[bytes]) -> str:
        files = {"file": (f"{name}.jsonl", b"\n".join(lines), "application/jsonl")}
        file = await self.call("POST", "/files", data={"purpose": "batch"}, files=files)
        batch = {
            "input_file_id": file["id"],
            "endpoint": f"/v1{path}",
            "completion_window": "24h",
            "metadata": {"doxa": name},
        }
        return str((await self.call("POST", "/batches", content=orjson.dumps(batch)))["id"])

    async def find(self, name: str, count: int, since: float, known: Collection[str]) -> str | None:
        async for batch in self.listing("/batches", "after"):
            if (batch.get("metadata") or {}).get("doxa") == name:
                return str(batch["id"])
            if batch["created_at"] < since - CLOCK_SLACK:
                break
        return None

    async def ended(self, batch_id: str) -> Json | None:
        record = await self.call("GET", f"/batches/{batch_id}")
        over = record["status"] in ("completed", "failed", "expired", "cancelled")
        return record if over else None

    def refusal(self, record: Json) -> CallError | None:
        if record["status"] != "failed":
            return None
        error = ((record.get("errors") or {}).get("data") or [{}])[0]
        kind = QueueFull if error.get("code") == "token_limit_exceeded" else SetupError
        return kind(f"The service turned down a batch: {error.get('message', 'no reason given')}")

    def result_paths(self, record: Json) -> list[str]:
        files = record.get("output_file_id"), record.get("error_file_id")
        return [f"/files/{file}/content" for file in files if file]

    def result_body(self, line: Json) -> Json | None:
        if error := line.get("error"):
            never_ran = error.get("code") in ("batch_expired", "batch_cancelled")
            return None if never_ran else {"error": error}
        status, body = line["response"]["status_code"], line["response"]["body"]
        return dict(body) if status == 200 else {"error": {"code": status, "error": body}}

    async def cancel(self, batch_id: str) -> None:
        await self.call("POST", f"/batches/{batch_id}/cancel")


class Dialect(Enum):
    """Whose routes are in use. The first replies, which come alone, decide."""

    UNDECIDED = auto()
    OPENAI = auto()
    TRYING_OLLAMA = auto()
    OLLAMA = auto()


class OpenAI(Provider):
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
    BATCH_API: ClassVar[type[BatchApi] | None] = OpenAIBatches

    def __init__(self, settings: HostedModel) -> None:
        super().__init__(settings)
        named = re.match(r"(?:ft:)?gpt-([3-9](?:\.\d)?)", settings.model)
        self._generation = float(named[1]) if named else 0
        vendor = self.usual_key_variable
        self._routed = vendor == "OPENROUTER_API_KEY"
        self.caps_reasoning &= not self._routed
        # OpenAI's own models keep their rules behind a gateway too.
        self.own = vendor == "OPENAI_API_KEY" or bool(named or re.match(r"o\d\b", settings.model))
        self.most_image_tokens = 50_000 if "4o-mini" in settings.model else 12_000
        if self._generation >= 5:
            self.top_tokens = FEW_TOP_TOKENS
        self._dialect = Dialect.OPENAI
        if not (self.own or settings.batch) and self.root().endswith("/v1"):
            self._dialect = Dialect.UNDECIDED

    @property
    def _ollama(self) -> bool:
        return self._dialect in (Dialect.TRYING_OLLAMA, Dialect.OLLAMA)

    def root(self) -> str:
        root = super().root().removesuffix("/completions").removesuffix("/chat")
        return root.removesuffix("/v1") if self._ollama else root

    def path(self, request: Request) -> str:
        path = "/completions" if self._plain(request) else "/chat/completions"
        return ollama.PATHS[path] if self._ollama else path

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
        return super().counted(size, usage)

    def adapt(self, error: CallError) -> CallError:
        if self._ollama and type(error) is RequestError:
            return RequestError(f"{ollama.CURE} {error}")
        is_hidden = type(error) is SetupError or isinstance(error, Garbled)
        if self._dialect is Dialect.TRYING_OLLAMA and is_hidden:
            self._dialect = Dialect.OPENAI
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
        messages = [_message(message) for message in provider.chat_messages(request)]
        body = given(messages=messages, reasoning_effort=self.settings.reasoning)
        if request.options:
            body |= {"logprobs": True, "top_logprobs": self.top_tokens}
        if request.schema:
            schema = {"name": "answer", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if self._generation >= 5.6 and self.size(request).input >= CACHED_FROM:
            # Left alone, these models charge for caching each whole prompt, which never recurs.
            body["prompt_cache_options"] = {"mode": "explicit"}
            if provider.shared_tokens(request) >= CACHED_FROM:
                _mark(messages[request.shared_messages - 1])
        return body

    def content(self, data: Json) -> Content:
        if self._ollama:
            data = ollama.openai_reply(data)
        elif self._dialect is Dialect.UNDECIDED and ollama.sent(data):
            self._dialect = Dialect.TRYING_OLLAMA
            raise Unavailable("The server is Ollama, so it is asked again by its own routes.")
        self._dialect = Dialect.OLLAMA if self._ollama else Dialect.OPENAI
        choice = data["choices"][0]
        reason = choice.get("finish_reason")
        if choice.get("error"):
            raise failures.embedded_failure(choice["error"], {})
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
    url = "data:{};base64,{}".format(*provider.inline_image(message.image))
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


PROVIDER = OpenAI

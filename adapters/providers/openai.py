"""OpenAI's routes and batches, and the servers that copy them."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import Any, ClassVar

import orjson

from doxa.adapters.hosted import failures, provider
from doxa.adapters.hosted.batches import BatchApi
from doxa.adapters.hosted.bodies import Complaint, Json
from doxa.adapters.hosted.failures import (
    Garbled,
    KeyRefused,
    Learned,
    NoLogprobs,
    QueueFull,
    Unavailable,
)
from doxa.adapters.hosted.provider import Content, Draft, Provider, Size, Usage, given
from doxa.adapters.markers import THOUGHT_START
from doxa.adapters.models import HostedModel
from doxa.adapters.providers import ollama, responses
from doxa.adapters.types import CallError, Finish, Message, Request, RequestError, SetupError

CHAT, COMPLETIONS = "/chat/completions", "/completions"
RESPONSES, DECISIONS = "/responses", "/decisions"
CACHED_FROM = 700
"""Estimated tokens from which a prompt may reach the cache's minimum of 1,024."""
CLOCK_SLACK = 3600
"""Seconds by which the vendor's clock may be behind ours."""

_FINISHES: dict[str | None, Finish] = {"length": "length", "content_filter": "refusal"}
_HAS_NO_CHAT = "v1/responses|responses api|not a chat model|chatCompletion operation"
UNTRIMMED = {"temperature": 1, "top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1}
"""The model's own distribution. By default llama-server and Ollama drop its unlikely tokens, and a
verdict would blame the model for answers that vary too little."""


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

    def was_cancelled(self, record: Json) -> bool:
        return bool(record["status"] == "cancelled")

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
    HAS_ROUTES = True
    REGIONAL_HOSTS = r"\w+\.api\.openai\.com"

    def __init__(self, settings: HostedModel) -> None:
        super().__init__(settings)
        named = re.match(r"(?:ft:)?gpt-([3-9](?:\.\d)?)", settings.model)
        self._generation = float(named[1]) if named else 0
        self._routed = self.usual_key_variable == "OPENROUTER_API_KEY"
        self.caps_reasoning &= not self._routed
        # OpenAI's own models keep their rules behind a gateway too.
        self.own = self.is_vendor() or bool(named or re.match(r"o\d\b", settings.model))
        self.most_image_tokens = 50_000 if "4o-mini" in settings.model else 12_000
        if "gpt-oss" in settings.model and not self.is_vendor():
            self.price_list = None  # Anyone may run it, at any price.
        # First guesses, which the service corrects.
        self._chat_path = RESPONSES if settings.route == "responses" else CHAT
        self._cap_names = ["max_completion_tokens", "max_tokens"][:: 1 if self.own else -1]
        only_chats = (
            self.own or self._routed or settings.route in ("chat", "responses", "decisions")
        )
        self._continues = settings.route == "completions" or not only_chats
        self._has_continued = False
        self._bills_cache_writes = self._generation >= 5.6
        can_be_ollama = self.root().endswith("/v1") and not (self.is_vendor() or settings.batch)
        self._is_llama_server = False
        self._dialect = Dialect.UNDECIDED if can_be_ollama else Dialect.OPENAI

    @classmethod
    def check(cls, settings: HostedModel) -> None:
        super().check(settings)
        if settings.route == "decisions" and settings.batch:
            raise ValueError('batch = true does not work with route = "decisions"')

    def is_vendor(self) -> bool:
        return self.usual_key_variable == "OPENAI_API_KEY"

    @property
    def _ollama(self) -> bool:
        return self._dialect in (Dialect.TRYING_OLLAMA, Dialect.OLLAMA)

    def root(self) -> str:
        return re.sub(r"(/chat)?(/completions|/responses|/decisions)?$", "", super().root())

    def url(self, path: str) -> str:
        if path not in ollama.PATHS.values():
            return super().url(path)
        return self.address._replace(path=self.root().removesuffix("/v1") + path).geturl()

    def path(self, request: Request) -> str:
        if self._decides(request):
            return DECISIONS
        path = COMPLETIONS if self._plain(request) else self._chat_path
        return ollama.PATHS.get(path, path) if self._ollama else path

    def continues_text(self) -> bool:
        return self._continues

    def _plain(self, request: Request) -> bool:
        return request.completion and self._continues

    def _decides(self, request: Request) -> bool:
        return bool(request.options) and self.settings.route == "decisions"

    def bills_output(self, request: Request) -> bool:
        return not self._decides(request)

    def may_reason(self, request: Request) -> bool:
        never = self._plain(request) or 0 < self._generation < 5
        return not never and super().may_reason(request)

    def cap(self, request: Request) -> int:
        is_strict = self.own or self._routed or self._cap_names[0] != "max_tokens"
        return 1 if request.options and not is_strict else super().cap(request)

    def counted(self, size: Size, usage: Usage) -> int:
        if self.own:
            return max(size.input, usage.input, size.cap)
        return super().counted(size, usage)

    def caches_from(self) -> float:
        return CACHED_FROM if self.own else math.inf

    def manner(self, request: Request) -> list[str]:
        if self._decides(request):
            return ["probabilities of choices, not of tokens; no sampling or reasoning settings"]
        effort = self._ollama and ollama.EFFORTS.get(self.reasoning or "")
        said = super().manner(request) + ([f"reasoning as {effort}"] if effort else [])
        return said + ["without the server's own trimming of unlikely tokens"] * self._untrims(
            request
        )

    def _untrims(self, request: Request) -> bool:
        trims = self._ollama or self._is_llama_server
        return trims and self.settings.temperature != 0 and not request.options

    def is_guessing(self, request: Request) -> bool:
        return super().is_guessing(request) or (self._plain(request) and not self._has_continued)

    def adapt(self, error: CallError) -> CallError:
        if self._ollama and type(error) is RequestError:
            return RequestError(f"{ollama.CURE} {error}")
        is_hidden = type(error) in (SetupError, KeyRefused) or isinstance(error, Garbled)
        if self._dialect is not Dialect.TRYING_OLLAMA or not is_hidden:
            return error
        hidden = "Ollama is behind a gateway that hides its own routes"
        if lost := ollama.only_on_own_routes(self.settings.extra):
            return SetupError(f"{hidden}, and the others drop extra.{lost[0]}. {error}")
        self._dialect, self.lessons = Dialect.OPENAI, self.lessons + 1
        return Learned(f"{hidden}. {error}")

    def learn(self, draft: Draft, status: int, complaint: Complaint) -> str | None:
        may_move = self.settings.route is None and not complaint.has_code("model_not_found")
        if draft.path == COMPLETIONS and may_move and not self._has_continued:
            no_route = status in (404, 405, 501) or complaint.says("completions? |chat model")
            if no_route:
                self._continues = False
                return "The service cannot continue plain text, so it is asked to in a chat."
        if draft.path == CHAT and self.settings.route != "chat" and complaint.says(_HAS_NO_CHAT):
            self._chat_path = RESPONSES
            return "The model has no Chat Completions, so it is asked through the Responses API."
        name, *others = self._cap_names
        unknown = complaint.has_code("unsupported_param|unknown_param|extra_forbidden")
        unknown |= complaint.says(
            "unsupported param|not supported|unrecognized|extra.?(input|forb)"
        )
        if name in draft.body and others and unknown and complaint.names(name):
            self._cap_names = others
            return f"The service takes the output cap as {others[0]}."
        if "prompt_cache_options" in draft.body and complaint.names("prompt_cache"):
            return self.leave_out("prompt_cache_options")
        return super().learn(draft, status, complaint)

    def review(self, draft: Draft, data: Json, headers: Mapping[str, str]) -> str | None:
        if draft.path in ollama.PATHS and ollama.sent(data) and self._dialect is not Dialect.OPENAI:
            self._dialect = self._dialect if self._ollama else Dialect.TRYING_OLLAMA
            return "The server is Ollama, so it is asked again by its own routes."
        if draft.path in ollama.PATHS.values():
            self._dialect = Dialect.OLLAMA
        elif self._dialect is Dialect.UNDECIDED:
            self._dialect = Dialect.OPENAI
        if draft.path == COMPLETIONS and not self.settings.route and _was_chat(data, headers):
            self._continues = False
            return "The gateway puts plain text into a chat, so the model is told to continue it."
        self._has_continued |= draft.path == COMPLETIONS
        if "timings" in data and not self._is_llama_server:
            self._is_llama_server = True
            is_drawn = self.settings.temperature != 0 and "logprobs" not in draft.body
            if is_drawn and UNTRIMMED.keys() - draft.body.keys():
                return "The server is llama-server, so it is asked again with its trimming off."
        return None

    def check_reply(self, content: Content, usage: Usage) -> None:
        super().check_reply(content, usage)
        # A deployment's name does not show it.
        self._bills_cache_writes |= self.own and usage.cache_write > 0

    def check_request(self, request: Request) -> None:
        if not self._decides(request):
            super().check_request(request)
        elif not 2 <= len(request.options) <= responses.MOST_CHOICES:
            raise NoLogprobs(f'route = "decisions" takes 2 to {responses.MOST_CHOICES} options')

    def body(self, request: Request) -> Json:
        body = super().body(request)
        if self._untrims(request):
            body = UNTRIMMED | body
        if self._decides(request):
            return responses.decision_request(body, request.options)
        if self.path(request) == RESPONSES:
            return responses.response_request(body)
        return ollama.own_request(body, self.settings.extra) if self._ollama else body

    def fields(self, request: Request) -> Json:
        settings = self.settings
        body = given(model=settings.model, temperature=settings.temperature, top_p=settings.top_p)
        if self._routed:  # Or else OpenRouter drops what the model cannot do, and says nothing.
            body["provider"] = {"require_parameters": True}
        return body | (self._completion(request) if self._plain(request) else self._chat(request))

    def _completion(self, request: Request) -> Json:
        return given(
            prompt=request.messages[0].content,
            max_tokens=self.cap(request),
            logprobs=self.top_tokens if request.options else None,
            stop=request.stop[:4] or None,
        )

    def _chat(self, request: Request) -> Json:
        messages = [_message(message) for message in provider.chat_messages(request)]
        body = given(messages=messages, reasoning_effort=self.reasoning)
        body[self._cap_names[0]] = self.cap(request)
        if request.options:
            body |= {"logprobs": True, "top_logprobs": self.top_tokens}
        if request.schema:
            schema = {"name": "answer", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        marks = self._bills_cache_writes and "prompt_cache_options" not in self.left_out
        if marks and self.size(request).input >= CACHED_FROM:
            # Left alone, these models charge for caching each whole prompt, which never recurs.
            body["prompt_cache_options"] = {"mode": "explicit"}
            for count in request.cache_marks:
                # Only Chat Completions takes a mark on the assistant's turn.
                back = messages[count - 1]["role"] == "assistant" and self.path(request) != CHAT
                _mark(messages[count - 1 - back])
        return body

    def content(self, data: Json) -> Content:
        if "answers" in data:
            return responses.decision_content(data)
        if "output" in data and "choices" not in data:
            return responses.response_content(data)
        if ollama.is_own_reply(data):
            data = ollama.openai_reply(data)
        choice = data["choices"][0]
        reason = choice.get("finish_reason")
        if choice.get("error"):
            raise failures.embedded_failure(choice["error"], {})
        if reason in ("error", "abort"):
            raise Unavailable("The service broke off its reply.")
        finish, message = _FINISHES.get(reason, "stop"), {}
        if "text" in choice:
            text = choice["text"]
        else:
            message = choice.get("message", {}) if finish == "refusal" else choice["message"]
            text = message.get("content")
            if message.get("refusal"):
                text, finish = message["refusal"], "refusal"
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        thoughts = message.get("reasoning") or message.get("reasoning_content")
        thought = bool(thoughts or THOUGHT_START.match(text or ""))
        # Even a model that says nothing writes its end token.
        counts = data.get("usage")
        wrote_nothing = isinstance(counts, dict) and counts.get("completion_tokens") == 0
        if message and wrote_nothing and not (text or self.own or finish == "refusal"):
            raise RequestError(
                "The server wrote no token at all, as LM Studio does when a prompt is longer than "
                "its context. Load the model with a larger context, and run `doxa retry`."
            )
        top = _top(choice.get("logprobs"))
        return Content(text or "", finish, data.get("model"), top, thought=thought)

    def probabilities(self, request: Request, content: Content) -> list[float]:
        if content.choices is not None:
            return responses.decided(request.options, content.choices)
        return super().probabilities(request, content)

    def usage(self, data: Json) -> Usage | None:
        usage = ollama.openai_usage(data) if ollama.is_own_reply(data) else data.get("usage") or {}
        if "input_tokens" in usage and "prompt_tokens" not in usage:
            usage = responses.chat_usage(usage)
        if (read := usage.get("prompt_tokens")) is None:
            return None
        details = usage.get("prompt_tokens_details") or {}
        # Some servers count reasoning in the total alone.
        written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read)
        return Usage(
            read,
            0 if "answers" in data else written,  # Decisions are billed by their input alone.
            details.get("cached_tokens") or 0,
            details.get("cache_write_tokens") or 0,
            usage.get("cost") if self._routed else None,
            (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0,
            data.get("service_tier"),
        )


def _was_chat(data: Json, headers: Mapping[str, str]) -> bool:
    """Whether a gateway made this completion out of a chat, whose id it then keeps."""
    id_ = str(data.get("id"))
    if id_.startswith("cmpl") or "timings" in data:  # llama-server calls every reply a chat's.
        return False
    return id_.startswith(("chatcmpl", "gen-")) or "x-litellm-call-id" in headers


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

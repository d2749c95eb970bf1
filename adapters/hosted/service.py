"""One hosted model, reached with one key."""

import asyncio
import math
from collections.abc import AsyncIterator, Mapping
from typing import Any, NamedTuple

import httpx
import orjson

from doxa.adapters.hosted import failures, study_settings
from doxa.adapters.hosted.bodies import MALFORMED, Complaint, Json, parsed
from doxa.adapters.hosted.failures import (
    BadSetting,
    Garbled,
    KeyRefused,
    Learned,
    Lost,
    Oversized,
    Rejected,
    Unavailable,
    Unreadable,
)
from doxa.adapters.hosted.http import Pool, Response
from doxa.adapters.hosted.keys import Keys, keys_folder
from doxa.adapters.hosted.limit_headers import limit_a_minute
from doxa.adapters.hosted.prices import TIERS, Tariff
from doxa.adapters.hosted.provider import Content, Draft, Provider, Usage, is_token
from doxa.adapters.markers import stop_at
from doxa.adapters.types import CallError, Reply, Request, SetupError

SLOWEST_UPLOAD = 100_000
"""Bytes a second that a batch's file is given, beyond the timeout."""
REFUSALS = (400, 404, 405, 422, 501)
"""The statuses with which services turn down a route or a setting."""


class Result(NamedTuple):
    """What came of one attempt."""

    outcome: Reply | CallError
    usage: Usage | None = None
    cost: float | None = None

    @property
    def billed(self) -> float | None:
        """None if it may have been billed, at a cost that we were not told."""
        if self.cost is None and not isinstance(self.outcome, Reply | Lost | Oversized):
            return 0
        return self.cost


class Service:
    def __init__(
        self, provider: Provider, keys: Keys, pool: Pool, *, batch: bool | None = None
    ) -> None:
        """`batch` is whether its replies are at the price of batches. Default: the study's."""
        self.provider, self.keys = provider, keys
        self.tariff = Tariff(provider, batch=batch)
        self.limits: dict[str, float] = {}
        """The limits a minute that the service last announced."""
        self._pool = pool
        self._urls: dict[str, httpx.URL] = {}
        self._json_headers: dict[int, httpx.Headers] = {}
        """By the version of the keys, as httpx is slow to make them."""

    async def draft(self, request: Request) -> Draft:
        if any(message.image for message in request.messages):
            return await asyncio.to_thread(self.provider.draft, request)
        return self.provider.draft(request)

    async def ask(self, request: Request, draft: Draft) -> Result:
        if draft.lessons < self.provider.lessons:  # It learned while this waited for its turn.
            try:
                draft = await self.draft(request)
            except CallError as error:
                return self.failed(error)
        if draft.path not in self._urls:
            self._urls[draft.path] = httpx.URL(self.provider.url(draft.path))
        # As a stream, the body is spared httpx's work on headers that aiohttp adds anyway.
        stream, version = httpx.ByteStream(orjson.dumps(draft.body)), self.keys.version
        post = httpx.Request("POST", self._urls[draft.path], headers=self._headers(), stream=stream)
        post.read()
        response = None
        try:
            response = await self._fetch(post)
            self._note_limits(response.headers)
            data = _json(response, request)
        except KeyRefused as error:
            return self.failed(self._key_error(error, version))
        except CallError as error:
            if response and response.status in REFUSALS:
                complaint = Complaint.read(response.body, _prompt(request))
                return self.failed(self._refusal(error, draft, response.status, complaint))
            return self.failed(error)
        return self.read(request, data, response.headers, draft)

    def read(
        self, request: Request, data: Json, headers: Mapping[str, str], draft: Draft | None = None
    ) -> Result:
        """The result that a body under HTTP 200 stands for. One from a batch has no `draft`."""
        provider, usage = self.provider, self._usage(data)
        served = data.get("model") or data.get("modelVersion")
        cost = self.tariff.cost(usage, served if type(served) is str else None) if usage else None
        try:
            if data.get("error"):
                raise failures.embedded_failure(data["error"], headers, _prompt(request))
            if draft and (lesson := provider.review(draft, data, headers)):
                provider.lessons += 1
                raise Learned(lesson)
            reply = self._reply(request, draft, provider.content(data), usage or Usage(0, 0), cost)
        except CallError as error:
            outcome = self.failed(error).outcome
            if usage and type(outcome) is Unavailable:  # A reply that broke off, and was billed.
                outcome = Unreadable(str(outcome))
            return Result(outcome, usage, cost)
        except MALFORMED:
            return Result(Unreadable("The service's reply holds no answer."), usage, cost)
        provider.answered |= draft is not None
        return Result(reply, usage, cost)

    def failed(self, error: CallError) -> Result:
        return Result(failures.cleaned(self.provider.adapt(error)))

    async def call(self, method: str, path: str, **content: Any) -> Json:
        """Any other route of the API. `content` is as for `httpx.Request`."""
        headers, version = self._headers(json="content" in content), self.keys.version
        request = httpx.Request(method, self.provider.url(path), headers=headers, **content)
        upload_seconds = len(await request.aread()) // SLOWEST_UPLOAD
        try:
            return _json(await self._fetch(request, upload_seconds))
        except KeyRefused as error:
            raise self._key_error(error, version) from None

    async def download(self, path: str) -> AsyncIterator[bytes]:
        """The lines of a file, such as a batch's results."""
        request = httpx.Request("GET", self.provider.url(path), headers=self._headers(json=False))
        version = self.keys.version
        try:
            async for line in self._pool.lines(request, self.provider.settings.timeout):
                yield self.keys.scrubbed(line)
        except CallError as error:
            error.args = (self.keys.scrubbed(str(error).encode()).decode(),)
            if isinstance(error, KeyRefused):
                raise self._key_error(error, version) from None
            raise

    def _headers(self, *, json: bool = True) -> httpx.Headers:
        """Not before the keys are checked, as httpx would fail on a damaged one."""
        if json and (kept := self._json_headers.get(self.keys.version)):
            return kept
        fixed = {"user-agent": "doxa", "accept-encoding": "identity"}
        headers = httpx.Headers(fixed | self.keys.headers())
        if json:
            headers["content-type"] = "application/json"
            self._json_headers = {self.keys.version: headers}
        return headers

    async def _fetch(self, request: httpx.Request, more: float = 0) -> Response:
        timeout = self.provider.settings.timeout + more
        status, headers, body = await self._pool.fetch(request, timeout)
        return Response(status, headers, self.keys.scrubbed(body))

    def _key_error(self, error: KeyRefused, version: int) -> CallError:
        """`version` is that of the keys that were refused."""
        self.keys.reread()
        if self.keys.version != version:
            return Learned(f"The key was refused, and its file has a new one. {_said(error)}")
        if not self.keys.sent:
            return KeyRefused(
                f"{self.provider.address.netloc} wants a key, and none was sent. Name its variable "
                f"in the model's key_env. {_said(error)}"
            )
        if tokens := [name for name, value in self.keys.sent.items() if is_token(value)]:
            file = keys_folder() / tokens[0]
            return KeyRefused(f"If the token has expired, put a new one in {file}. {error}")
        return error

    def _refusal(
        self, error: CallError, draft: Draft, status: int, complaint: Complaint
    ) -> CallError:
        """Learns from it if it can, and otherwise names the settings at fault."""
        provider = self.provider
        if not isinstance(error, SetupError | Rejected | Unavailable):
            return error  # The prompt is at fault.
        if draft.lessons < provider.lessons:
            return Learned(f"It was sent before the service's ways were known. {_said(error)}")
        if lesson := provider.learn(draft, status, complaint):
            provider.lessons += 1
            return Learned(f"{lesson} {_said(error)}")
        if isinstance(error, BadSetting) or (isinstance(error, Rejected) and not provider.answered):
            advice = study_settings.blame(provider.settings, complaint)
            error.args = (str(error).replace("HTTP", f"{advice} HTTP", 1),)
        return error

    def _sent_as(
        self, request: Request, draft: Draft | None, content: Content, usage: Usage
    ) -> list[str]:
        """All in Doxa's own words, since reports show it."""
        provider = self.provider
        path = draft.path if draft else provider.path(request)
        said = [path.rpartition(":")[2]]  # Gemini's has the model's name before its method.
        if draft is None:
            said.append("in a batch")
        # A batch may be from before a restart, which has lost what was learned.
        if draft or not provider.is_guessing(request):
            said += draft.manner if draft else provider.manner(request)
        if provider.settings.reasoning == "none" and (content.thought or usage.reasoning):
            said.append("the model reasoned all the same")
        if draft and usage.tier in TIERS:
            said.append(f"{usage.tier} tier")
        return said

    def _usage(self, data: Json) -> Usage | None:
        """Counts that cannot be true are as good as none: they would corrupt the budget."""
        try:
            usage = self.provider.usage(data)
            if usage and all(type(count) is int and 0 <= count < 2**31 for count in usage[:4]):
                sound = usage.input and isinstance(usage.tier, str | None)
                return usage if sound and 0 <= (usage.dollars or 0) < math.inf else None
        except MALFORMED:
            pass
        return None

    def _note_limits(self, headers: Mapping[str, str]) -> None:
        for name, header in self.provider.LIMIT_HEADERS.items():
            if header in headers and (limit := limit_a_minute(headers, header)):
                self.limits[name] = limit

    def _reply(
        self,
        request: Request,
        draft: Draft | None,
        content: Content,
        usage: Usage,
        cost: float | None,
    ) -> Reply:
        text, finish, served_model = content.text, content.finish, content.served_model
        if not isinstance(text, str) or not isinstance(served_model, str | None):
            raise TypeError
        self.provider.check_reply(content, usage)
        probabilities = None
        if request.options and finish != "refusal":
            probabilities, finish = self.provider.probabilities(request, content), "stop"
        # Many chat models refuse stop strings, so they are applied here.
        if finish != "refusal" and (end := stop_at(text, request.stop)) is not None:
            text, finish = text[:end], "stop"
        tokens = usage.input, usage.output, usage.cache_read
        sent_as = "; ".join(self._sent_as(request, draft, content, usage))
        return Reply(text, probabilities, finish, served_model, *tokens, cost, sent_as)


def _json(response: Response, request: Request | None = None) -> Json:
    if not 200 <= response.status < 300:
        raise failures.failure(*response, _prompt(request) if request else "")
    data = parsed(response.body)
    if isinstance(data, dict):
        return data
    if response.body.lstrip().startswith(b"{"):
        raise Unreadable("The service's reply is broken JSON.")
    raise Garbled("The service's reply is not a JSON object.")  # Such as a proxy's page.


def _said(error: CallError) -> str:
    """The service's own part of an error."""
    return "".join(str(error).partition("HTTP")[1:])


def _prompt(request: Request) -> str:
    """All of the study's own words that an error could quote."""
    return "\n".join([*(message.content for message in request.messages), str(request.schema)])

"""One hosted model, reached with one key."""

import asyncio
import math
from collections.abc import AsyncIterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import httpx

from doxa.adapters.hosted import failures
from doxa.adapters.hosted.bodies import MALFORMED, Json, parsed
from doxa.adapters.hosted.failures import Garbled, Lost, Oversized, Unavailable, Unreadable
from doxa.adapters.hosted.http import Pool, Response
from doxa.adapters.hosted.limit_headers import number
from doxa.adapters.hosted.prices import Tariff
from doxa.adapters.hosted.provider import Content, Provider, Usage
from doxa.adapters.markers import stop_at
from doxa.adapters.types import CallError, Reply, Request, SetupError

SLOWEST_UPLOAD = 100_000
"""Bytes a second that a batch's file is given, beyond the timeout."""
SECRET_FROM = 8
"""A shorter key is a placeholder such as "none", and blanking it would damage replies."""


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
    def __init__(self, provider: Provider, key: str | None, pool: Pool) -> None:
        self.provider = provider
        self.tariff = Tariff(provider)
        self.limits: dict[str, float] = {}
        """The limits a minute that the service last announced."""
        self._pool = pool
        self._variable = provider.key_variable
        self._key = (key or "").strip() if self._variable else ""
        self._secret = self._key.encode() if len(self._key) >= SECRET_FROM else None
        self._headers = {"user-agent": "doxa", "accept-encoding": "identity"}
        self._headers |= provider.headers(self._key or None)
        self._urls: dict[str, httpx.URL] = {}

    @cached_property
    def _json_headers(self) -> httpx.Headers:
        """Not before `check_key`, as httpx would fail on a damaged key."""
        return httpx.Headers(self._headers | {"content-type": "application/json"})

    def check_key(self) -> None:
        if self._variable and not self._key:
            raise SetupError(f"No key: set {self._variable} and run the study again.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise SetupError(f"{self._variable} holds characters that no key has. Copy it again.")

    async def body(self, request: Request) -> Json:
        if any(message.image for message in request.messages):
            return await asyncio.to_thread(self.provider.body, request)
        return self.provider.body(request)

    async def ask(self, request: Request, body: bytes) -> Result:
        path = self.provider.path(request)
        if path not in self._urls:
            self._urls[path] = httpx.URL(self.provider.url(path))
        # As a stream, the body is spared httpx's work on headers that aiohttp adds anyway.
        stream = httpx.ByteStream(body)
        post = httpx.Request("POST", self._urls[path], headers=self._json_headers, stream=stream)
        post.read()
        try:
            response = await self._fetch(post)
            self._note_limits(response.headers)
            data = _json(response, request)
        except CallError as error:
            return self.failed(error)
        return self.read(request, data, response.headers)

    def read(self, request: Request, data: Json, headers: Mapping[str, str]) -> Result:
        """The result that a body under HTTP 200 stands for."""
        usage = self._usage(data)
        cost = self.tariff.cost(usage) if usage else None
        try:
            if data.get("error"):
                raise failures.embedded_failure(data["error"], headers, _prompt(request))
            reply = self._reply(request, self.provider.content(data), usage or Usage(0, 0), cost)
        except CallError as error:
            outcome = self.failed(error).outcome
            if usage and type(outcome) is Unavailable:  # A reply that broke off, and was billed.
                outcome = Unreadable(str(outcome))
            return Result(outcome, usage, cost)
        except MALFORMED:
            return Result(Unreadable("The service's reply holds no answer."), usage, cost)
        return Result(reply, usage, cost)

    def failed(self, error: CallError) -> Result:
        return Result(failures.cleaned(self.provider.adapt(error)))

    async def call(self, method: str, path: str, **content: Any) -> Json:
        """Any other route of the API. `content` is as for `httpx.Request`."""
        headers = self._json_headers if "content" in content else self._headers
        request = httpx.Request(method, self.provider.url(path), headers=headers, **content)
        upload_seconds = len(await request.aread()) // SLOWEST_UPLOAD
        return _json(await self._fetch(request, upload_seconds))

    async def download(self, path: str) -> AsyncIterator[bytes]:
        """The lines of a file, such as a batch's results."""
        request = httpx.Request("GET", self.provider.url(path), headers=self._headers)
        try:
            async for line in self._pool.lines(request, self.provider.settings.timeout):
                yield self._scrubbed(line)
        except CallError as error:
            error.args = (self._scrubbed(str(error).encode()).decode(),)
            raise

    async def _fetch(self, request: httpx.Request, more: float = 0) -> Response:
        timeout = self.provider.settings.timeout + more
        status, headers, body = await self._pool.fetch(request, timeout)
        return Response(status, headers, self._scrubbed(body))

    def _scrubbed(self, body: bytes) -> bytes:
        if not self._secret:
            return body
        escaped = self._secret.replace(b"/", rb"\/")  # As some JSON writers have it.
        return body.replace(self._secret, b"[key]").replace(escaped, b"[key]")

    def _usage(self, data: Json) -> Usage | None:
        """Counts that cannot be true are as good as none: they would corrupt the budget."""
        try:
            usage = self.provider.usage(data)
            if usage and all(type(count) is int and 0 <= count < 2**31 for count in usage[:4]):
                return usage if usage.input and 0 <= (usage.dollars or 0) < math.inf else None
        except MALFORMED:
            pass
        return None

    def _note_limits(self, headers: Mapping[str, str]) -> None:
        for name, header in self.provider.LIMIT_HEADERS.items():
            if limit := number(headers.get(header)):
                self.limits[name] = limit

    def _reply(self, request: Request, content: Content, usage: Usage, cost: float | None) -> Reply:
        text, finish, served_model, _ = content
        if not isinstance(text, str) or not isinstance(served_model, str | None):
            raise TypeError
        probabilities = None
        if request.options and finish != "refusal":
            probabilities, finish = self.provider.probabilities(request, content), "stop"
        # Many chat models refuse stop strings, so they are applied here.
        if finish != "refusal" and (end := stop_at(text, request.stop)) is not None:
            text, finish = text[:end], "stop"
        tokens = usage.input, usage.output, usage.cache_read
        return Reply(text, probabilities, finish, served_model, *tokens, cost)


def _json(response: Response, request: Request | None = None) -> Json:
    if not 200 <= response.status < 300:
        raise failures.failure(*response, _prompt(request) if request else "")
    data = parsed(response.body)
    if isinstance(data, dict):
        return data
    if response.body.lstrip().startswith(b"{"):
        raise Unreadable("The service's reply is broken JSON.")
    raise Garbled("The service's reply is not a JSON object.")  # Such as a proxy's page.


def _prompt(request: Request) -> str:
    """All of the study's own words that an error could quote."""
    return "\n".join([*(message.content for message in request.messages), str(request.schema)])

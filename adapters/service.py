"""One hosted model, reached with one key."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import httpx
import orjson

from doxa.adapters.failures import Filtered, Garbled, Lost, embedded_failure, failure
from doxa.adapters.hints import number
from doxa.adapters.http import Oversized, Pool, Response
from doxa.adapters.keys import key_variable
from doxa.adapters.prices import Tariff
from doxa.adapters.types import CallError, Reply, Request, SetupError
from doxa.adapters.wire import Content, Json, Usage, Wire

MALFORMED = (LookupError, TypeError, AttributeError, ValueError)
"""What reading JSON of the wrong shape raises."""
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
    def __init__(self, wire: Wire, key: str | None, pool: Pool) -> None:
        self.wire = wire
        self.tariff = Tariff(wire)
        self.limits: dict[str, float] = {}
        """The limits a minute that the service last announced."""
        self._pool = pool
        self._variable = key_variable(wire.settings)
        self._key = (key or "").strip() if self._variable else ""
        self._secret = self._key.encode() if len(self._key) >= SECRET_FROM else None
        self._headers = {"user-agent": "doxa", "accept-encoding": "identity"}
        self._headers |= wire.headers(self._key or None)
        self._urls: dict[str, httpx.URL] = {}

    @cached_property
    def _json_headers(self) -> httpx.Headers:
        return httpx.Headers(self._headers | {"content-type": "application/json"})

    def check_key(self) -> None:
        if self._variable and not self._key:
            raise SetupError(f"No key: set {self._variable} and run the study again.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise SetupError(f"{self._variable} holds characters that no key has. Copy it again.")

    async def body(self, request: Request) -> Json:
        if any(message.image for message in request.messages):
            return await asyncio.to_thread(self.wire.body, request)
        return self.wire.body(request)

    async def ask(self, request: Request, body: bytes) -> Result:
        path = self.wire.path(request)
        if path not in self._urls:
            self._urls[path] = httpx.URL(self.wire.url(path))
        # As a stream, the body is spared httpx's work on headers that aiohttp adds anyway.
        stream = httpx.ByteStream(body)
        post = httpx.Request("POST", self._urls[path], headers=self._json_headers, stream=stream)
        post.read()
        try:
            response = await self._fetch(post)
            self._note_limits(response.headers)
            data = _json(response)
        except CallError as error:
            return self.failed(error)
        return self.read(request, data, response.headers)

    def read(self, request: Request, data: Json, headers: Mapping[str, str]) -> Result:
        """The result that a body under HTTP 200 stands for."""
        usage = cost = None
        try:
            usage = _checked(self.wire.usage(data))
            cost = self.tariff.cost(usage) if usage else None
            if data.get("error"):
                raise embedded_failure(data["error"], headers)
            reply = self._reply(request, self.wire.content(data), usage or Usage(0, 0), cost)
        except CallError as error:
            return self.failed(error)._replace(usage=usage, cost=cost)
        except MALFORMED:
            return Result(Garbled("The service's reply holds no answer."), usage, cost)
        return Result(reply, usage, cost)

    def failed(self, error: CallError) -> Result:
        if isinstance(error, Filtered):
            return Result(Reply(finish="refusal", cost=0.0), cost=0.0)
        return Result(cleaned(self.wire.adapt(error)))

    def worst(self, request: Request) -> float | None:
        return self.tariff.worst(self.wire.size(request))

    async def call(self, method: str, path: str, **content: Any) -> Json:
        """Any other route of the API. `content` is as for `httpx.Request`."""
        headers = self._json_headers if "content" in content else self._headers
        request = httpx.Request(method, self.wire.url(path), headers=headers, **content)
        upload_seconds = len(await request.aread()) // SLOWEST_UPLOAD
        return _json(await self._fetch(request, upload_seconds))

    async def listing(self, path: str, cursor: str) -> AsyncIterator[Json]:
        """The items of a list that comes in pages."""
        params = {"limit": "100"}
        while True:
            page = await self.call("GET", path, params=params)
            for item in page["data"]:
                yield item
            if not page.get("has_more"):
                return
            params[cursor] = page["data"][-1]["id"]

    async def lines(self, path: str) -> AsyncIterator[Json]:
        request = httpx.Request("GET", self.wire.url(path), headers=self._headers)
        try:
            async for line in self._pool.lines(request, self.wire.settings.timeout):
                yield _json(Response(200, {}, self._scrubbed(line)))
        except CallError as error:
            error.args = (self._scrubbed(str(error).encode()).decode(),)
            raise

    async def _fetch(self, request: httpx.Request, more: float = 0) -> Response:
        status, headers, body = await self._pool.fetch(request, self.wire.settings.timeout + more)
        return Response(status, headers, self._scrubbed(body))

    def _scrubbed(self, body: bytes) -> bytes:
        if not self._secret:
            return body
        escaped = self._secret.replace(b"/", rb"\/")  # As some JSON writers have it.
        return body.replace(self._secret, b"[key]").replace(escaped, b"[key]")

    def _note_limits(self, headers: Mapping[str, str]) -> None:
        for name, header in self.wire.LIMIT_HEADERS.items():
            if limit := number(headers.get(header)):
                self.limits[name] = limit

    def _reply(self, request: Request, content: Content, usage: Usage, cost: float | None) -> Reply:
        text, finish, served_model, _ = content
        if not isinstance(text, str) or not isinstance(served_model, str | None):
            raise TypeError
        probabilities = None
        if request.options and finish != "refusal":
            probabilities, finish = self.wire.probabilities(request, content), "stop"
        # Many chat models refuse stop strings, so they are applied here.
        for stop in request.stop:
            if (
                end := text.find(stop, len(text) - len(text.lstrip()))
            ) >= 0 and finish != "refusal":
                text, finish = text[:end], "stop"
        tokens = usage.input, usage.output, usage.cache_read
        return Reply(text, probabilities, finish, served_model, *tokens, cost)


def cleaned(error: CallError) -> CallError:
    """The error as one short line, without a key that the service has half hidden."""
    text = re.sub(r"[\w-]{0,40}\*{3,}[\w-]*", "[key]", str(error)[:2000])
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    error.args = (text if len(text) <= 500 else f"{text[:380]} ... {text[-115:]}",)
    return error.with_traceback(None)


def _json(response: Response) -> Json:
    if not 200 <= response.status < 300:
        raise failure(*response)
    try:
        data = orjson.loads(response.body)
    except orjson.JSONDecodeError:
        data = None
    if not isinstance(data, dict):
        raise Garbled("The service's reply is not a JSON object.")
    return data


def _checked(usage: Usage | None) -> Usage | None:
    """Counts that cannot be true are as good as none: they would corrupt the budget."""
    if usage and all(type(count) is int and 0 <= count < 2**31 for count in usage[:4]):
        return usage if usage.input and (usage.dollars or 0) >= 0 else None
    return None

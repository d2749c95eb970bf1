"""A loopback stand-in for OpenAI, Azure, Anthropic, Gemini and compatible servers.

    with Server(answer=lambda asked: "B", latency=0.05) as server:
        ...  # base_url = server.url, whichever the api
        server.log  # of formats.Asked

`answer` returns text, a `formats.Says` or a `formats.Refuses`, and `fault` returns None or a name
from `faults`. Any attribute may be changed while the server runs. `Subprocess` keeps its CPU time
out of a benchmark.
"""

import asyncio
import gc
import json
import subprocess
import sys
import threading
import time
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path

import orjson
import uvloop
from aiohttp import web

from tests.hosted import faults, formats, sdk_types
from tests.hosted.batch_routes import BatchRoutes
from tests.hosted.formats import Refuses, Says
from tests.hosted.limits import Limits

APIS = {
    "/chat/completions": "chat",
    "/completions": "completions",
    "/responses": "responses",
    "/decisions": "decisions",
    "/messages": "anthropic",
    ":generateContent": "gemini",
}


@dataclass
class Server:
    answer: object = lambda asked: "A"
    fault: object = lambda asked: None
    latency: float = 0
    limits: Limits | None = None
    key: str | None = None  # the only key accepted, if given
    most_top: int = 20  # first tokens listed, however many are asked for
    refuse_top_over: int = 20
    validate: bool = False  # check bodies against the SDKs' types, which are slow to import
    late: float = 1  # seconds that the fault "late" takes
    serves: str | None = None  # the model that replies name; by default, after the one asked for
    headers: dict = field(default_factory=dict)  # of every reply
    rewrite: object = lambda asked, body: body  # as a gateway may, after it has been checked
    port: int = 0
    tls: object = None  # an SSL context
    log: list = field(default_factory=list)
    problems: list = field(default_factory=list)  # the server's own exceptions, raised on exit
    in_flight: int = 0
    most_in_flight: int = 0

    def __post_init__(self):
        self.batches = BatchRoutes(self)

    @property
    def url(self):
        return f"http{'s' if self.tls else ''}://127.0.0.1:{self.port}/v1"

    @property
    def answered(self):
        """The requests that got a reply."""
        return [asked for asked in self.log if asked.status == 200 and not asked.fault]

    def bill(self, input_price, output_price):
        """Dollars owed at these prices per million tokens."""
        return sum(
            (a.billed[0] * input_price + a.billed[1] * output_price) / (2e6 if a.batched else 1e6)
            for a in self.log
            if a.billed
        )

    def __enter__(self):
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self.start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self.problems:
            raise self.problems[0]

    async def start(self):
        self._app = web.Application()
        self._app.add_routes([*self.batches.routes(), web.get("/log", self._summary)])
        server = web.Server(
            self._route, request_factory=_roomy_request, access_log=None, handler_cancellation=True
        )
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(
            self._runner, "127.0.0.1", self.port, backlog=2048, ssl_context=self.tls
        ).start()
        self.port = self._runner.addresses[0][1]

    async def _route(self, request):
        try:
            for ending, api in APIS.items():
                if request.path.endswith(ending):
                    return await self._serve(api, request)
            request._match_info = found = await self._app.router.resolve(request)
            return await found.handler(request)
        except (web.HTTPException, ConnectionError):
            raise
        except Exception as problem:
            self.problems.append(problem)
            return _json(401, formats.error("chat", 401, repr(problem)))

    def receive(self, api, body, request):
        if self.validate:
            sdk_types.check_request(api, body, request.headers)
        asked = formats.parse(api, body)
        asked.path, asked.headers, asked.at = request.path_qs, request.headers, time.monotonic()
        return asked

    def outcome(self, asked):
        """Logs and bills the request, and returns the status and body that it earns."""
        self.log.append(asked)
        asked.fault = self.fault(asked) if self.key in (None, _key(asked)) else "bad_key"
        if asked.fault in faults.ERRORS:
            asked.status, message, *rest = faults.ERRORS[asked.fault]
            message = message.format(key=_key(asked))
            return asked.status, formats.error(asked.api, asked.status, message, *rest)
        if asked.top > self.refuse_top_over:
            asked.status, most = 400, self.refuse_top_over
            message = f"'top_logprobs' must be less than or equal to {most}."
            return 400, formats.error(asked.api, 400, message if most else "No logprobs here.")
        says = self.answer(asked)
        if isinstance(says, Refuses):
            asked.status, fields = says.status, {"code": says.code, "param": says.param}
            return says.status, says.body or formats.error(
                asked.api, says.status, says.message, **fields
            )
        says = Says(says) if isinstance(says, str) else says
        asked.status, body = 200, formats.reply(asked, says, self.most_top)
        if self.serves:
            body["modelVersion" if asked.api == "gemini" else "model"] = self.serves
        if asked.fault not in faults.OTHERS:
            asked.billed = asked.tokens, formats.output_tokens(asked, says)
        if self.validate:
            sdk_types.check_reply(asked.api, body)
        return 200, self.rewrite(asked, body)

    async def _serve(self, api, request):
        asked = self.receive(api, orjson.loads(await request.read()), request)
        wait = self.limits and self.limits.admit(asked, asked.at)
        headers = self.limits.headers() if self.limits else self.headers
        if wait:
            asked.status = 429
            self.log.append(asked)
            hint, body = self.limits.refusal(api, wait)
            return _json(429, body, headers | hint)
        status, body = self.outcome(asked)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if self.latency and status == 200:
                await asyncio.sleep(self.latency)
            if asked.fault and status == 200:
                return await self._misbehave(asked.fault, request, orjson.dumps(body))
            return _json(status, body, headers)
        finally:
            self.in_flight -= 1

    async def _misbehave(self, fault, request, body):
        if fault == "html":
            return web.Response(status=502, text="<html>\n<h1>Bad \x1b[31mgateway</h1></html>")
        if fault == "error_200":
            return _json(200, {"error": {"code": 502, "message": "The upstream failed."}})
        if fault == "redirect":
            return web.Response(status=307, headers={"location": "/moved" + request.path})
        if fault in ("garbled", "huge"):
            return web.Response(body=body[:20] if fault == "garbled" else b" " * 2**24 + body)
        if fault in ("late", "hang"):
            await asyncio.sleep(self.late if fault == "late" else 86_400)
            return web.Response(body=body)
        response = web.StreamResponse(headers={"content-length": "1000000"})
        if fault != "reset":
            await response.prepare(request)
            await response.write(body[:20])
        while fault == "drip":
            await asyncio.sleep(0.05)
            await response.write(b" ")
        request.transport.abort()
        return response

    async def _summary(self, request):
        counted = self.limits.tokens if self.limits else lambda asked: asked.tokens
        return _json(200, [(a.at, a.status, a.fault, counted(a), a.billed) for a in self.log])


def _roomy_request(*arguments):
    return web.Request(*arguments, asyncio.get_running_loop(), client_max_size=2**28)


def _json(status, body, headers=None):
    body = orjson.dumps(body)
    return web.Response(status=status, body=body, headers=headers, content_type="application/json")


def _key(asked):
    names = ("authorization", "api-key", "x-api-key", "x-goog-api-key")
    found = next(filter(None, map(asked.headers.get, names)), "")
    return found.removeprefix("Bearer ")


class Subprocess:
    """A server in its own process. `limits` are the arguments of `Limits`, as a dict, and
    `fault_share` is that of `faults.mixed`."""

    def __init__(self, **options):
        self._command = [sys.executable, "-m", "tests.hosted.server", json.dumps(options)]

    def __enter__(self):
        root = Path(__file__).parents[2]
        self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE, text=True, cwd=root)
        self.url = self.process.stdout.readline().strip()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def log(self):
        """Each request's time, status, fault, tokens counted by the limit, and tokens billed."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url.replace("/v1", "/log")) as response:
            return orjson.loads(response.read())


async def _serve_for_ever(limits=None, fault_share=0, text="A", output_tokens=None, **options):
    server = Server(limits=limits and Limits(**limits), **options)
    server.answer = lambda asked: Says(text, output_tokens=output_tokens)
    if fault_share:
        server.fault = faults.mixed(fault_share)
    await server.start()
    sys.stdout.write(f"{server.url}\n")
    sys.stdout.flush()
    await asyncio.Event().wait()


if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # Going through its growing log would stall every client.
    uvloop.run(_serve_for_ever(**json.loads(sys.argv[1] if sys.argv[1:] else "{}")))

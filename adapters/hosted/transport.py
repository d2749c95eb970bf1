"""A transport for httpx that sends by aiohttp, as httpx's own pool slows with every connection."""

from collections.abc import AsyncIterator
from functools import lru_cache

import aiohttp
import httpx
import yarl

CONNECT_SECONDS = 20
IDLE_SECONDS = 4
"""Common servers close an idle connection after 5 s, and a request sent then is lost."""


class Transport(httpx.AsyncBaseTransport):
    """It follows no redirect, keeps no cookie and unpacks nothing. Its errors are aiohttp's.

    httpx-aiohttp does the same job, and adds a tenth to the daemon's CPU time for a request.
    """

    def __init__(self, proxy: str | None) -> None:
        self._proxy = yarl.URL(proxy) if proxy else None
        self._trusted = httpx.create_ssl_context()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """The request's content must have been read."""
        response = await self._session.request(
            request.method,
            _url(str(request.url)),
            headers=[(name.decode(), value.decode()) for name, value in request.headers.raw],
            data=request.content or None,
            skip_auto_headers=None if request.content else ["content-type"],
            allow_redirects=False,
            ssl=self._trusted,
            proxy=self._proxy,
        )
        return httpx.Response(response.status, headers=response.raw_headers, stream=Body(response))

    async def aclose(self) -> None:
        await self._session.close()


class Body(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        content = self._response.content
        while not content.at_eof():
            yield await content.readany()

    async def aclose(self) -> None:
        self._response.release()


@lru_cache(maxsize=64)
def _url(encoded: str) -> yarl.URL:
    return yarl.URL(encoded, encoded=True)

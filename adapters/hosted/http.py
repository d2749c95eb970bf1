"""A pool of connections to one host."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable
from typing import NamedTuple, cast
from urllib.parse import SplitResult
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx

from doxa.adapters.hosted.failures import Lost, Oversized, TimedOut, Unreachable, failure
from doxa.adapters.hosted.transport import Transport
from doxa.adapters.types import CallError, SetupError

REPLY_BYTES = 8 * 2**20

_FAULTS = (aiohttp.ClientError, OSError)


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes


class Pool:
    """Calls httpx's transport directly: its client costs more CPU than all the rest of a request.

    So no redirect is followed, and a key goes only to the host it was meant for.
    """

    def __init__(self, address: SplitResult) -> None:
        self._address = address
        self._transport: Transport | None = None

    async def fetch(self, request: httpx.Request, timeout: float) -> Response:
        """The whole response within `timeout` seconds, however slowly its bytes come."""
        try:
            async with asyncio.timeout(timeout):
                return await _whole(await self._open(request))
        except _FAULTS as error:
            raise self._fault(error, timeout) from None

    async def lines(self, request: httpx.Request, timeout: float) -> AsyncIterator[bytes]:
        """The lines of a file of any length. Each part of it must come within `timeout`."""
        try:
            response = await asyncio.wait_for(self._open(request), timeout)
            if response.status_code != 200:
                raise failure(*await asyncio.wait_for(_whole(response), timeout))
            try:
                chunks, rest = aiter(_stream(response)), b""
                while chunk := await asyncio.wait_for(anext(chunks, b""), timeout):
                    *lines, rest = (rest + chunk).split(b"\n")
                    _check_size(len(rest))
                    for line in filter(bytes.strip, lines):
                        yield line
                if rest.strip():
                    yield rest
            finally:
                await _stream(response).aclose()
        except _FAULTS as error:
            raise self._fault(error, timeout) from None

    async def close(self) -> None:
        if self._transport:
            await self._transport.aclose()

    def _open(self, request: httpx.Request) -> Awaitable[httpx.Response]:
        if self._transport is None:
            self._transport = _transport(self._address)
        return self._transport.handle_async_request(request)

    def _fault(self, error: Exception, timeout: float) -> CallError:
        host = self._address.netloc
        if isinstance(error, aiohttp.ConnectionTimeoutError):
            return Unreachable(f"Cannot connect to {host}: it does not answer.")
        if isinstance(error, TimeoutError):
            return TimedOut(f"No whole reply came from {host} within {timeout:g} s.")
        if isinstance(error, ssl.SSLCertVerificationError):
            return SetupError(
                f"The certificate of {host} is not trusted. If your network has its own "
                "certificate authority, name its file in SSL_CERT_FILE."
            )
        if isinstance(error, aiohttp.ClientHttpProxyError):
            kind = SetupError if error.status < 500 else Unreachable
            return kind(f"The proxy would not connect to {host} (HTTP {error.status}).")
        if isinstance(error, aiohttp.ClientConnectorError):
            return Unreachable(f"Cannot connect to {error.host}:{error.port}: {error.strerror}")
        # The library's own message may quote the request's headers.
        return Lost(f"The connection to {host} broke ({type(error).__name__}).")


def _transport(address: SplitResult) -> Transport:
    proxies = {} if proxy_bypass(address.netloc) else getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    if proxy and not proxy.startswith("http"):
        raise SetupError("The proxy named in the environment must be an http:// or https:// one.")
    try:
        return Transport(proxy)
    except (OSError, ValueError) as error:
        raise SetupError(f"Check SSL_CERT_FILE and the proxy's address: {error}") from None


def _stream(response: httpx.Response) -> httpx.AsyncByteStream:
    return cast("httpx.AsyncByteStream", response.stream)


async def _whole(response: httpx.Response) -> Response:
    body = bytearray()
    try:
        async for chunk in _stream(response):
            body += chunk
            _check_size(len(body))
    finally:
        await _stream(response).aclose()
    headers = {
        name.decode("latin-1").lower(): value.decode("latin-1")
        for name, value in response.headers.raw
    }
    return Response(response.status_code, headers, bytes(body))


def _check_size(size: int) -> None:
    if size > REPLY_BYTES:
        raise Oversized(f"The reply is over the limit of {REPLY_BYTES // 2**20} MB.")

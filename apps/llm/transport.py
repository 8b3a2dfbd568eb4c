"""The SDK's requests, carried by aiohttp, with streams that are read less often under load.

Most of a delta's cost is waking up to read it. So a busy process leaves deltas in the socket for a
moment, and reads several at once. The SDK's own aiohttp transport gives no way to do that.
"""

import asyncio
from collections.abc import AsyncIterator
from functools import cache, cached_property
from weakref import WeakSet

import aiohttp
import httpx2

from apps.proxies import proxy_url

QUIET_STREAMS = 50
"""With no more open than this, every delta is read as it comes."""
PAUSE_SECONDS_PER_STREAM = 0.01
"""Each further stream adds this to the pause between two reads, up to the longest."""
LONGEST_PAUSE_SECONDS = 0.1
_READS_WITHOUT_PAUSE = 4
"""The first words of a reply, and the whole of a short one, never wait."""


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self) -> None:
        self._open: WeakSet[_Body] = WeakSet()
        self._proxy_url = cache(proxy_url)

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """Made on first use, so that a client whose settings are refused leaves nothing open."""
        connector = aiohttp.TCPConnector(
            ssl=httpx2.create_ssl_context(), limit=0, keepalive_timeout=5
        )
        # Cookies, redirects and compression are left to httpx.
        return aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), auto_decompress=False
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, seconds = request.url, request.extensions["timeout"]
        try:
            # aiohttp itself puts no time limit on sending the body.
            async with asyncio.timeout(seconds["connect"] + seconds["read"]):
                response = await self._session.request(
                    request.method,
                    # httpx has put any login of the address in a header.
                    str(url.copy_with(userinfo=b"") if url.userinfo else url),
                    headers=request.headers.multi_items(),
                    data=await request.aread() or None,
                    allow_redirects=False,
                    proxy=self._proxy_url(url.scheme, url.host, url.port),
                    timeout=aiohttp.ClientTimeout(
                        connect=seconds["connect"], sock_read=seconds["read"]
                    ),
                )
        except TimeoutError as error:
            raise httpx2.TimeoutException(str(error)) from error
        body = _Body(response, self._open)
        return httpx2.Response(response.status, headers=response.raw_headers, stream=body)

    async def aclose(self) -> None:
        await self._session.close()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, all_open: WeakSet["_Body"]) -> None:
        self._response, self._all_open = response, all_open
        all_open.add(self)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        reads = 0
        try:
            while chunk := await self._response.content.readany():
                yield chunk
                reads += 1
                pause = (len(self._all_open) - QUIET_STREAMS) * PAUSE_SECONDS_PER_STREAM
                if pause > 0 and reads >= _READS_WITHOUT_PAUSE:
                    await self._pause(min(pause, LONGEST_PAUSE_SECONDS))
        except TimeoutError as error:
            raise httpx2.ReadTimeout(str(error)) from error

    async def _pause(self, seconds: float) -> None:
        # There is no connection once the whole body has arrived.
        if (connection := self._response.connection) and connection.transport:
            connection.transport.pause_reading()
            await asyncio.sleep(seconds)
            if connection.transport:
                connection.transport.resume_reading()

    async def aclose(self) -> None:
        """The connection is kept for the next request only if this body was read to its end."""
        self._all_open.discard(self)
        self._response.release()

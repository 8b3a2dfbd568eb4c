"""The web server, with embedded mode's runs on its event loop."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import h11
import uvicorn
from django.conf import settings
from django.utils.module_loading import import_string
from uvicorn.protocols.http.h11_impl import H11Protocol

from apps.workers import embedded, process

SILENCE_SECONDS = 60
_LAST_REQUESTS_SECONDS = 2


def run(host: str, port: int, on_listening: Callable[[], None]) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    server = web_server(import_string(settings.ASGI_APPLICATION))
    import_string(settings.AGENTCHAT_DISPATCH)  # or the first message would wait for it

    async def serve() -> None:
        runs = [] if settings.SCALED else [asyncio.create_task(embedded.serve())]
        pages = asyncio.create_task(server.serve([listen(host, port)]))
        asyncio.get_running_loop().call_soon(on_listening)  # by then, signals are listened for
        await process.until_told_to_end(pages, *runs)
        server.should_exit = True
        await asyncio.gather(pages, *map(process.end_runs, runs))

    process.run(serve, takes_runs=not settings.SCALED)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Whoever names every IPv6 address means the IPv4 ones too.
    both = host == "::" and socket.has_dualstack_ipv6()
    return socket.create_server((host, port), family=family, dualstack_ipv6=both)


def web_server(application: Any) -> uvicorn.Server:
    config = uvicorn.Config(
        application,
        http=_Connection,
        ws="websockets-sansio",
        ws_max_size=2**20,
        ws_per_message_deflate=False,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,  # the settings say which of a proxy's headers are believed
        server_header=False,
        timeout_keep_alive=SILENCE_SECONDS,
        timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS,
    )
    config.load()
    return _Server(config)


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        """`process` takes the signals, as the runs must begin to end at once."""
        return nullcontext()


class _Connection(H11Protocol):
    """Hangs up on a client that falls silent in mid-request, for which uvicorn would wait."""

    _timer: asyncio.TimerHandle

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._timer = self.loop.call_later(SILENCE_SECONDS, self._hang_up)

    def data_received(self, data: bytes) -> None:
        self._timer.cancel()
        super().data_received(data)
        is_still_http = self in self.connections
        if is_still_http and self.conn.their_state in (h11.IDLE, h11.SEND_BODY):
            self._timer = self.loop.call_later(SILENCE_SECONDS, self._hang_up)

    def connection_lost(self, error: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(error)

    def _hang_up(self) -> None:
        self.transport.close()

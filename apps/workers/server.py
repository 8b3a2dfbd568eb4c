"""Daphne, with embedded mode's runs on its event loop. Importing it installs Twisted's reactor."""

import asyncio
import json
from collections.abc import Callable

import uvloop
from django.conf import settings
from django.utils.module_loading import import_string
from twisted.web.http import HTTPChannel

from apps.workers import embedded, process


def run(host: str, port: int, on_listening: Callable[[], None]) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    # Daphne makes its event loop as it is imported.
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    from daphne.endpoints import build_endpoint_description_strings
    from daphne.server import Server, twisted_loop

    # Other threads keep asyncio's own loop. uvloop gives a child sockets in place of pipes, and
    # fails to start one while another loop is doing so.
    asyncio.set_event_loop_policy(None)
    (endpoint,) = build_endpoint_description_strings(host=host, port=port)
    application = import_string(settings.ASGI_APPLICATION)
    # Twisted's signal handlers would take SIGCHLD, by which uvloop learns that a command has ended.
    server = Server(application, [f"{endpoint}:backlog=1024"], signal_handlers=False)
    import_string(settings.AGENTCHAT_DISPATCH)  # or the first message would wait for it

    async def serve() -> None:
        if not server.listening_addresses:  # Daphne has logged why
            return
        server.http_factory.protocol = _BoundedChannel
        runs = [] if settings.SCALED else [asyncio.create_task(embedded.serve())]
        twisted_loop.call_soon(on_listening)  # by then, signals are listened for
        await process.until_told_to_end(*runs)
        server.stop()
        await asyncio.gather(*map(process.end_runs, runs))

    with process.running(twisted_loop, takes_runs=not settings.SCALED):
        serving = twisted_loop.create_task(serve())
        server.run()
        twisted_loop.run_until_complete(serving)


class _BoundedChannel(HTTPChannel):
    """Daphne keeps a whole body before Django sees any of it, so the ceiling has to be here."""

    _received = 0

    def allHeadersReceived(self) -> None:
        self._received = 0
        if (self.length or 0) > settings.MAX_REQUEST_BYTES:
            self._refuse()
        else:
            super().allHeadersReceived()  # type: ignore[no-untyped-call]

    def rawDataReceived(self, data: bytes) -> None:
        """A chunked body declares no length."""
        self._received += len(data)
        if self._received > settings.MAX_REQUEST_BYTES:
            self._refuse()
        else:
            super().rawDataReceived(data)

    def _refuse(self) -> None:
        limit = settings.AGENTCHAT_UPLOAD_MB
        body = json.dumps({"error": f"The request is too large. A file can have {limit} MB."})
        self.write(  # type: ignore[no-untyped-call]
            "HTTP/1.1 413 Content Too Large\r\nConnection: close\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        self.loseConnection()  # type: ignore[no-untyped-call]

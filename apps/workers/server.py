"""Daphne, with embedded mode's runs on its event loop. Importing it installs Twisted's reactor."""

import asyncio
import json
import sys
from collections.abc import Callable
from contextlib import suppress

from daphne.endpoints import build_endpoint_description_strings
from daphne.server import Server, twisted_loop
from django.conf import settings
from django.db import DatabaseError
from django.utils.module_loading import import_string
from twisted.web.http import HTTPChannel

from apps.agent.lifecycle import drain
from apps.connectors import background
from apps.workers import embedded, warming

_SHUTDOWN_SECONDS = 5
_THREAD_SWITCH_SECONDS = 0.001
"""While a thread draws a large page, each query of another waits this long. The default is 5 ms."""


def run(host: str, port: int, on_listening: Callable[[], None]) -> None:
    """Serve until Ctrl-C or SIGTERM."""

    def ready() -> None:
        server.http_factory.protocol = BoundedChannel
        on_listening()

    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    (endpoint,) = build_endpoint_description_strings(host=host, port=port)
    application = import_string(settings.ASGI_APPLICATION)
    server = Server(application, [f"{endpoint}:backlog=1024"], ready_callable=ready)
    if settings.SCALED:
        _serve_pages_only(server)
    else:
        _serve_with_runs(server)
    background.shut_down()


def _serve_pages_only(server: Server) -> None:
    from apps.workers.scaled import hints

    hints.start(twisted_loop)
    warming.for_serving()
    server.run()


def _serve_with_runs(server: Server) -> None:
    warming.for_runs()
    runs = twisted_loop.create_task(embedded.serve())
    server.run()
    with suppress(KeyboardInterrupt, DatabaseError):  # a second Ctrl-C won't wait
        twisted_loop.run_until_complete(drain(settings.AGENTCHAT_DRAIN_SECONDS))
    runs.cancel()
    twisted_loop.run_until_complete(asyncio.wait([runs], timeout=_SHUTDOWN_SECONDS))
    # A task that hasn't ended may still act, so its run is left to wait out the lease.
    if runs.done():
        twisted_loop.run_until_complete(embedded.hand_back())


class BoundedChannel(HTTPChannel):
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

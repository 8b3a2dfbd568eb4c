"""The providers' own event loop, so that nothing they send holds up a page or a run."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import Context
from typing import Any, TypeVar

from apps.connectors import pool

_SHUTDOWN_SECONDS = 8
T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_pending: set[Future[Any]] = set()


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Safe from any thread. Cancelling the future cancels the work."""
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="providers", daemon=True).start()
    # A fresh context: a request's own would tie a session to a thread that is about to end.
    future = Context().run(asyncio.run_coroutine_threadsafe, work, _loop)
    _pending.add(future)
    future.add_done_callback(_pending.discard)
    return future


def shut_down() -> None:
    """Drop the work in hand, close every session, and wait for their commands to end."""
    if _loop:
        for future in list(_pending):
            future.cancel()
        with suppress(TimeoutError):
            submit(pool.close()).result(_SHUTDOWN_SECONDS)

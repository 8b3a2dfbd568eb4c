"""A worker: runs on the main thread's event loop, and Celery beside it to say when one is due."""

import asyncio
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

from celery.worker import state
from django.conf import settings
from django.db import DatabaseError

from apps.agent.lifecycle import drain
from apps.connectors import background
from apps.workers import embedded, warming
from apps.workers.scaled import hints, slots, tasks

_SHUTDOWN_SECONDS = 5


def run(on_ready: Callable[[], None]) -> None:
    """Work until Ctrl-C or SIGTERM."""
    warming.for_runs()
    # Not asyncio.run, which would wait for whatever has ignored its cancellation.
    loop = asyncio.new_event_loop()
    loop.run_until_complete(_work(on_ready))
    background.shut_down()


async def _work(on_ready: Callable[[], None]) -> None:
    ending = asyncio.Event()
    _on_signal(ending.set)
    hints.start(asyncio.get_running_loop())
    runs = asyncio.create_task(slots.serve())
    runs.add_done_callback(lambda _: ending.set())
    threading.Thread(target=_consume, name="celery", daemon=True).start()
    on_ready()
    await ending.wait()

    state.should_stop = 0  # type: ignore[assignment]  # the exit code, as Celery's handlers set it
    draining = asyncio.create_task(drain(settings.AGENTCHAT_DRAIN_SECONDS))
    _on_signal(draining.cancel)  # a second Ctrl-C won't wait
    with suppress(asyncio.CancelledError, DatabaseError):
        await draining
    runs.cancel()
    await asyncio.wait([runs], timeout=_SHUTDOWN_SECONDS)
    # A task that hasn't ended may still act, so its run is left to wait out the lease.
    if runs.done():
        await embedded.hand_back()
        if not runs.cancelled():
            runs.result()
    await hints.flush()


def _on_signal(handler: Callable[[], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, handler)


def _consume() -> None:
    """Its task takes no time, so Celery needs no pool. Off the main thread it takes no signals."""
    tasks.app.WorkController(
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()

"""A worker: runs on the main thread's event loop, and Celery beside it to say when one is due."""

import asyncio
import threading
from collections.abc import Callable

import uvloop
from celery.worker import state

from apps.workers import process
from apps.workers.scaled import slots, tasks


def run(on_ready: Callable[[], None]) -> None:
    """Work until Ctrl-C or SIGTERM."""

    async def work() -> None:
        runs = asyncio.create_task(slots.serve())
        threading.Thread(target=_consume, name="celery", daemon=True).start()
        asyncio.get_running_loop().call_soon(on_ready)  # by then, signals are listened for
        await process.until_told_to_end(runs)
        # As Celery's signal handlers do. It has no public way to be stopped from another thread.
        state.should_stop = 0  # type: ignore[assignment]
        await process.end_runs(runs)

    # Not asyncio.run, which would wait for whatever has ignored its cancellation.
    with process.running(loop := uvloop.new_event_loop(), takes_runs=True):
        loop.run_until_complete(work())


def _consume() -> None:
    """Its task takes no time, so Celery needs no pool. Off the main thread it takes no signals."""
    tasks.app.WorkController(
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()

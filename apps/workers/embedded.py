"""Runs as asyncio tasks in the server's own process, so that it needs no other service."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any, TypeVar
from uuid import UUID

from django.db import DatabaseError

from apps.agent.database import db
from apps.agent.loop import advance
from apps.contexts import live
from apps.runs import leases
from apps.runs.models import Run
from apps.runs.services import calls
from apps.workers import mailing, preparing

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2
T = TypeVar("T")

_loop: asyncio.AbstractEventLoop | None = None
_tasks: set[asyncio.Task[None]] = set()


async def serve() -> None:
    """Take runs on this event loop until cancelled, those that a crash left behind included."""
    global _loop
    _loop = asyncio.get_running_loop()
    _tasks.add(set_ups := asyncio.create_task(preparing.serve()))
    set_ups.add_done_callback(_tasks.discard)
    try:
        while True:
            await _sweep()
            await asyncio.sleep(SWEEP_SECONDS)
    finally:
        _loop = None
        for task in _tasks:
            task.cancel()
        await asyncio.gather(*_tasks, return_exceptions=True)


async def hand_back() -> None:
    """Leave this process's runs for the next start to take up at once. `serve` must have ended."""
    try:
        for lease in await db(leases.held):
            await db(_hand_back, lease)
    except DatabaseError:
        logger.exception("the runs could not be handed back, so their leases will have to expire")


def _hand_back(lease: leases.Lease) -> None:
    with suppress(leases.LeaseLost):
        # The next holder looks for calls that were cut off only after a takeover.
        calls.recover(lease)
        lease.release()


def dispatch(run_id: int) -> None:
    """Get a run looked at: by its holder if it has one, else by a new task."""
    _spawn(live.send_nudge, run_id)
    _spawn(advance, run_id)


def notify(context_id: UUID) -> None:
    _spawn(live.send_changed, context_id)


def alert(user_id: int) -> None:
    _spawn(live.send_alert, user_id)
    if _loop:
        mailing.offer(user_id)


def prepare() -> None:
    _spawn(live.send_prepare, None)


async def _sweep() -> None:
    try:
        for run_id in await db(lambda: list(Run.objects.claimable().values_list("pk", flat=True))):
            _spawn(advance, run_id)
    except DatabaseError:
        logger.exception("the sweep for abandoned runs failed")


def _spawn(job: Callable[[T], Coroutine[Any, Any, None]], argument: T) -> None:
    """Safe from any thread. In a process that doesn't serve, the server's sweep finds the work."""

    def start() -> None:
        task = asyncio.create_task(job(argument))
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)

    if _loop:
        # A fresh context: the request's own would tie the task to a thread that is about to end.
        _loop.call_soon_threadsafe(start, context=Context())

"""Runs as asyncio tasks in the server's own process, so that it needs no other service."""

import asyncio
import logging
from contextlib import suppress

from django.db import DatabaseError

from apps import llm
from apps.agent import lifecycle
from apps.agent.database import db
from apps.agent.loop import advance
from apps.runs import leases
from apps.runs.models import Run
from apps.runs.services import calls
from apps.workers import hints, scheduling
from apps.workers.preparing import serving

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2

_tasks: set[asyncio.Task[None]] = set()


async def serve() -> None:
    """Take runs on this event loop until cancelled, those that a crash left behind included."""
    hints.loop = asyncio.get_running_loop()
    set_ups = asyncio.create_task(serving.serve())
    schedules = asyncio.create_task(scheduling.serve())
    try:
        while True:
            await _sweep()
            await asyncio.sleep(SWEEP_SECONDS)
    finally:
        hints.loop = None
        await lifecycle.cancel(set_ups, schedules, *_tasks)
        await llm.close_shared_clients()


async def hand_back() -> None:
    """Leave this process's runs for the next start to take up at once. `serve` must have ended."""
    try:
        for lease in await db(leases.held):
            with suppress(leases.LeaseLost):
                # The next holder looks for calls that were cut off only after a takeover.
                await db(calls.recover, lease)
                await db(lease.release)
    except DatabaseError:
        logger.exception("the runs could not be handed back, so their leases will have to expire")


def dispatch(run_id: int) -> None:
    """Get a run looked at: by its holder if it has one, else by a new task."""
    hints.nudge(run_id)
    hints.on_loop(_start, run_id)


def _start(run_id: int) -> None:
    _tasks.add(task := asyncio.create_task(advance(run_id)))
    task.add_done_callback(_tasks.discard)


async def _sweep() -> None:
    try:
        for run_id in await db(lambda: list(Run.objects.claimable().values_list("pk", flat=True))):
            _start(run_id)
    except DatabaseError:
        logger.exception("the sweep for abandoned runs failed")

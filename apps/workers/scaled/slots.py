"""Which runs a worker carries out, so that no user's runs can starve another's."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from django.conf import settings
from django.db import DatabaseError

from apps import llm
from apps.agent import lifecycle
from apps.agent.database import db
from apps.agent.loop import advance
from apps.runs.models import Run
from apps.workers import scheduling
from apps.workers.preparing import serving

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2


class Candidate(NamedTuple):
    run_id: int
    user_id: int
    stopped_at: int | None


_serving: tuple[asyncio.AbstractEventLoop, asyncio.Event] | None = None


def offer(run_id: int) -> None:
    """Have the waiting runs looked at now, and not at the next sweep. Safe from any thread."""
    logger.debug("run %s is offered", run_id)
    if current := _serving:
        loop, look = current
        loop.call_soon_threadsafe(look.set)


async def serve() -> None:
    """Take runs on this event loop until cancelled, those that a crash left behind included."""
    global _serving
    look = asyncio.Event()
    running: dict[asyncio.Task[None], Candidate] = {}

    def ended(run_id: int, task: asyncio.Task[None]) -> None:
        del running[task]
        if not task.cancelled() and (error := task.exception()):
            logger.error("run %s was dropped until its lease ends", run_id, exc_info=error)
        else:
            look.set()

    _serving = asyncio.get_running_loop(), look
    set_ups = asyncio.create_task(serving.serve())
    schedules = asyncio.create_task(scheduling.serve())
    try:
        while True:
            look.clear()
            waiting = await _waiting()
            for run in admitted(waiting, list(running.values()), settings.AGENTCHAT_WORKER_RUNS):
                running[task := asyncio.create_task(advance(run.run_id))] = run
                task.add_done_callback(partial(ended, run.run_id))
            with suppress(TimeoutError):
                async with asyncio.timeout(SWEEP_SECONDS):
                    await look.wait()
    finally:
        _serving = None
        await lifecycle.cancel(set_ups, schedules, *running)
        await llm.close_shared_clients()


def admitted(waiting: list[Candidate], running: list[Candidate], slots: int) -> Iterator[Candidate]:
    """Yield the runs to start: first those of the users with the fewest running, oldest first.

    A run can last hours, so order alone would not do. A user gets another slot only while holding
    fewer than are free, which leaves room for the next to come.
    """
    ours = {run.run_id for run in running}
    held = Counter(run.user_id for run in running)
    waiting = [run for run in waiting if run.run_id not in ours]
    # A stopped run has only to be closed.
    yield from (run for run in waiting if run.stopped_at)
    waiting = [run for run in waiting if not run.stopped_at]
    while waiting:
        run = min(waiting, key=lambda run: (held[run.user_id], run.run_id))
        if held[run.user_id] >= slots - held.total():
            return
        waiting.remove(run)
        held[run.user_id] += 1
        yield run


async def _waiting() -> list[Candidate]:
    rows = Run.objects.claimable().values_list("pk", "context__owner", "stop_revision")
    try:
        return await db(lambda: [Candidate(*row) for row in rows])
    except DatabaseError as error:
        logger.warning("the sweep for waiting runs failed: %s", error)
        return []

"""The loop that finds set-ups to run, conversations to supply, and environments to remove."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn
from uuid import UUID

from django.conf import settings

from apps.agent import lifecycle
from apps.agent.database import db
from apps.contexts import live
from apps.projects import environments, set_ups
from apps.projects.models import environments_folder
from apps.workers.preparing.building import build
from apps.workers.preparing.installing import install
from apps.workspaces.workspace import remove_tree

logger = logging.getLogger(__name__)

MAX_AT_ONCE = 4
"""Of set-ups in one process, and likewise of results that are being copied."""
SWEEP_SECONDS = 10
_PRUNE_SECONDS = 3600


async def serve() -> None:
    """Work on this event loop until cancelled. A hint makes it look at once; a sweep, anyway."""
    look_now, prune_now = asyncio.Event(), asyncio.Event()
    builds: dict[UUID, asyncio.Task[bool]] = {}
    installs: dict[UUID, asyncio.Task[bool]] = {}

    def wake() -> None:
        look_now.set()
        prune_now.set()

    async def start_work() -> None:
        queued, due = await db(lambda: (set_ups.waiting(), environments.due()))
        _start(build, queued, builds, wake)
        _start(install, due, installs, wake)

    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(_listen(wake))
            sweep_seconds = min(SWEEP_SECONDS, settings.AGENTCHAT_LEASE_SECONDS)
            group.create_task(_repeat(start_work, look_now, sweep_seconds))
            group.create_task(_repeat(_prune, prune_now, _PRUNE_SECONDS))
    finally:
        await lifecycle.cancel(*builds.values(), *installs.values())


async def _listen(wake: Callable[[], None]) -> NoReturn:
    next_hint = await lifecycle.listen(live.SET_UPS_GROUP)
    while True:
        await next_hint()
        wake()


async def _repeat(
    look: Callable[[], Awaitable[None]], hint: asyncio.Event, seconds: int
) -> NoReturn:
    while True:
        hint.clear()
        try:
            await look()
        except Exception:
            logger.exception("the sweep of set-ups failed")
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await hint.wait()


def _start(
    job: Callable[[UUID], Coroutine[Any, Any, bool]],
    ids: list[UUID],
    running: dict[UUID, asyncio.Task[bool]],
    wake: Callable[[], None],
) -> None:
    """Start jobs while there is room. Each returns whether the work was its to do."""

    def ended(id: UUID, task: asyncio.Task[bool]) -> None:
        del running[id]
        if task.cancelled():
            return
        if error := task.exception():
            logger.error("%s %s is left for the next sweep", job.__name__, id, exc_info=error)
        elif task.result():
            wake()

    for id in ids:
        if id not in running and len(running) < MAX_AT_ONCE:
            running[id] = asyncio.create_task(job(id))
            running[id].add_done_callback(partial(ended, id))


async def _prune() -> None:
    # Listed first: a folder is made only after its row, so none of these can be too new to know.
    if folders := await asyncio.to_thread(lambda: list(environments_folder().glob("*"))):
        needed = await db(set_ups.prune)
        for folder in folders:
            if folder.name not in needed:
                await asyncio.to_thread(remove_tree, folder)

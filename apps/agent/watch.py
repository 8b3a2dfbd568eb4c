"""Keeping the lease while the work goes on, and ending the work on Stop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NoReturn, TypeVar

from django.conf import settings

from apps.agent.database import db
from apps.agent.state import Agent
from apps.contexts import live

T = TypeVar("T")


@asynccontextmanager
async def nudges(run_id: int) -> AsyncIterator[Callable[[], Awaitable[object]]]:
    """Yield a function that waits for the next hint that a person has acted on the run."""
    layer, group = live.layer(), live.run_group(run_id)
    channel = await layer.new_channel()
    await layer.group_add(group, channel)
    try:
        yield partial(layer.receive, channel)
    finally:
        await layer.group_discard(group, channel)


async def watched(
    agent: Agent, work: asyncio.Task[T], next_nudge: Callable[[], Awaitable[object]]
) -> T:
    """Return the work's result. On Stop, or the loss of the lease, cancel it and raise that."""
    watch = asyncio.create_task(_watch(agent, next_nudge))
    try:
        await asyncio.wait([work, watch], return_when=asyncio.FIRST_COMPLETED)
        return work.result() if work.done() else watch.result()
    finally:
        work.cancel()
        watch.cancel()
        await asyncio.gather(work, watch, return_exceptions=True)


async def _watch(agent: Agent, next_nudge: Callable[[], Awaitable[object]]) -> NoReturn:
    """A nudge can be lost, so the run is also read each time that the lease is renewed."""
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(settings.AGENTCHAT_LEASE_SECONDS / 3):
                while True:
                    await next_nudge()
                    await _look(agent)
        await db(agent.lease.renew)
        await _look(agent)


async def _look(agent: Agent) -> None:
    await db(agent.lease.refresh)
    agent.lease.check_not_stopped()
    agent.nudged.set()

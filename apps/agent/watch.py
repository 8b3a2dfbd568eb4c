"""Keeping the lease while the work goes on, and ending the work on Stop."""

import asyncio
from contextlib import suppress
from typing import NoReturn, TypeVar

from django.conf import settings

from apps.agent.database import db
from apps.agent.state import Agent
from apps.contexts import live
from apps.runs.leases import Lease

T = TypeVar("T")


async def watched(agent: Agent, work: asyncio.Task[T]) -> T:
    """Return the work's result. On Stop, or the loss of the lease, cancel it and raise that."""
    watch = asyncio.create_task(_watch(agent.lease, agent.nudged))
    try:
        await asyncio.wait([work, watch], return_when=asyncio.FIRST_COMPLETED)
        return work.result() if work.done() else watch.result()
    finally:
        work.cancel()
        watch.cancel()
        await asyncio.gather(work, watch, return_exceptions=True)


async def _watch(lease: Lease, nudged: asyncio.Event) -> NoReturn:
    layer, group = live.layer(), live.run_group(lease.run_id)
    channel = await layer.new_channel()
    await layer.group_add(group, channel)
    term = settings.AGENTCHAT_LEASE_SECONDS / 3
    try:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(term):
                    while True:
                        await db(_listen, lease)
                        nudged.set()
                        await layer.receive(channel)
            await db(lease.renew)
    finally:
        await layer.group_discard(group, channel)


def _listen(lease: Lease) -> None:
    lease.refresh()
    lease.check_not_stopped()

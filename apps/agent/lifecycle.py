"""The life of a run's tasks: keeping the lease, ending on Stop, running jobs side by side, and
letting effects finish before the process exits.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from django.conf import settings

from apps.agent.agent import Agent
from apps.agent.database import db
from apps.contexts import live
from apps.runs import leases
from apps.runs.models import Ending, ToolCall

_POLL_SECONDS = 0.05
_draining = False
Jobs = dict[int, Callable[[], Coroutine[Any, Any, None]]]
NextHint = Callable[[], Awaitable[object]]


async def listen(group: str) -> NextHint:
    """Subscribe to a channel group until this task ends. Return a function to await a message."""
    channel = await (layer := live.layer()).new_channel()
    await layer.group_add(group, channel)
    return partial(layer.receive, channel)


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    """Cancel these, and wait for them to end, however they do."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def work_until_stopped(agent: Agent, next_nudge: NextHint) -> Ending:
    """Run the agent's loop. On Stop, or the loss of the lease, cancel it and raise that."""
    work = asyncio.ensure_future(agent.work(agent))
    watch = asyncio.create_task(_watch(agent, next_nudge))
    try:
        await asyncio.wait([work, watch], return_when=asyncio.FIRST_COMPLETED)
        return work.result() if work.done() else watch.result()
    finally:
        await cancel(work, watch)


async def _watch(agent: Agent, next_nudge: NextHint) -> NoReturn:
    """A nudge can be lost, so the run is also read each time that the lease is renewed."""
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(settings.AGENTCHAT_LEASE_SECONDS / 3):
                while True:
                    await next_nudge()
                    await _check_run(agent)
        await db(agent.lease.renew)
        await _check_run(agent)


async def _check_run(agent: Agent) -> None:
    await db(agent.lease.refresh)
    agent.lease.check_not_stopped()
    agent.nudged.set()


async def drain(seconds: float) -> None:
    """Stop starting new work, and wait at most this long for running effects to finish."""
    global _draining
    _draining = True
    deadline = time.monotonic() + seconds
    while await db(_has_effects_under_way):
        if time.monotonic() > deadline:
            return
        await asyncio.sleep(_POLL_SECONDS)


async def hold_if_draining() -> None:
    """During shutdown, wait here until cancelled. The next process resumes the run."""
    if _draining:
        await asyncio.Future()


def _has_effects_under_way() -> bool:
    calls = ToolCall.objects.filter(run__in=[lease.run_id for lease in leases.held()])
    return calls.filter(status=ToolCall.Status.STARTED, read_only=False).exists()


async def until_none_can_move(
    nudged: asyncio.Event, take_ready: Callable[[set[int]], Awaitable[Jobs]]
) -> None:
    """Ask for more jobs, given the ids of those that are busy, whenever one ends or on a nudge.

    A job that comes to wait for a person just ends, and is handed out again after the answer.
    The first failure cancels the other jobs, and is raised as itself.
    """
    busy: dict[int, asyncio.Task[None]] = {}
    try:
        async with asyncio.TaskGroup() as group:
            while True:
                nudged.clear()
                busy = {id: task for id, task in busy.items() if not task.done()}
                for id, job in (await take_ready(set(busy))).items():
                    busy[id] = group.create_task(job())
                    busy[id].add_done_callback(lambda _: nudged.set())
                if not busy:
                    return
                await nudged.wait()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None

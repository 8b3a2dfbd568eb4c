"""Running jobs side by side, each as soon as it can move."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

Jobs = dict[int, Callable[[], Coroutine[Any, Any, None]]]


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

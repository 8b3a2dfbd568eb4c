"""Sockets read and draw on threads of their own, so that a large page holds up no agent."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakValueDictionary

from django.db import connection

T = TypeVar("T")
THREADS = 3
_TURN_SECONDS = 0.25

_pool = ThreadPoolExecutor(THREADS, thread_name_prefix="drawing")
_loop_locks: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakValueDictionary()
_user_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


async def read(function: Callable[[], T]) -> T:
    """For a few quick queries."""
    return await asyncio.get_running_loop().run_in_executor(_pool, _with_connection, function)


async def draw(user_id: int, function: Callable[[], T]) -> T:
    """One user's tabs take turns, which leaves the other threads to everybody else."""
    async with _user_locks.setdefault(user_id, asyncio.Lock()):
        return await read(function)


async def in_turn(redraw: Callable[[], Coroutine[None, None, None]]) -> None:
    """Let pages redraw one at a time. After a quarter of a second, a slow one lets the next start.

    Each turn takes several passes of the event loop. So the busier the loop is with starting runs
    and streaming text, the smaller the share of the processor that redraws get.
    """
    turn = _loop_locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())
    async with asyncio.TaskGroup() as group, turn:  # the group waits for what outlasts its turn
        await asyncio.wait([group.create_task(redraw())], timeout=_TURN_SECONDS)


def _with_connection(function: Callable[[], T]) -> T:
    try:
        return function()
    finally:
        # PostgreSQL's goes back to its pool. SQLite's is slow to open, and holds no lock at rest.
        if connection.vendor != "sqlite":
            connection.close()

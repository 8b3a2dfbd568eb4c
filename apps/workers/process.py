"""The life of a `serve` or `worker` process: its event loop, its signals and its orderly end."""

import asyncio
import ctypes
import gc
import platform
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from django.conf import settings
from django.db import DatabaseError

from apps.agent.lifecycle import drain
from apps.connectors import background
from apps.narration import Filter
from apps.workers import embedded, hints

_SHUTDOWN_SECONDS = 5
_LAST_MOMENT_SECONDS = 0.1
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_M_ARENA_MAX = -8


@contextmanager
def running(loop: asyncio.AbstractEventLoop, *, takes_runs: bool) -> Iterator[None]:
    """Prepare the process for running this event loop, and clean up afterwards."""
    if takes_runs:
        # These take over a second, for which the first message would hold up the event loop.
        Filter()
        import_module("apps.llm.service")
    _tune_interpreter()
    hints.loop = loop
    yield
    # The last hints have yet to leave, and the requests that were cancelled to end.
    loop.run_until_complete(asyncio.sleep(_LAST_MOMENT_SECONDS))
    for number in _SIGNALS:
        loop.remove_signal_handler(number)
    background.shut_down()


async def until_told_to_end(*tasks: asyncio.Task[None]) -> None:
    """Wait for Ctrl-C or SIGTERM, or for one of the tasks to fail."""
    ending = asyncio.Event()
    _on_signal(ending.set)
    for task in tasks:
        task.add_done_callback(lambda _: ending.set())
    await ending.wait()


async def end_runs(runs: asyncio.Task[None]) -> None:
    """Let the effects that are under way finish, and leave the runs for another process."""
    draining = asyncio.create_task(drain(settings.AGENTCHAT_DRAIN_SECONDS))
    _on_signal(draining.cancel)  # a second Ctrl-C won't wait
    with suppress(asyncio.CancelledError, DatabaseError):
        await draining
    runs.cancel()
    await asyncio.wait([runs], timeout=_SHUTDOWN_SECONDS)
    # A task that hasn't ended may still act, so its run is left to wait out the lease.
    if runs.done():
        await embedded.hand_back()
        if not runs.cancelled():
            runs.result()


def _on_signal(handler: Callable[[], object]) -> None:
    for number in _SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, handler)


def _tune_interpreter() -> None:
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_ARENA_MAX, 1)  # a heap for each thread would keep what the thread has freed
        libc.malloc_trim(0)  # compiling the filter's rules leaves 20 MiB of freed memory behind
    gc.freeze()  # what is loaded by now lives for good, so no collection need walk it
    gc.set_threshold(20_000)  # building one query makes hundreds of short-lived objects
    # By default a busy thread can keep the event loop waiting 5 ms at each system call.
    sys.setswitchinterval(0.001)

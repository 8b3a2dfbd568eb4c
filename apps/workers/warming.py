"""Doing at start what would otherwise hold up the event loop at the first message."""

import ctypes
import gc
import platform
import sys
from importlib import import_module

from apps.narration import Filter

_M_ARENA_MAX = -8


def for_runs() -> None:
    import_module("apps.llm.service")
    Filter()
    for_serving()


def for_serving() -> None:
    if platform.libc_ver()[0] == "glibc":
        # Each request has a thread, and each thread's heap would keep what the request has freed.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    gc.freeze()  # what is loaded by now lives for good, so no collection need walk it
    gc.set_threshold(20_000)  # building one query makes hundreds of short-lived objects
    # By default the database's thread can keep the event loop waiting 5 ms at each system call.
    sys.setswitchinterval(0.001)

"""Hints that rows have changed. They are safe from any thread, and return at once.

A process that doesn't serve, such as a one-off command, drops them. A sweep or a page mends that.
"""

import asyncio
from collections.abc import Callable
from contextvars import Context
from typing import cast
from uuid import UUID

from apps.contexts import live
from apps.workers import mailing
from apps.workers.layer import Layer

loop: asyncio.AbstractEventLoop | None = None
"""The event loop of the process, while it serves."""


def notify(context_id: UUID) -> None:
    """Tell the conversation's sockets that there are rows past their cursors."""
    on_loop(_remind, live.context_group(context_id))


def alert(user_id: int) -> None:
    """Tell all of a user's sockets to check their login and to count the inbox, and mail them."""
    on_loop(_remind, live.user_group(user_id))
    if loop:
        mailing.offer(user_id)


def nudge(run_id: int) -> None:
    """Tell whoever holds the run's lease to read its row."""
    on_loop(_remind, live.run_group(run_id))


def prepare() -> None:
    """Tell the workers that a set-up, or a conversation that waits for one, has changed."""
    on_loop(_remind, live.SET_UPS_GROUP)


def on_loop(function: Callable[..., object], argument: object) -> None:
    if serving := loop:
        # A fresh context, or a task that this starts would inherit the request's variables.
        serving.call_soon_threadsafe(function, argument, context=Context())


def _remind(group: str) -> None:
    cast(Layer, live.layer()).publish(group, live.reminder(group))

"""Letting effects finish before the process ends, so that none has an unknown outcome."""

import asyncio
import time

from apps.agent.database import db
from apps.runs import leases
from apps.runs.models import ToolCall

_POLL_SECONDS = 0.05
_draining = False


async def drain(seconds: float) -> None:
    """Begin nothing more, for good, and wait at most this long for the effects under way."""
    global _draining
    _draining = True
    deadline = time.monotonic() + seconds
    while await db(_has_effects_under_way):
        if time.monotonic() > deadline:
            return
        await asyncio.sleep(_POLL_SECONDS)


async def hold() -> None:
    """Once the process drains, wait here to be cancelled. The next holder goes on from the rows."""
    if _draining:
        await asyncio.Future()


def _has_effects_under_way() -> bool:
    calls = ToolCall.objects.filter(run__in=[lease.run_id for lease in leases.held()])
    return calls.filter(status=ToolCall.Status.STARTED, read_only=False).exists()

"""Drawing rows shares a thread with the agents, and gives way to them."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from apps.agent.database import lull

GIVE_WAY_SECONDS = 0.25
# However many pages wait, busy agents get the thread for this long between two of them.
_BETWEEN_SECONDS = 0.05

_queue = asyncio.Lock()


@asynccontextmanager
async def turn() -> AsyncIterator[None]:
    deadline = time.monotonic() + GIVE_WAY_SECONDS
    async with _queue:
        await lull(max(deadline - time.monotonic(), _BETWEEN_SECONDS))
        yield

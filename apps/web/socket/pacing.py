"""Drawing rows shares a thread with the agents, and gives way to them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from apps.agent.database import lull

GIVE_WAY_SECONDS = 0.25

_queue = asyncio.Lock()


@asynccontextmanager
async def turn() -> AsyncIterator[None]:
    """Pages wait for a lull together, and then draw one by one, with the agents in between."""
    await lull(GIVE_WAY_SECONDS)
    async with _queue:
        yield

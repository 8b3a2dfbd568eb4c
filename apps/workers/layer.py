"""The channel layer of one process. It is used from the event loop only.

Channels' own in-memory layer scans every channel on each send, and copies each message.
"""

import asyncio
import uuid
from typing import Any

from channels.layers import BaseChannelLayer

from apps.contexts import live

Message = dict[str, Any]
CAPACITY = 1000


class Layer(BaseChannelLayer):
    """Sending never waits. The members of a group share a message, so none may change it."""

    extensions = ["groups"]

    def __init__(self) -> None:
        super().__init__()
        self._queues: dict[str, asyncio.Queue[Message]] = {}
        self._joined: dict[str, set[str]] = {}
        """The groups of each channel."""
        self._members: dict[str, set[str]] = {}
        """The channels of each group."""

    async def new_channel(self) -> str:
        """Return a channel that lasts as long as the calling task, however that ends."""
        channel, owner = uuid.uuid4().hex, asyncio.current_task()
        assert owner
        self._queues[channel], self._joined[channel] = asyncio.Queue(), set()
        owner.add_done_callback(lambda _: self._close(channel))
        return channel

    async def receive(self, channel: str) -> Message:
        return await self._queues[channel].get()

    async def group_add(self, group: str, channel: str) -> None:
        self._joined[channel].add(group)
        self._members.setdefault(group, set()).add(channel)

    async def group_discard(self, group: str, channel: str) -> None:
        if group in self._joined.get(channel, ()):
            self._leave(group, channel)

    async def group_send(self, group: str, message: Message) -> None:
        self.publish(group, message)

    def publish(self, group: str, message: Message) -> None:
        """Do what `group_send` does, for a caller that is no coroutine."""
        self._deliver(group, message)

    def _deliver(self, group: str, message: Message) -> None:
        for channel in self._members.get(group, ()):
            if (queue := self._queues[channel]).qsize() < CAPACITY:
                queue.put_nowait(message)
                continue
            # The reader is too far behind, so it is told to catch up from the database instead.
            while not queue.empty():
                queue.get_nowait()
            for joined in self._joined[channel]:
                queue.put_nowait(live.reminder(joined))

    def _leave(self, group: str, channel: str) -> None:
        self._joined[channel].remove(group)
        self._members[group].remove(channel)
        if not self._members[group]:
            del self._members[group]

    def _close(self, channel: str) -> None:
        for group in list(self._joined[channel]):
            self._leave(group, channel)
        del self._queues[channel], self._joined[channel]

"""The Redis pub/sub layer, changed so that no caller ever waits for Redis or hears of its faults.

Groups span processes; a channel is reached only from its own. Whoever may have missed a message
is sent a reminder, on which a socket catches up and a run looks at its row.
"""

import asyncio
import logging
import time
import uuid
from typing import Any, NoReturn

from channels_redis.pubsub import RedisPubSubChannelLayer, RedisPubSubLoopLayer
from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.client import PubSub

from apps.contexts import live

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
RETRY_SECONDS = 1
ABANDONED_SECONDS = 300
CAPACITY = 1000
_ALWAYS_SUBSCRIBED = "agentchat"


class Layer(RedisPubSubChannelLayer):  # type: ignore[misc]
    def _get_layer(self) -> "_LoopLayer":
        if (loop := asyncio.get_running_loop()) not in self._layers:
            self._layers[loop] = _LoopLayer(**self._kwargs, channel_layer=self)
        layer: _LoopLayer = self._layers[loop]
        return layer


class _LoopLayer(RedisPubSubLoopLayer):  # type: ignore[misc]
    def __init__(self, url: str, channel_layer: Layer) -> None:
        super().__init__([url], channel_layer=channel_layer)
        self._shards = [_Link(url, self)]
        self._unread_since: dict[str, float] = {}
        self._next_tidy = 0.0

    async def new_channel(self, prefix: str = "specific.") -> str:
        await self._forget_abandoned()
        channel = f"{prefix}{uuid.uuid4().hex}"
        self.channels[channel] = asyncio.Queue()
        self._unread_since[channel] = time.monotonic()
        return channel

    async def send(self, channel: str, message: dict[str, Any]) -> None:
        self._put(channel, self.channel_layer.serialize(message))

    async def receive(self, channel: str) -> Any:
        """The stock method deletes the channel when it is cancelled, even by a timeout."""
        self._unread_since.pop(channel, None)
        try:
            data = await self.channels.setdefault(channel, asyncio.Queue()).get()
        finally:
            self._unread_since[channel] = time.monotonic()
        return self.channel_layer.deserialize(data)

    def deliver(self, group: str, data: bytes) -> None:
        for channel in self.groups.get(group, ()):
            self._put(channel, data)

    def reminder(self, group: str = "") -> bytes:
        data: bytes = self.channel_layer.serialize(live.reminder(group))
        return data

    def remind(self, group: str) -> None:
        self.deliver(group, self.reminder(group))

    def _put(self, channel: str, data: bytes) -> None:
        if queue := self.channels.get(channel):
            if queue.qsize() >= CAPACITY:
                queue.get_nowait()
                data = self.reminder()
            queue.put_nowait(data)

    async def _forget_abandoned(self) -> None:
        """Nobody closes a channel, and a consumer that fails doesn't leave its groups."""
        if (now := time.monotonic()) < self._next_tidy:
            return
        self._next_tidy = now + ABANDONED_SECONDS
        gone = {c for c, since in self._unread_since.items() if now - since > ABANDONED_SECONDS}
        for channel in gone:
            del self.channels[channel], self._unread_since[channel]
        for group, members in list(self.groups.items()):
            members -= gone
            if not members:
                del self.groups[group]
                await self._shards[0].unsubscribe(group)


class _Link:
    """Notes what the layer asks for, which a task of its own passes on whenever Redis is up."""

    def __init__(self, url: str, layer: _LoopLayer) -> None:
        self._url, self._layer = url, layer
        self._outbox: list[tuple[str, bytes]] = []
        self._missed: set[str] = set()
        self._work = asyncio.Event()
        self._down = self._regrouped = False
        self._task = asyncio.create_task(self._stay_connected())

    async def publish(self, group: str, data: bytes) -> None:
        if self._down or len(self._outbox) >= CAPACITY:
            self._missed.add(group)
        else:
            self._outbox.append((group, data))
        self._work.set()

    async def subscribe(self, group: str) -> None:
        self._regrouped = True
        self._work.set()

    unsubscribe = subscribe

    async def flush(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _stay_connected(self) -> NoReturn:
        while True:
            try:
                await self._connect()
            except* (RedisError, OSError) as errors:
                if not self._down:
                    logger.warning("Redis is out of reach: %r", errors.exceptions[0])
                self._down = True
            # Meanwhile everyone reads the database, so pages still move and Stop still works.
            for group in self._layer.groups:
                self._layer.remind(group)
            await asyncio.sleep(RETRY_SECONDS)

    async def _connect(self) -> None:
        client = Redis.from_url(
            self._url,
            protocol=2,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
        )
        async with client, client.pubsub() as pubsub, asyncio.TaskGroup() as tasks:
            await pubsub.subscribe(_ALWAYS_SUBSCRIBED)
            await client.ping()
            if self._down:
                logger.info("Redis is back")
            self._down = False
            tasks.create_task(self._read(pubsub))
            tasks.create_task(self._write(client, pubsub))

    async def _read(self, pubsub: PubSub) -> NoReturn:
        pinged = False
        while True:
            if not (message := await pubsub.get_message(timeout=TIMEOUT_SECONDS)):
                if pinged:
                    raise TimeoutError("no answer to a ping")
                await pubsub.ping()
            elif message["type"] == "message":
                self._layer.deliver(message["channel"].decode(), message["data"])
            elif message["type"] == "subscribe":
                # Whatever was published before this moment has passed the group by.
                self._layer.remind(message["channel"].decode())
            pinged = not message

    async def _write(self, client: Redis, pubsub: PubSub) -> NoReturn:
        subscribed: set[str] = set()
        self._regrouped = True
        while True:
            self._work.clear()
            if self._regrouped:
                self._regrouped, wanted = False, set(self._layer.groups)
                if wanted - subscribed:
                    await pubsub.subscribe(*(wanted - subscribed))
                if subscribed - wanted:
                    await pubsub.unsubscribe(*(subscribed - wanted))
                subscribed = wanted
            await self._publish_all(client)
            await self._work.wait()

    async def _publish_all(self, client: Redis) -> None:
        batch = [*self._outbox, *((group, self._layer.reminder(group)) for group in self._missed)]
        self._outbox, self._missed = [], set()
        pipeline = client.pipeline(transaction=False)
        for group, data in batch:
            pipeline.publish(group, data)
        try:
            await pipeline.execute()
        except BaseException:
            self._missed.update(group for group, _ in batch)
            raise

"""The channel layer whose groups span processes, by Redis's pub/sub.

No caller ever waits for Redis or hears of its faults: one task talks to it. Whoever may have missed
a message is sent a reminder, on which a socket catches up and a run reads its row.
"""

import asyncio
import json
import logging
from typing import NoReturn

from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.client import PubSub

from apps.contexts import live
from apps.workers import layer
from apps.workers.layer import CAPACITY, Message

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
RETRY_SECONDS = 1
_PREFIX = "agentchat."


class Layer(layer.Layer):
    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url
        self._outbox: list[tuple[str, Message]] = []
        self._missed: set[str] = set()
        """The groups to which something could not be sent."""
        self._work = asyncio.Event()
        self._is_down = self._groups_changed = False
        self._task: asyncio.Task[NoReturn] | None = None

    def publish(self, group: str, message: Message) -> None:
        if self._is_down or len(self._outbox) >= CAPACITY:
            self._missed.add(group)
        else:
            self._outbox.append((group, message))
        self._wake()

    async def group_add(self, group: str, channel: str) -> None:
        await super().group_add(group, channel)
        self._groups_changed = True
        self._wake()

    def _leave(self, group: str, channel: str) -> None:
        super()._leave(group, channel)
        self._groups_changed = True
        self._wake()

    def _wake(self) -> None:
        self._task = self._task or asyncio.create_task(self._stay_connected())
        self._work.set()

    async def _stay_connected(self) -> NoReturn:
        while True:
            try:
                await self._connect()
            except* (RedisError, OSError) as errors:
                if not self._is_down:
                    logger.warning("Redis is out of reach: %r", errors.exceptions[0])
                self._is_down = True
            # Meanwhile everyone reads the database, so pages still move and Stop still works.
            for group in self._members:
                self._deliver(group, live.reminder(group))
            await asyncio.sleep(RETRY_SECONDS)

    async def _connect(self) -> None:
        client = Redis.from_url(
            self._url,
            protocol=2,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
        )
        async with client, client.pubsub() as pubsub, asyncio.TaskGroup() as tasks:
            await pubsub.subscribe(_PREFIX)  # it can't be read until it has a subscription
            await client.ping()
            if self._is_down:
                logger.info("Redis is back")
            self._is_down = False
            tasks.create_task(self._read(pubsub))
            tasks.create_task(self._write(client, pubsub))

    async def _read(self, pubsub: PubSub) -> NoReturn:
        pinged = False
        while True:
            if not (message := await pubsub.get_message(timeout=TIMEOUT_SECONDS)):
                if pinged:
                    raise TimeoutError("no answer to a ping")
                await pubsub.ping()
            elif (kind := message["type"]) in ("message", "subscribe"):
                group = message["channel"].decode().removeprefix(_PREFIX)
                # What was published before a subscription began has passed the group by.
                is_new = kind == "subscribe"
                self._deliver(
                    group, live.reminder(group) if is_new else json.loads(message["data"])
                )
            pinged = not message

    async def _write(self, client: Redis, pubsub: PubSub) -> NoReturn:
        subscribed: set[str] = set()
        self._groups_changed = True
        while True:
            self._work.clear()
            if self._groups_changed:
                self._groups_changed, wanted = False, {_PREFIX + name for name in self._members}
                if wanted - subscribed:
                    await pubsub.subscribe(*(wanted - subscribed))
                if subscribed - wanted:
                    await pubsub.unsubscribe(*(subscribed - wanted))
                subscribed = wanted
            await self._empty_outbox(client)
            await self._work.wait()

    async def _empty_outbox(self, client: Redis) -> None:
        batch = [*self._outbox, *((group, live.reminder(group)) for group in self._missed)]
        self._outbox, self._missed = [], set()
        pipeline = client.pipeline(transaction=False)
        for group, message in batch:
            pipeline.publish(_PREFIX + group, json.dumps(message))
        try:
            await pipeline.execute()
        except BaseException:
            self._missed.update(group for group, _ in batch)
            raise

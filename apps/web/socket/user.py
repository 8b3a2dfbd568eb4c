"""The socket that every page has: it lasts as long as its login, and carries the inbox's count."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from autobahn.exception import Disconnected
from django.core.exceptions import ObjectDoesNotExist
from django.db import Error as DatabaseError
from django.template.loader import render_to_string

from apps.accounts.models import User
from apps.contexts import live
from apps.errors import Missing
from apps.web.socket import threads
from apps.web.socket.login import LoggedOut, Login

# static/js/connection.js is the other end of these.
LOGGED_OUT, GONE, TRY_AGAIN = 4401, 4404, 1000
PONG = "pong"
MORE, LAST = "+", "="
"""One of these begins each part of a long update. A whole one begins with a tag or a space."""
PART_CHARACTERS = 100_000
"""Far below Daphne's 1 MiB a message. On a slow line, each part shows that the socket lives."""


class UserSocket:
    """By itself, it serves a page that shows no conversation or is out of sight.

    It is no Channels consumer, because those start a task for every message.
    """

    def __init__(self, cookie_header: str, send: Callable[[Any], Awaitable[None]]) -> None:
        self._login, self._send_event = Login(cookie_header), send
        self._has_ended = False

    async def serve(self, receive: Callable[[], Awaitable[Any]]) -> None:
        try:
            groups = await threads.read(self._admit)
        except (LoggedOut, Missing, DatabaseError):
            await self._emit("close", code=TRY_AGAIN)
            return
        # Join before reading any rows, so that whatever happens later is announced on the channel.
        channel = await live.layer().new_channel()
        for group in groups:
            await live.layer().group_add(group, channel)
        await self._emit("accept")
        async with asyncio.TaskGroup() as tasks:
            worker = tasks.create_task(self._follow(channel))
            # A page sends only pings. They are answered at once, even during a slow update.
            while (await receive())["type"] == "websocket.receive":
                await self._emit("send", text=PONG)
            worker.cancel()

    def _admit(self) -> list[str]:
        """Check who is asking, and return the groups whose messages the socket gets."""
        self._user_id = self._user().pk
        return [live.user_group(self._user_id)]

    async def _follow(self, channel: str) -> None:
        while not self._has_ended:
            async with self._closing_on_error():
                html = await threads.draw(self._user_id, lambda: draw_count(self._user()))
                await self._send(html)
            await live.layer().receive(channel)

    def _user(self) -> User:
        user = self._login.user()
        self._checked_at = time.monotonic()
        return user

    @asynccontextmanager
    async def _closing_on_error(self) -> AsyncIterator[None]:
        try:
            yield
        except LoggedOut:
            await self._emit("close", code=LOGGED_OUT)
        except (Missing, ObjectDoesNotExist):
            await self._emit("close", code=GONE)
        except DatabaseError:
            await self._emit("close", code=TRY_AGAIN)

    async def _send(self, html: str) -> None:
        """Two tasks must not call this at once, or the parts of their updates would mix."""
        if len(html) > PART_CHARACTERS:
            for start in range(0, len(html), PART_CHARACTERS):
                end = start + PART_CHARACTERS
                await self._emit("send", text=(MORE if end < len(html) else LAST) + html[start:end])
        elif html:
            await self._emit("send", text=html)

    async def _emit(self, kind: str, **fields: object) -> None:
        try:
            if not self._has_ended:
                self._has_ended = kind == "close"
                await self._send_event({"type": f"websocket.{kind}", **fields})
        except Disconnected:  # the page has gone, and Daphne has yet to say so
            self._has_ended = True


def draw_count(user: User) -> str:
    return render_to_string("inbox/update.html", {"user": user})

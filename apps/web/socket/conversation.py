"""A conversation's socket. It sends the rows that have changed, and the reply as it is written.

A connect, a reconnect, a second tab and a lost frame all take one path: `_catch_up`.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any
from uuid import UUID

from apps.contexts import access, live
from apps.web.chat import updates
from apps.web.chat.updates import Update
from apps.web.socket import threads
from apps.web.socket.draft import CLEAR, DraftView
from apps.web.socket.user import UserSocket, draw_count

GATHER_SECONDS = 0.02
"""Commits come in bursts, as when a run starts. A redraw waits this long, to show them as one."""
REST_SECONDS = 0.08
TRUST_SECONDS = 10
"""A socket that has been quiet for longer shows no text before its login is checked again."""


class ConversationSocket(UserSocket):
    def __init__(
        self, cookies: str, send: Callable[[Any], Awaitable[None]], context_id: UUID, cursor: int
    ) -> None:
        super().__init__(cookies, send)
        self._context_id, self._cursor = context_id, cursor
        self._parts: dict[str, str] = {}
        self._draft = DraftView(draft_id=-1)  # no draft has this id, so the page's own is replaced
        self._rows_are_stale, self._count_is_stale = False, True
        self._has_news = asyncio.Event()
        # Text waits only for `_sending`, which guards the draft too, and so not for a slow redraw.
        self._drawing, self._sending = asyncio.Lock(), asyncio.Lock()

    def _admit(self) -> list[str]:
        self._user_id = access.context(self._user(), self._context_id).owner_id
        return [live.context_group(self._context_id), live.user_group(self._user_id)]

    async def _follow(self, channel: str) -> None:
        await self._catch_up(force=True)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_redrawing())
            await self._listen(channel)

    async def _listen(self, channel: str) -> None:
        receive = live.layer().receive
        while not self._has_ended:
            message: Any = await receive(channel)
            if time.monotonic() - self._checked_at > TRUST_SECONDS:
                await self._check_login()
            if message["type"] == "frame":
                await self._show(message)
            else:
                self._rows_are_stale = True
                self._count_is_stale |= message["type"] == "alerted"
                self._has_news.set()

    async def _keep_redrawing(self) -> None:
        while not self._has_ended:
            await self._has_news.wait()
            self._has_news.clear()
            if self._rows_are_stale:
                await asyncio.sleep(GATHER_SECONDS)
                await threads.in_turn(self._catch_up)
                await asyncio.sleep(REST_SECONDS)
            else:
                await self._check_login()

    async def _check_login(self) -> None:
        async with self._closing_on_error():
            await threads.read(self._user)

    async def _show(self, frame: live.Frame) -> None:
        if frame["draft"] > max(self._cursor, self._draft.id or 0):
            await self._begin_draft(frame["draft"])
        elif frame["saved"] and frame["draft"] == self._draft.id:
            if self._draft.follows(frame):
                # A long reply changes no row, so no redraw would check the login meanwhile.
                self._has_news.set()
            else:
                await self._catch_up(force=True)  # the saved draft has all that is missing
        async with self._sending:
            if self._draft.follows(frame):
                await self._send(await self._add(frame["offset"], frame["text"], frame["saved"]))

    async def _begin_draft(self, draft_id: int) -> None:
        async with self._sending:
            if not self._draft.length and self._draft.id != draft_id:
                self._draft = DraftView(draft_id, self._context_id)
        if self._draft.id != draft_id:
            await self._catch_up(force=True)  # the last reply must first move into the thread

    async def _add(self, offset: int, text: str, flush: bool) -> str:
        add = partial(self._draft.add, offset, text, flush=flush)
        return add() if self._draft.is_quick(text, flush=flush) else await asyncio.to_thread(add)

    async def _catch_up(self, *, force: bool = False) -> None:
        async with self._drawing, self._closing_on_error():
            recount = self._count_is_stale
            self._rows_are_stale = self._count_is_stale = False
            html, update = await threads.draw(self._user_id, partial(self._draw, force, recount))
            async with self._sending:
                if update:
                    self._cursor = update.context.revision
                    html += await self._draw_draft(update)
                await self._send(html)

    def _draw(self, force: bool, recount: bool) -> tuple[str, Update | None]:
        user = self._user()
        count = draw_count(user) if recount else ""
        drawn = updates.since(self._cursor, user, self._context_id, self._parts, force=force)
        return (count + drawn[1], drawn[0]) if drawn else (count, None)

    async def _draw_draft(self, update: Update) -> str:
        if (self._draft.id or 0) > self._cursor and update.draft_id != self._draft.id:
            return ""  # the frames are ahead of these rows
        if is_new := update.draft_id != self._draft.id:
            self._draft = DraftView(update.draft_id, self._context_id)
        return (CLEAR if is_new else "") + await self._add(0, update.draft_text, flush=True)

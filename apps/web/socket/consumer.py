"""A connect, a reconnect, a second tab and a lost frame all take one path: `catch_up`."""

import asyncio
import time
from functools import partial
from urllib.parse import parse_qs

from django.db import Error as DatabaseError

from apps.contexts import access, live
from apps.contexts.models import Context
from apps.errors import Missing
from apps.web.chat import updates
from apps.web.chat.updates import Changes
from apps.web.socket import login, threads
from apps.web.socket.base import UserConsumer
from apps.web.socket.draft import CLEAR, DraftView

REST_SECONDS = 0.1
TRUST_SECONDS = 10
"""A socket that has been quiet for longer shows no text before its login is checked again."""


class ContextConsumer(UserConsumer):
    stale = False
    count_is_stale = True
    follower: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.context_id = self.scope["url_route"]["kwargs"]["context_id"]
        cursor = parse_qs(self.scope["query_string"].decode("latin-1")).get("cursor", [""])[0]
        self.cursor = updates.cursor_from(cursor)
        self.draft = DraftView(draft_id=-1)  # no draft has this id, so the page's own is replaced
        self.drawing, self.drafting = asyncio.Lock(), asyncio.Lock()
        try:
            context = await threads.read(self._context)
        except (login.LoggedOut, Missing, DatabaseError):
            await self.close()
            return
        self.user_id = context.owner_id
        await self._join(live.context_group(context.pk), live.user_group(context.owner_id))
        await self.catch_up(force=True)

    async def disconnect(self, code: int) -> None:
        if self.follower:
            self.follower.cancel()

    async def changed(self, _: object) -> None:
        await self._check_login_if_due()
        self.stale = True
        if not self.follower or self.follower.done():
            self.follower = asyncio.create_task(self._follow())

    async def alerted(self, event: object) -> None:
        self.count_is_stale = True
        await self.changed(event)

    async def _follow(self) -> None:
        """Draw a burst of changes as one, beside the text, which never waits for it."""
        while self.stale and not self.ended:
            async with threads.after_the_agents():
                self.stale = False
                await self.catch_up()
            await asyncio.sleep(REST_SECONDS)

    async def frame(self, frame: live.Frame) -> None:
        if frame["draft"] > max(self.cursor, self.draft.id or 0):
            await self._begin_draft(frame["draft"])
        elif frame["saved"] and frame["draft"] == self.draft.id:
            if self.draft.follows(frame):
                # A long reply changes no row, so nothing else would check the login meanwhile.
                await self.changed(frame)
            else:
                await self.catch_up(force=True)  # the saved draft has all that is missing
        async with self.drafting:
            if self.draft.follows(frame):
                await self._send(await self._add(frame["offset"], frame["text"], frame["saved"]))

    async def _begin_draft(self, draft_id: int) -> None:
        async with self.drafting:
            if is_clear := not self.draft.length and self.draft.id != draft_id:
                self.draft = DraftView(draft_id)
        if is_clear:
            await self._check_login_if_due()
        elif self.draft.id != draft_id:
            await self.catch_up(force=True)  # the last reply must first move into the thread

    async def _add(self, offset: int, text: str, flush: bool) -> str:
        add = partial(self.draft.add, offset, text, flush=flush)
        return add() if self.draft.is_quick(text) else await asyncio.to_thread(add)

    async def catch_up(self, *, force: bool = False) -> None:
        async with self.drawing, self._while_allowed():
            html, changes = await threads.draw(self.user_id, partial(self._draw, force))
            async with self.drafting:
                if changes:
                    self.cursor = changes.context.revision
                    html += await self._draft_of(changes)
                await self._send(html)

    def _draw(self, force: bool) -> tuple[str, Changes | None]:
        recount, self.count_is_stale = self.count_is_stale, False
        count = self._draw_count() if recount else ""
        drawn = updates.since(self.cursor, self._user(), self.context_id, force=force)
        self.checked_at = time.monotonic()
        return (count + drawn[1], drawn[0]) if drawn else (count, None)

    async def _draft_of(self, changes: Changes) -> str:
        if (self.draft.id or 0) > self.cursor and changes.draft_id != self.draft.id:
            return ""  # the frames are ahead of these rows
        if is_new := changes.draft_id != self.draft.id:
            self.draft = DraftView(changes.draft_id)
        return (CLEAR if is_new else "") + await self._add(0, changes.draft_text, flush=True)

    def _context(self) -> Context:
        context = access.context(self._user(), self.context_id)
        self.checked_at = time.monotonic()
        return context

    async def _check_login_if_due(self) -> None:
        if time.monotonic() - self.checked_at > TRUST_SECONDS:
            async with self._while_allowed():
                await threads.read(self._context)

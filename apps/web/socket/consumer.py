"""A connect, a reconnect, a second tab and a lost frame all take one path: `catch_up`."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import parse_qs

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django.db import DatabaseError
from django.template.loader import render_to_string
from django.utils import timezone

from apps.agent.database import db
from apps.contexts import access, live
from apps.contexts.models import Context
from apps.errors import Missing
from apps.web.changes import Changes
from apps.web.socket import login, pacing
from apps.web.socket.draft import CLEAR, DraftView

LOGGED_OUT = 4401
GONE = 4404
TRY_AGAIN = 1000
REST_SECONDS = 0.1
TRUST_SECONDS = 10
"""A socket that has been quiet for longer shows no text before its login is checked again."""


class ContextConsumer(AsyncWebsocketConsumer):
    scope: Any
    ended = stale = False
    follower: asyncio.Task[None] | None = None

    async def dispatch(self, message: Any) -> None:
        # Frames keep arriving until the browser answers the close, which it need never do.
        if self.ended and message["type"] != "websocket.disconnect":
            return
        # The stock method hops to the database's thread for every frame of text.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        self.context_id = self.scope["url_route"]["kwargs"]["context_id"]
        cursor = parse_qs(self.scope["query_string"].decode("latin-1")).get("cursor", [""])[0]
        self.cursor = int(cursor[:18]) if cursor.isdecimal() else 0
        self.draft = DraftView(draft_id=-1)  # no draft has this id, so the page's own is replaced
        self.drawing = asyncio.Lock()
        try:
            await db(self._context)
        except (login.LoggedOut, Missing, DatabaseError):
            await self.close()
            return
        # Join first: what happens from here on is either in the rows or in the channel.
        self.groups = [live.context_group(self.context_id)]
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
        await self.accept()
        await self.catch_up(force=True)

    async def disconnect(self, code: int) -> None:
        if self.follower:
            self.follower.cancel()

    async def changed(self, _: object) -> None:
        await self._check_login_if_due()
        self.stale = True
        if not self.follower or self.follower.done():
            self.follower = asyncio.create_task(self._follow())

    async def _follow(self) -> None:
        """Draw a burst of changes as one, beside the text, which never waits for it."""
        while self.stale and not self.ended:
            async with pacing.turn():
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
        if self.draft.follows(frame):
            await self._send(self.draft.add(frame["offset"], frame["text"], flush=frame["saved"]))

    async def _begin_draft(self, draft_id: int) -> None:
        if self.draft.length:
            await self.catch_up(force=True)  # the last reply must first move into the thread
        else:
            self.draft = DraftView(draft_id)
            await self._check_login_if_due()

    async def catch_up(self, *, force: bool = False) -> None:
        async with self.drawing, self._while_allowed():
            if drawn := await db(self._draw, force):
                changes, html = drawn
                self.cursor = changes.context.revision
                await self._send(html + self._draft_of(changes))

    def _draw(self, force: bool) -> tuple[Changes, str] | None:
        context = self._context()
        if context.revision == self.cursor and not force:
            return None
        changes = Changes.since(self.cursor, context)
        with timezone.override(context.owner.zone):
            return changes, render_to_string(
                "chat/update.html", {"changes": changes, "context": context}
            )

    def _draft_of(self, changes: Changes) -> str:
        if (self.draft.id or 0) > self.cursor and changes.draft_id != self.draft.id:
            return ""  # the frames are ahead of these rows
        if is_new := changes.draft_id != self.draft.id:
            self.draft = DraftView(changes.draft_id)
        return (CLEAR if is_new else "") + self.draft.add(0, changes.draft_text, flush=True)

    def _context(self) -> Context:
        context = access.context(login.user(self.scope["cookies"]), self.context_id)
        self.checked_at = time.monotonic()
        return context

    async def _check_login_if_due(self) -> None:
        if time.monotonic() - self.checked_at > TRUST_SECONDS:
            async with self._while_allowed():
                await db(self._context)

    @asynccontextmanager
    async def _while_allowed(self) -> AsyncIterator[None]:
        try:
            yield
        except login.LoggedOut:
            await self._end(LOGGED_OUT)
        except (Missing, Context.DoesNotExist):
            await self._end(GONE)
        except DatabaseError:
            await self._end(TRY_AGAIN)

    async def _end(self, code: int) -> None:
        if not self.ended:
            self.ended = True
            await self.close(code)

    async def _send(self, html: str) -> None:
        if html and not self.ended:
            await self.send(html)

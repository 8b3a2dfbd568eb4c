"""A connect, a reconnect, a second tab and a lost frame all take one path: `catch_up`."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any
from urllib.parse import parse_qs

from asgiref.sync import sync_to_async
from channels.consumer import get_handler_name
from channels.exceptions import ChannelFull
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone

from apps.accounts.models import User
from apps.agent.database import lull
from apps.contexts import access, live
from apps.contexts.models import Context
from apps.errors import Missing
from apps.web.changes import Changes
from apps.web.socket.draft import DraftView

LOGGED_OUT = 4401
GONE = 4404
REST_SECONDS = 0.1
GIVE_WAY_SECONDS = 0.25


class LoggedOut(Exception):
    """The session has ended, the password has changed, or the user has been deactivated."""


class ContextConsumer(AsyncWebsocketConsumer):
    scope: Any
    ended = False
    rested_at = 0.0
    reminder: asyncio.Task[None] | None = None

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
        try:
            await sync_to_async(self._context)()
        except (LoggedOut, Missing):
            await self.close()
            return
        # Join first: what happens from here on is either in the rows or in the channel.
        self.groups = [live.context_group(self.context_id)]
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
        await self.accept()
        await self.catch_up(force=True)

    async def disconnect(self, code: int) -> None:
        if self.reminder:
            self.reminder.cancel()

    async def changed(self, _: object) -> None:
        """Draw a burst of changes as one: drawing shares its thread with the steps that run."""
        if self.reminder:
            self.reminder.cancel()
        if (rest := self.rested_at - time.monotonic()) > 0:
            self.reminder = asyncio.create_task(self._remind(rest))
        else:
            await lull(GIVE_WAY_SECONDS)
            await self.catch_up()
            self.rested_at = time.monotonic() + REST_SECONDS

    async def _remind(self, seconds: float) -> None:
        """Go through the channel, so that the catch-up takes its turn among the frames."""
        await asyncio.sleep(seconds)
        with suppress(ChannelFull):
            await self.channel_layer.send(self.channel_name, {"type": "changed"})

    async def frame(self, frame: live.Frame) -> None:
        """After a gap, wait for the next frame whose text is saved, and fill in from the rows."""
        fillable = frame["saved"] and frame["draft"] == self.draft.id
        if frame["draft"] > self.cursor or (fillable and not self.draft.follows(frame)):
            await self.catch_up(force=True)
        elif frame["saved"]:
            # A long reply changes no row, so nothing else would check the login while it streams.
            await self._show(self._check_access)
        if self.draft.follows(frame):
            await self._send(self.draft.add(frame["offset"], frame["text"], flush=frame["saved"]))

    async def catch_up(self, *, force: bool = False) -> None:
        await self._show(lambda: self._render_changes(force))

    async def _show(self, render: Callable[[], str]) -> None:
        """Send what `render` makes on the database's thread, or close if access has ended."""
        try:
            await self._send(await sync_to_async(render)())
        except LoggedOut:
            await self._end(LOGGED_OUT)
        except (Missing, Context.DoesNotExist):
            await self._end(GONE)

    async def _end(self, code: int) -> None:
        self.ended = True
        await self.close(code)

    async def _send(self, html: str) -> None:
        if html and not self.ended:
            await self.send(html)

    def _check_access(self) -> str:
        self._context()
        return ""

    def _context(self) -> Context:
        return access.context(_user(self.scope["cookies"]), self.context_id)

    def _render_changes(self, force: bool) -> str:
        user = _user(self.scope["cookies"])
        context = access.context(user, self.context_id)
        if context.revision == self.cursor and not force:
            return ""
        changes = Changes.since(self.cursor, context)
        if new_draft := changes.draft_id != self.draft.id:
            self.draft = DraftView(changes.draft_id)
        self.cursor = changes.context.revision
        values = {"changes": changes, "context": changes.context, "new_draft": new_draft}
        with timezone.override(user.zone):
            html = render_to_string("chat/update.html", values)
        return html + self.draft.add(0, changes.draft_text, flush=True)


def _user(cookies: dict[str, str]) -> User:
    """Judge the session afresh, as a request would: a socket can outlast any login."""
    request = HttpRequest()
    store = import_module(settings.SESSION_ENGINE).SessionStore
    request.session = store(cookies.get(settings.SESSION_COOKIE_NAME))
    if not isinstance(user := auth.get_user(request), User):
        raise LoggedOut
    return user

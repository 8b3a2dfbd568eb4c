"""A connect, a reconnect, a second tab and a lost frame all take one path: `catch_up`."""

from typing import Any
from urllib.parse import parse_qs

from asgiref.sync import sync_to_async
from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncWebsocketConsumer
from django.template.loader import render_to_string
from django.utils import timezone

from apps.contexts import access, live
from apps.contexts.models import Context
from apps.errors import Missing
from apps.web.changes import Changes
from apps.web.middleware import browser_zone
from apps.web.socket.draft import DraftView

GONE = 4404


class ContextConsumer(AsyncWebsocketConsumer):
    scope: Any

    async def dispatch(self, message: Any) -> None:
        # The stock method hops to the database's thread for every frame of text.
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        self.context_id = self.scope["url_route"]["kwargs"]["context_id"]
        cursor = parse_qs(self.scope["query_string"].decode("latin-1")).get("cursor", [""])[0]
        self.cursor = int(cursor[:18]) if cursor.isdecimal() else 0
        self.draft = DraftView(draft_id=-1)  # no draft has this id, so the page's own is replaced
        try:
            await sync_to_async(self._context)()
        except Missing:
            await self.close()
            return
        # Join first: what happens from here on is either in the rows or in the channel.
        self.groups = [live.context_group(self.context_id)]
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
        await self.accept()
        await self.catch_up(force=True)

    async def changed(self, _: object) -> None:
        await self.catch_up()

    async def frame(self, frame: live.Frame) -> None:
        """After a gap, wait for the next frame whose text is saved, and fill in from the rows."""
        fillable = frame["saved"] and frame["draft"] == self.draft.id
        if frame["draft"] > self.cursor or (fillable and not self.draft.follows(frame)):
            await self.catch_up(force=True)
        if self.draft.follows(frame):
            await self._send(self.draft.add(frame["offset"], frame["text"], flush=frame["saved"]))

    async def catch_up(self, *, force: bool = False) -> None:
        try:
            await self._send(await sync_to_async(self._render_changes)(force))
        except (Missing, Context.DoesNotExist):
            await self.close(GONE)

    async def _send(self, html: str) -> None:
        if html:
            await self.send(html)

    def _context(self) -> Context:
        if not self.scope["user"].is_authenticated:
            raise Missing
        return access.context(self.scope["user"], self.context_id)

    def _render_changes(self, force: bool) -> str:
        context = self._context()
        if context.revision == self.cursor and not force:
            return ""
        changes = Changes.since(self.cursor, context)
        if new_draft := changes.draft_id != self.draft.id:
            self.draft = DraftView(changes.draft_id)
        self.cursor = changes.context.revision
        values = {"changes": changes, "context": changes.context, "new_draft": new_draft}
        with timezone.override(browser_zone(self.scope["cookies"])):
            html = render_to_string("chat/update.html", values)
        return html + self.draft.add(0, changes.draft_text, flush=True)

"""A reply on its way from the model, through the filter, to the page."""

import asyncio
from contextlib import suppress

from django.db import DatabaseError

from apps.agent.agent import Agent
from apps.agent.database import db
from apps.contexts import live
from apps.contexts.continued import Beginning
from apps.narration import Filter
from apps.runs.leases import Lease, LeaseLost
from apps.runs.services import drafts

FRAME_SECONDS = 0.015
"""The least time between two frames of a draft: about one refresh of a screen. Under load there
are fewer, because llm/transport.py then reads the model's stream less often."""
SAVE_SECONDS = 1.0
SAVES_PER_SECOND = 15
"""For all of a process's drafts together."""

_publishers: set["Publisher"] = set()


class Draft:
    """Listens to the model's stream, and keeps its raw and its shown text apart."""

    def __init__(self, agent: Agent, beginning: Beginning | None = None) -> None:
        self.beginning = beginning or Beginning()
        self.publisher: Publisher | None = None
        self._raw: list[str] = []
        self._unfiltered: list[str] = []
        self._shown = ""
        self._thinking: list[str] = []
        hides = agent.parent or not agent.rights.owner.shows_narration
        self._filter = Filter(agent.rights.profile.pattern_list) if hides else None
        self._last_kind = ""

    def block(self, kind: str) -> None:
        # Citations cut one passage into many text blocks, so only another kind ends it.
        if kind.endswith("tool_use"):
            self.end(tool_follows=True)
        elif kind == "text" and self._last_kind != "text" and self._raw:
            self.text("\n\n")
        elif kind == "thinking" and self._thinking:
            self.thinking("\n\n")
        self._last_kind = kind

    def text(self, chunk: str) -> None:
        self._unfiltered.append(chunk if self._raw else self.beginning.fence + chunk)
        self._raw.append(chunk)
        if self.publisher:
            self.publisher.send_soon()

    def thinking(self, chunk: str) -> None:
        self._thinking.append(chunk)
        if self.publisher:
            self.publisher.save_soon()

    def end(self, *, tool_follows: bool) -> None:
        shown = self.shown()
        if self._filter and (rest := self._filter.end_block(tool_follows)):
            self._shown = shown + rest
            if self.publisher:
                self.publisher.send_soon()

    def shown(self) -> str:
        """Text is filtered only when it is wanted, so all the deltas of a frame take one call."""
        if text := "".join(self._unfiltered):
            self._unfiltered.clear()
            self._shown += self._filter.feed(text) if self._filter else text
        return self._shown

    def on_page(self) -> str:
        return self.beginning.followed_by(self.shown())

    def written(self) -> drafts.Written:
        text = self.shown()
        hidden, spans = (self._filter.hidden, self._filter.spans) if self._filter else ([], [])
        shift = len(self.beginning.fence)
        return {
            "text": text,
            "raw_text": "".join(self._raw),
            "hidden": list(hidden),
            "spans": [[start - shift, end - shift] for start, end in spans],
            "thinking": "".join(self._thinking).strip(),
            "continues_id": self.beginning.message_id,
        }


class Publisher:
    """Streams a draft to the page while its `async with` runs. A Stop leaves all of it saved.

    It sends new text at once, unless a frame has just gone, and saves the draft now and then.
    Each of the two has a task only while there is work for it, so frames never wait for a save.
    """

    def __init__(self, lease: Lease, draft: Draft, draft_id: int, *, after_retry: bool) -> None:
        self._lease, self._draft, self._id = lease, draft, draft_id
        self._sent = 0
        self._sending: asyncio.Task[None] | None = None
        self._saving: asyncio.Task[None] | None = None
        self._is_saved = True
        # After a retry, the first save redraws the page to remove the retry notice.
        self._saved_thinking = None if after_retry else ""

    async def __aenter__(self) -> None:
        self._draft.publisher = self
        _publishers.add(self)

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._draft.publisher = None
        _publishers.discard(self)
        for task in filter(None, [self._sending, self._saving]):
            task.cancel()
        if kind is None:
            await self._send_new()
        elif kind is asyncio.CancelledError:
            self._draft.end(tool_follows=False)
            await db(drafts.save, self._lease, self._draft.written(), show=False)

    def send_soon(self) -> None:
        self._sending = self._sending or asyncio.create_task(self._send_frames())

    def save_soon(self) -> None:
        self._is_saved = False
        self._saving = self._saving or asyncio.create_task(self._keep_saving())

    async def _send_new(self) -> bool:
        if is_new := len(self._draft.on_page()) > self._sent:
            await self._send(self._sent, saved=False)
        return is_new

    async def _send_frames(self) -> None:
        while await self._send_new():
            self.save_soon()
            await asyncio.sleep(FRAME_SECONDS)
        self._sending = None

    async def _keep_saving(self) -> None:
        # The run meets either fault at its own next write, and deals with it there.
        with suppress(LeaseLost, DatabaseError):
            while not self._is_saved:
                await asyncio.sleep(max(SAVE_SECONDS, len(_publishers) / SAVES_PER_SECOND))
                self._is_saved = True
                await self._save()
        self._saving = None

    async def _save(self) -> None:
        written, length = self._draft.written(), len(self._draft.on_page())
        show = written["thinking"] != self._saved_thinking
        self._saved_thinking = written["thinking"]
        await db(drafts.save, self._lease, written, show=show)
        # Resend the text after the saved part, for pages that reloaded the saved draft.
        await self._send(length, saved=True)

    async def _send(self, offset: int, *, saved: bool) -> None:
        offset, text = min(offset, self._sent), self._draft.on_page()
        self._sent = len(text)
        frame = live.Frame(
            type="frame", draft=self._id, offset=offset, text=text[offset:], saved=saved
        )
        await live.send_frame(self._lease.context_id, frame)

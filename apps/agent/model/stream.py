"""A reply on its way from the model, through the filter, to the page."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from apps.agent.agent import Agent
from apps.agent.database import db
from apps.contexts import live
from apps.contexts.continued import Beginning
from apps.narration import Filter
from apps.runs.leases import Lease
from apps.runs.services import drafts

FRAME_SECONDS = 0.04
FRAMES_PER_SECOND = 700
"""For all of a process's drafts together. With many of them, each sends fewer, larger frames."""
SAVE_SECONDS = 1.0
SAVES_PER_SECOND = 15
"""For all of them together, too."""

_publishing: set[asyncio.Task[None]] = set()


class Draft:
    """Listens to the model's stream, and keeps its raw and its shown text apart."""

    def __init__(self, agent: Agent, beginning: Beginning | None = None) -> None:
        self.beginning = beginning or Beginning()
        self._shown: list[str] = []
        self.changed = asyncio.Event()
        self._raw: list[str] = []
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
        text = chunk if self._raw else self.beginning.fence + chunk
        self._raw.append(chunk)
        self._show(self._filter.feed(text) if self._filter else text)

    def thinking(self, chunk: str) -> None:
        self._thinking.append(chunk)
        self.changed.set()

    def end(self, *, tool_follows: bool) -> None:
        if self._filter:
            self._show(self._filter.end_block(tool_follows))

    def _show(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self.changed.set()

    def shown(self) -> str:
        self._shown[:] = ["".join(self._shown)]
        return self._shown[0]

    def on_page(self) -> str:
        return self.beginning.followed_by(self.shown())

    def written(self) -> drafts.Written:
        hidden, spans = (self._filter.hidden, self._filter.spans) if self._filter else ([], [])
        shift = len(self.beginning.fence)
        return {
            "text": self.shown(),
            "raw_text": "".join(self._raw),
            "hidden": list(hidden),
            "spans": [[start - shift, end - shift] for start, end in spans],
            "thinking": "".join(self._thinking).strip(),
            "continues_id": self.beginning.message_id,
        }


@asynccontextmanager
async def published(
    lease: Lease, draft: Draft, draft_id: int, *, after_retry: bool = False
) -> AsyncIterator[None]:
    """Stream the draft to the page while the body runs. A Stop leaves all of it saved."""
    publisher = _Publisher(lease, draft, draft_id, after_retry)
    _publishing.add(task := asyncio.create_task(publisher.run()))
    try:
        yield
        await publisher.send_new()
    except asyncio.CancelledError:
        task.cancel()
        draft.end(tool_follows=False)
        await db(drafts.save, lease, draft.written(), show=False)
        raise
    finally:
        _publishing.discard(task)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


class _Publisher:
    """Sends the first piece at once and later ones in batches: layers drop frames when flooded."""

    def __init__(self, lease: Lease, draft: Draft, draft_id: int, after_retry: bool) -> None:
        self._lease, self._draft, self._id = lease, draft, draft_id
        self._sent = 0
        self._unsaved = asyncio.Event()
        # The first save after a retry is shown, to take the note of that off the page.
        self._saved_thinking = None if after_retry else ""

    async def run(self) -> None:
        """Frames don't wait for a save, which may be queued behind other runs' work."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_saving())
            await self._send_frames()

    async def _send_frames(self) -> None:
        while True:
            await self._draft.changed.wait()
            self._draft.changed.clear()
            self._unsaved.set()
            if await self.send_new():
                await asyncio.sleep(max(FRAME_SECONDS, len(_publishing) / FRAMES_PER_SECOND))

    async def _keep_saving(self) -> None:
        while True:
            await self._unsaved.wait()
            await asyncio.sleep(max(SAVE_SECONDS, len(_publishing) / SAVES_PER_SECOND))
            self._unsaved.clear()
            await self._save()

    async def send_new(self) -> bool:
        if is_new := len(self._draft.on_page()) > self._sent:
            await self._send(self._sent, saved=False)
        return is_new

    async def _save(self) -> None:
        written, length = self._draft.written(), len(self._draft.on_page())
        show, self._saved_thinking = (
            written["thinking"] != self._saved_thinking,
            written["thinking"],
        )
        await db(drafts.save, self._lease, written, show=show)
        # All since the save, so that a page that has filled a gap from it can go on from there.
        await self._send(length, saved=True)

    async def _send(self, offset: int, *, saved: bool) -> None:
        offset, text = min(offset, self._sent), self._draft.on_page()
        self._sent = len(text)
        frame = live.Frame(
            type="frame", draft=self._id, offset=offset, text=text[offset:], saved=saved
        )
        await live.send_frame(self._lease.context_id, frame)

"""The entries of a history, and what remains of them when some are left out.

Whatever can be left out has a key: "12" for message 12, "12+" for what a summary carries over
unread, and "12/0" for the first picture or PDF in message 12.
"""

from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from typing import NamedTuple

from apps.agent.prompt import blocks, prompts
from apps.contexts.models import Json
from apps.llm import web

# The order within a user turn. The API demands that tool results come first.
FIRST, NOTE, PERSON = range(3)
_ATTACHED = "Attached, and saved in the workspace: "


@dataclass(frozen=True)
class Entry:
    key: str
    message_id: int
    role: str
    rank: int
    blocks: list[Json]
    prefix_id: int | None
    waits: bool
    """Set on a note that should not prompt a reply."""
    topic: str
    created_at: datetime
    stands_for: tuple[int, ...] = ()
    """For the parts of a summary: the person's messages that it quotes."""

    def without_thinking(self) -> "Entry":
        said = [block for block in self.blocks if block["type"] not in blocks.THINKING]
        return replace(self, blocks=said or self.blocks)


class Shown(NamedTuple):
    """A picture or a PDF in the history."""

    key: str
    block: Json
    name: str
    is_unread: bool


def first_affected(entries: list[Entry], keys: Set[str]) -> int:
    """Return the index of the first entry that these keys change, or else the length."""
    affected = {key.partition("/")[0] for key in keys}
    return next((i for i, entry in enumerate(entries) if entry.key in affected), len(entries))


def remaining(entries: list[Entry], keys: Set[str]) -> list[Entry]:
    """Return the entries with a note for each gap, and a result for each call that remains."""
    kept: list[Entry] = []
    calls: set[str] = set()
    note = prompts.text("left_out")
    # A web call and its result can be in two replies, and the API takes neither alone.
    gone = {_web_id(b) for entry in entries if entry.key in keys for b in entry.blocks} - {None}
    for entry in entries:
        if entry.key not in keys:
            paired = [block for block in entry.blocks if _web_id(block) not in gone]
            kept.append(_without_media(replace(entry, blocks=paired), keys))
            calls.update(block["id"] for block in entry.blocks if block["type"] == "tool_use")
        elif ids := [b["tool_use_id"] for b in entry.blocks if b.get("tool_use_id") in calls]:
            result = {"type": "tool_result", "content": note, "is_error": True}
            kept.append(replace(entry, blocks=[result | {"tool_use_id": id} for id in ids]))
        elif not (kept and kept[-1].key in keys):
            gap = [blocks.text(note)]
            kept.append(replace(entry, role="user", rank=NOTE, blocks=gap, topic=""))
    return kept


def _web_id(block: Json) -> str | None:
    return block.get("id", block.get("tool_use_id")) if web.tool_of(block) else None


def _without_media(entry: Entry, keys: Set[str]) -> Entry:
    numbers, note = count(), blocks.text(prompts.text("left_out_media"))

    def shown(block: Json) -> Json:
        return note if f"{entry.key}/{next(numbers)}" in keys else block

    return replace(entry, blocks=blocks.replace_media(entry.blocks, shown))


def media(entries: list[Entry]) -> Iterator[Shown]:
    """Yield the pictures and PDFs, oldest first."""
    last_reply = max((i for i, e in enumerate(entries) if e.role == "assistant"), default=-1)
    reply: list[Json] = []
    for index, entry in enumerate(entries):
        if entry.role == "assistant":
            reply = entry.blocks
            continue
        numbers = count()
        for place, block in enumerate(entry.blocks):
            for found in blocks.media([block]):
                name = _name(block, entry.blocks[max(place - 1, 0)], reply)
                kind = "a PDF" if found["type"] == "document" else "a picture"
                key = f"{entry.key}/{next(numbers)}"
                yield Shown(key, found, name or kind, index > last_reply)


def _name(holder: Json, before: Json, reply: list[Json]) -> str:
    """Return a picture's or PDF's path, from its tool call or from the line before it."""
    for call in reply:
        if call["type"] == "tool_use" and call["id"] == holder.get("tool_use_id"):
            return str(call["input"].get("path") or f"a file from {call['name']}")[:200]
    line: str = before.get("text", "")
    return line.removeprefix(_ATTACHED) if line.startswith(_ATTACHED) else ""

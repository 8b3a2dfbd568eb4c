"""Stored messages, as the turns that the model is sent."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from apps.contexts.models import Json, Message

_THINKING = ("thinking", "redacted_thinking")
_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")


@dataclass(frozen=True)
class _Entry:
    role: str
    rank: int
    """Within a user turn: tool results, as the API demands, then our notes, then the person."""
    blocks: list[Json]
    prefix_id: int | None


class History:
    """It only grows, until a summary starts it afresh."""

    def __init__(self) -> None:
        self.revision = 0
        self.notes: dict[str, str] = {}
        """The latest note to the model on each topic."""
        self.call_ids: set[str] = set()
        self._entries: list[_Entry] = []
        self._unanswered: set[str] = set()
        """Calls of the service's own tools that have no result yet."""

    def extend(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.revision = message.revision
            if message.topic == Message.Topic.SUMMARY:
                self._entries, self.notes = [], {}
            if blocks := message.blocks:
                self._add(message, blocks)

    def _add(self, message: Message, blocks: list[Json]) -> None:
        if message.speaker == Message.Speaker.SYSTEM:
            self.notes[message.topic] = blocks[0]["text"]
        elif message.speaker == Message.Speaker.ASSISTANT and self.paused:
            # This reply's thinking is signed over the paused call, so the call must stay.
            self._unanswered -= {block.get("id") for block in self._entries[-1].blocks}
        for block in blocks:
            if block["type"] == "tool_use":
                self.call_ids.add(block["id"])
            elif block["type"] in _SERVER_CALLS:
                self._unanswered.add(block["id"])
            self._unanswered.discard(block.get("tool_use_id", ""))
        role = "assistant" if message.speaker == Message.Speaker.ASSISTANT else "user"
        rank = 0 if message.type == Message.Type.TOOL_RESULT else 1 if message.topic else 2
        self._entries.append(
            _Entry(role, 0 if role == "assistant" else rank, blocks, message.prefix_id)
        )

    @property
    def paused(self) -> bool:
        """Whether the last reply broke off in one of the service's own tools."""
        last = self._entries[-1].blocks if self._entries else []
        return any(block.get("id") in self._unanswered for block in last)

    def wants_reply(self) -> bool:
        return bool(self._entries) and (self._entries[-1].role == "user" or self.paused)

    def turns(self, prefix_id: int | None) -> list[Json]:
        """Return the request's messages. Thinking signed under another prefix is left out."""
        abandoned = set() if self.paused else self._unanswered
        kept = [
            (entry, blocks)
            for entry in self._entries
            if (blocks := _sendable(entry, prefix_id, abandoned))
        ]
        turns = []
        for role, group in groupby(kept, key=lambda item: item[0].role):
            in_order = sorted(group, key=lambda item: item[0].rank)
            turns.append({"role": role, "content": [b for _, blocks in in_order for b in blocks]})
        return turns


def _sendable(entry: _Entry, prefix_id: int | None, abandoned: set[str]) -> list[Json]:
    if entry.role == "user":
        return entry.blocks
    blocks = [
        block
        for block in entry.blocks
        if block.get("id") not in abandoned
        and (entry.prefix_id == prefix_id or block["type"] not in _THINKING)
    ]
    while blocks and blocks[-1]["type"] in _THINKING:
        blocks.pop()
    said = any(b["type"] not in (*_THINKING, "text") or b.get("text", "").strip() for b in blocks)
    return blocks if said else []

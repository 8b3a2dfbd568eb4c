"""Stored messages, as the turns that the model is sent."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from datetime import datetime
from itertools import groupby, takewhile

from apps.agent.prompt import blocks as content
from apps.agent.prompt import entries, prompts
from apps.agent.prompt.entries import FIRST, NOTE, PERSON, Entry
from apps.contexts.models import Json, Message, Prefix
from apps.llm import Turn, web

_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")


class History:
    """An agent's messages. It only grows, until a summary replaces it or a part is left out."""

    def __init__(self) -> None:
        self.revision = 0
        self.notes: dict[str, str] = {}
        """The latest note to the model on each topic."""
        self.noted_at: dict[str, datetime] = {}
        """When each note was given, by its text, since the last summary."""
        self.call_ids: set[str] = set()
        self.request = ""
        """What the person last wrote."""
        self.intent = ""
        """Set while their last message asks for a plan, and no plan has run since."""
        self.awaits_results = False
        self._resting = False
        """Set after a plan's card: the turn is over, although the history ends in a tool result."""
        self.cut_off: Message | None = None
        """The reply that the next one continues."""
        self.has_replies = False
        """Whether the model has said anything since the start, or the last summary."""
        self.failed_at = 0
        """The id of the message that records a refused request. 0 after the next reply."""
        self.on_trial: frozenset[str] = frozenset()
        """The keys of what is left out to see whether the service then takes the request."""
        self.left_out_messages: set[int] = set()
        self.left_out_calls: set[str] = set()
        """Those whose results are left out."""
        self._left_out: set[str] = set()
        self._person_ids: list[int] = []
        self._stored: list[Entry] = []
        """All entries since the last summary, including those left out of requests."""
        self._entries: list[Entry] = []
        """As the model is sent them."""
        self._summarised: set[str] = set()
        """Calls from before the last summary, whose results may come after it."""
        self._unanswered: set[str] = set()
        """Calls of the service's own tools that have no result yet."""
        self._has_media = False
        self._settled: tuple[object, int, list[Json]] = (None, 0, [])
        """Caches the finished turns of the last request, so that a round doesn't rebuild them all:
        the arguments that they were built for, the number of entries in them, and the turns.
        """

    def extend(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.revision = message.revision
            blocks = message.blocks
            self._has_media = self._has_media or any(content.media(blocks))
            if message.topic == Message.Topic.SUMMARY:
                self._start_afresh(message, blocks)
            elif message.topic == Message.Topic.LEFT_OUT:
                self._leave_out(message)
            elif blocks:
                self._add(message, blocks)
            self._follow(message, said=bool(blocks))

    def _follow(self, message: Message, *, said: bool) -> None:
        is_blank = message.speaker == Message.Speaker.ASSISTANT and not message.text
        if message.speaker != Message.Speaker.SYSTEM and (message.raw_text or not is_blank):
            self.cut_off = message if message.cut_off else None
        if message.type == Message.Type.PLAN:
            self._resting = True
        elif said and message.type != Message.Type.TOOL_RESULT:
            self._resting = False
            if message.speaker == Message.Speaker.USER:
                self.request, self.intent = message.text, message.intent
            elif message.topic == Message.Topic.REPORT:
                self.intent = ""

    def _start_afresh(self, summary: Message, blocks: list[Json]) -> None:
        """Replace the history by a summary. Unread input in it gets its own entry and key."""
        unanswered = self.unanswered_ids()
        earlier = tuple(id for id in self._person_ids if id not in unanswered)
        head = replace(_entry(summary, blocks[:1]), stands_for=earlier)
        rest = replace(
            head, key=f"{head.key}+", blocks=blocks[1:], topic="", stands_for=tuple(unanswered)
        )
        self._stored = [head, rest] if rest.blocks else [head]
        self._summarised, self.has_replies = set(self.call_ids), False
        self.on_trial = frozenset()
        self._rebuild()

    def _leave_out(self, message: Message) -> None:
        keys = set(message.left_out.get("keys", []))
        self._left_out |= keys
        self.on_trial = frozenset(message.left_out.get("on_trial", []))
        self.failed_at = message.pk if message.left_out.get("failed") else self.failed_at
        for entry in self._stored:
            if entry.key in keys:
                self.left_out_messages |= {entry.message_id, *entry.stands_for}
                self.left_out_calls |= {
                    b["tool_use_id"] for b in entry.blocks if "tool_use_id" in b
                }
        self._stored = _unsigned_from(self._stored, keys)
        self._rebuild()

    def _rebuild(self) -> None:
        """Rebuild the entries without those left out. A note among those is sent again later."""
        stored = _unsigned_from(self._stored, self.on_trial)
        self._entries = entries.remaining(stored, self._left_out | self.on_trial)
        self.notes, self.noted_at, self._settled = {}, {}, (None, 0, [])
        for entry in self._entries:
            self._remember_note(entry)

    def _remember_note(self, entry: Entry) -> None:
        if entry.topic:
            self.notes[entry.topic] = entry.blocks[0]["text"]
            self.noted_at[entry.blocks[0]["text"]] = entry.created_at

    def _add(self, message: Message, blocks: list[Json]) -> None:
        if message.speaker == Message.Speaker.ASSISTANT:
            # This reply's thinking is signed over the calls that it resumed, so they must stay.
            self._unanswered -= {call["id"] for call in self.resumed_calls(message.prefix_id)}
        for block in blocks:
            if block["type"] == "tool_use":
                self.call_ids.add(block["id"])
                self.awaits_results = True
            elif block["type"] == "tool_result":
                self.awaits_results = False
            elif block["type"] in _SERVER_CALLS:
                self._unanswered.add(block["id"])
            self._unanswered.discard(block.get("tool_use_id", ""))
        entry = _entry(message, blocks)
        if blocks[0].get("tool_use_id") in self._summarised:
            entry = replace(entry, rank=NOTE, blocks=[b for r in blocks for b in _as_note(r)])
        self._stored.append(entry)
        self._entries.append(entry)
        self._remember_note(entry)
        if entry.role == "assistant":
            self.has_replies, self.failed_at = True, 0
        elif entry.rank == PERSON:
            self._person_ids.append(message.pk)

    def media(self) -> list[entries.Shown]:
        """The pictures and PDFs that are not left out for good, oldest first."""
        return [
            each
            for each in entries.media(self._stored if self._has_media else [])
            if not {each.key, each.key.partition("/")[0]} & self._left_out
        ]

    def unread_keys(self, *, with_messages: bool) -> tuple[frozenset[str], bool]:
        """Return the unanswered messages' keys and True, or the unread results' and False."""
        unread = [entry for entry in self._latest() if entry.key not in self._left_out]
        said = {entry.key for entry in unread if _is_said(entry)}
        if said and with_messages:
            return frozenset(said), True
        results = (e for e in unread if e.rank != PERSON and e.topic in ("", Message.Topic.REPORT))
        return frozenset(entry.key for entry in results) - said, False

    def keys_back_to(self, replies: int | None) -> frozenset[str]:
        """Return the keys of the last `replies` replies, with what prompted and followed them.

        0 is only what followed the last reply, and None is the whole history. The last unanswered
        message is spared, and so are the messages and notes that came after a request failed.
        """
        past = [entry for entry in self._stored if entry.key not in self._left_out]
        starts = [0, *(i + 1 for i, entry in enumerate(past) if entry.role == "assistant")]
        new = {e.key for e in past[starts[-1] :] if _is_said(e)}
        said = [entry for entry in past if entry.key in new]
        if self.failed_at:
            since = (e for e in past if e.message_id > self.failed_at)
            notes = {e.key for e in since if e.topic not in ("", Message.Topic.SUMMARY)}
            later = {e.key for e in said if e.rank == PERSON and e.message_id > self.failed_at}
            new = notes | later | {entry.key for entry in said[-1:]}
        start = 0 if replies is None else starts[max(len(starts) - 1 - replies, 0)]
        # A summary stands for all the past, so it is the last to go.
        spared = Message.Topic.SUMMARY if replies is not None else None
        return frozenset(entry.key for entry in past[start:] if entry.topic != spared) - new

    def exchanges(self) -> list[frozenset[str]]:
        """Return the keys of each finished exchange, oldest first.

        An exchange ends in a reply that calls no tool, so no call is parted from its result.
        """
        found: list[frozenset[str]] = []
        keys: set[str] = set()
        for entry in self._stored:
            if entry.key not in self._left_out and entry.topic != Message.Topic.SUMMARY:
                keys.add(entry.key)
                if entry.role == "assistant" and not content.calls(entry.blocks):
                    found.append(frozenset(keys))
                    keys = set()
        return found

    def brief_keys(self) -> set[str]:
        """The keys of a sub-agent's task: its first message, or the summary that quotes it."""
        first = set(self._person_ids[:1])
        return {e.key for e in self._stored if first & {e.message_id, *e.stands_for}}

    @property
    def paused(self) -> bool:
        """Whether the last reply broke off in one of the service's own tools."""
        last = self._entries[-1].blocks if self._entries else []
        return any(block.get("id") in self._unanswered for block in last)

    def resumed_calls(self, prefix_id: int | None) -> list[Json]:
        """The last reply's server calls that the service will run if it is asked now.

        It leaves one open when it pauses, or when the model calls one of our tools beside it. It
        goes on only with the same tools, and if nothing but our results has been added. Any other
        open call is left out of requests, as the API would refuse it.
        """
        for entry in reversed(self._entries if self._unanswered else []):
            if entry.role == "assistant" and entry.prefix_id == prefix_id:
                return [block for block in entry.blocks if block.get("id") in self._unanswered]
            if entry.role == "assistant" or entry.rank != FIRST:
                break
        return []

    def wants_reply(self) -> bool:
        if self._resting or not self._entries or self._entries[-1].waits:
            return False
        return self._entries[-1].role == "user" or self.paused

    def wants_plan(self) -> bool:
        """Whether the latest message was sent with Plan this."""
        asked = self.intent == Message.Intent.PLAN
        return asked and bool(self._entries) and self._entries[-1].rank == PERSON

    def unanswered_ids(self) -> list[int]:
        """The person's messages since the last reply."""
        return [entry.message_id for entry in self._latest() if entry.rank == PERSON]

    def unanswered_blocks(self) -> list[Json]:
        said = [entry for entry in self._latest() if entry.rank == PERSON]
        return [block for entry in reversed(said) for block in entry.blocks]

    def since_last_reply(self) -> list[Json]:
        return [block for entry in self._latest() for block in entry.blocks]

    def _latest(self) -> Iterator[Entry]:
        return takewhile(lambda entry: entry.role == "user", reversed(self._entries))

    def last_round(self) -> list[Json]:
        """The last reply's calls, with the results that the model has yet to read."""
        results = [block for block in self.since_last_reply() if block["type"] == "tool_result"]
        calls = self.last_calls()
        return [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]

    def last_calls(self) -> list[Json]:
        replies = (entry.blocks for entry in reversed(self._entries) if entry.role == "assistant")
        return content.calls(next(replies, []))

    def turns(self, prefix: Prefix | None, *, with_unanswered: bool = True) -> list[Json]:
        """Return the request's messages. Thinking signed under another prefix is left out."""
        prefix_id = prefix.pk if prefix else None
        abandoned = self._unanswered - {call["id"] for call in self.resumed_calls(prefix_id)}
        skipped = set() if with_unanswered else set(self.unanswered_ids())
        purpose = (prefix_id, frozenset(abandoned), skipped)
        _, start, turns = self._settled if self._settled[0] == purpose else (None, 0, [])
        kept = [
            (index, entry, blocks)
            for index, entry in enumerate(self._entries[start:], start)
            if entry.message_id not in skipped and (blocks := _sendable(entry, prefix, abandoned))
        ]
        turns = list(turns)
        for role, items in groupby(kept, key=lambda item: item[1].role):
            group = list(items)
            start = group[0][0]
            group.sort(key=lambda item: item[1].rank)
            turns.append(Turn(role=role, content=[b for *_, blocks in group for b in blocks]))
        if kept:
            self._settled = (purpose, start, turns[:-1])
        return turns


def _entry(message: Message, blocks: list[Json]) -> Entry:
    role = "assistant" if message.speaker == Message.Speaker.ASSISTANT else "user"
    first = role == "assistant" or message.type == Message.Type.TOOL_RESULT
    return Entry(
        key=str(message.pk),
        message_id=message.pk,
        role=role,
        rank=FIRST if first else NOTE if message.topic else PERSON,
        blocks=blocks,
        prefix_id=message.prefix_id,
        waits=message.intent == Message.Intent.WAIT,
        topic=message.topic,
        created_at=message.created_at,
    )


def _is_said(entry: Entry) -> bool:
    """Whether it is a person's message, or carries one over a summary."""
    return entry.rank == PERSON or (not entry.topic and bool(entry.stands_for))


def _unsigned_from(stored: list[Entry], keys: Set[str]) -> list[Entry]:
    """Drop the thinking that follows a change, since its signature covers all before it."""
    first = entries.first_affected(stored, keys)
    return stored[:first] + [entry.without_thinking() for entry in stored[first:]]


def _as_note(result: Json) -> list[Json]:
    note = content.text(f"A result of your last calls: {content.result_text(result)}")
    return [note, *content.media([result])]


def _carried_over(blocks: list[Json], prefix: Prefix | None) -> Iterator[Json]:
    """Yield a reply's blocks for another prefix than its own, which may lack the web tools.

    A note takes the place of such a call. It quotes no result, as a page's text must not pass for
    the model's own words. Citations go too, since they point into results.
    """
    for block in blocks:
        if prefix and (tool := web.tool_of(block)) and tool not in prefix.server_tools:
            if block["type"] in _SERVER_CALLS:
                yield content.text(prompts.text("web_withdrawn", tool=tool))
        elif block["type"] == "text":
            yield content.text(block["text"])
        elif block["type"] not in content.THINKING:
            yield block


def _sendable(entry: Entry, prefix: Prefix | None, abandoned: set[str]) -> list[Json]:
    if entry.role == "user":
        return entry.blocks
    blocks = [block for block in entry.blocks if block.get("id") not in abandoned]
    if not prefix or entry.prefix_id != prefix.pk:
        blocks = list(_carried_over(blocks, prefix))
    while blocks and blocks[-1]["type"] in content.THINKING:
        blocks.pop()
    said = any(
        b["type"] not in (*content.THINKING, "text") or b.get("text", "").strip() for b in blocks
    )
    return blocks if said else []

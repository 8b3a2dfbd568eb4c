"""Stream events in, a reply out. It does no I/O, so recorded events give the same reply again."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Protocol

from apps.text import clean

from . import web
from .errors import UNREADABLE, Complaint, ModelError, Transient, classify
from .models import Abilities
from .reply import Reply, Usage, join_text
from .settle import sendable, settle
from .values import Json, clean_json

_UPDATES_EVENT = {"type": "thinking_holds_updates"}
"""Not the service's. It records that any text in a thinking block is a note for the user."""
_BYTES_PER_TOKEN = 3
_USAGE_FIELDS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}
# The deltas that each add a piece to a string, and the field that holds the piece.
_PIECE_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}


class Listener(Protocol):
    """Hears a reply as it arrives. Chunks are clean and never empty."""

    def block(self, kind: str) -> None:
        """A content block of this type starts."""

    def text(self, chunk: str) -> None: ...

    def thinking(self, chunk: str) -> None: ...


@dataclass
class _Stretch:
    """Consecutive deltas of one kind for one block, which count as a single delta."""

    index: int
    kind: str
    _pieces: list[str] = field(default_factory=list)
    _held: str = ""

    def add(self, piece: str) -> str:
        """Return what `piece` adds, cleaned. Half a surrogate pair at its end awaits the rest."""
        if self._held:
            whole = (self._held + piece).encode("utf-16-le", "surrogatepass")
            piece, self._held = whole.decode("utf-16-le", "surrogatepass"), ""
        if "\ud800" <= piece[-1:] <= "\udbff":
            piece, self._held = piece[:-1], piece[-1]
        return self._keep(piece)

    def close(self) -> str:
        """Return the replacement for a half whose partner never came, if there is one."""
        held, self._held = self._held, ""
        return self._keep(held)

    def event(self) -> Json:
        delta = {"type": self.kind, _PIECE_FIELDS[self.kind]: "".join(self._pieces)}
        return {"type": "content_block_delta", "index": self.index, "delta": delta}

    def _keep(self, piece: str) -> str:
        self._pieces.append(cleaned := clean(piece))
        return cleaned


class Assembler:
    """Collects one attempt. `events`, `usage` and `text` can be read at any time."""

    def __init__(self, listener: Listener | None = None) -> None:
        self.usage = Usage()
        self.complete = False
        self.first_delta_at: datetime | None = None
        self.abilities: Abilities | None = None
        """Those that shaped the request, once it has been sent."""
        self.request_id = ""
        """The service's own name for the attempt, which its support asks for."""
        self._listener = listener
        self._shows_updates = self._in_update = False
        self._log: list[Json | _Stretch] = []
        self._kinds: dict[int, str] = {}
        self._stretch: _Stretch | None = None
        self._chunks = self._bytes = self._request_tokens = 0
        self._ending: Json = {}
        self._error: ModelError | None = None

    @property
    def events(self) -> list[Json]:
        """The events so far, cleaned, without pings, and with consecutive deltas merged."""
        return [entry.event() if isinstance(entry, _Stretch) else entry for entry in self._log]

    @property
    def has_begun(self) -> bool:
        return bool(self._log or self._error)

    @property
    def text(self) -> str:
        """The text so far. It is joined anew on each read."""
        return join_text(_assemble(self.events))

    @property
    def web_blocks(self) -> list[Json]:
        """The web tools' calls and results so far. They have run, however the reply ends."""
        if not any(kind.endswith("_tool_result") for kind in self._kinds.values()):
            return []
        drafts = filter(web.tool_of, _assemble(self.events))
        return [block for draft in drafts if (block := sendable(draft, cut_off=False))]

    @property
    def estimated_output(self) -> int | None:
        """The tokens of a reply that was cut off. The service counts them only at the end."""
        estimate = self._bytes // _BYTES_PER_TOKEN
        return estimate if not self._ending and estimate > self.usage.output_tokens else None

    def feed(self, event: Json) -> None:
        """Take the next event. A bad one raises nothing here: it makes `finish` raise."""
        if self._error or self.complete:
            return
        if not self._log and self.abilities and self.abilities.writes_updates:
            self._take(_UPDATES_EVENT)
        match event:
            case {"type": "content_block_delta", "index": int(i), "delta": {"type": str(kind)}} if (
                kind in _PIECE_FIELDS
            ):
                self._chunks += 1
                self.first_delta_at = self.first_delta_at or datetime.now(UTC)
                self._add(i, kind, event["delta"].get(_PIECE_FIELDS[kind]))
            case {"type": "ping"}:
                pass
            case _:
                self._close_stretch()
                self._take(event)

    def finish(self) -> Reply:
        """Return the reply. Raise ModelError unless the events make a whole and usable one."""
        if self._error:
            raise self._error
        if not self.complete:
            raise Transient("The model's answer broke off before its end.")
        reason = str(self._ending.get("stop_reason") or "")
        reply = settle(_assemble(self.events), reason, self._ending.get("stop_details"), self.usage)
        return replace(reply, chunks=self._chunks, request_tokens=self._request_tokens)

    def _add(self, index: int, kind: str, piece: object) -> None:
        if index not in self._kinds or not isinstance(piece, str):
            self._error = Transient(UNREADABLE)
            return
        self._bytes += len(piece.encode(errors="replace"))
        stretch = self._stretch
        if stretch is None or stretch.index != index or stretch.kind != kind:
            self._close_stretch()
            stretch = self._stretch = _Stretch(index, kind)
            self._log.append(stretch)
        self._tell(index, kind, stretch.add(piece))

    def _close_stretch(self) -> None:
        if stretch := self._stretch:
            self._stretch = None
            self._tell(stretch.index, stretch.kind, stretch.close())

    def _tell(self, index: int, kind: str, chunk: object) -> None:
        if self._listener is None or not chunk or not isinstance(chunk, str):
            return
        match self._kinds[index], kind:
            case "text", "text_delta":
                self._listener.text(chunk)
            case "thinking", "thinking_delta" if self._shows_updates:
                if not self._in_update:
                    self._in_update = True
                    self._listener.block("text")
                self._listener.text(chunk)
            case "thinking", "thinking_delta":
                self._listener.thinking(chunk)

    def _take(self, raw: Json) -> None:
        try:
            event = clean_json(raw)
        except ValueError:
            event = None
        if self._is_readable(event):
            self._log.append(event)
            self._note(event)
        else:
            self._error = Transient(UNREADABLE)

    def _is_readable(self, event: object) -> bool:
        match event:
            case {"type": "content_block_start", "index": int(i), "content_block": {"type": str()}}:
                return i not in self._kinds
            case {"type": "content_block_delta", "index": int(i), "delta": {"type": str()}}:
                return i in self._kinds
            case {"type": str(kind)}:
                return kind not in ("content_block_start", "content_block_delta")
        return False

    def _note(self, event: Json) -> None:
        match event:
            case {"type": "message_start", "message": {"usage": usage}}:
                self._count(usage)
                self._request_tokens = self.usage.prompt_tokens
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._open(index, block)
            case {"type": "message_delta", "delta": dict(delta)}:
                self._ending |= {name: value for name, value in delta.items() if value}
                self._count(event.get("usage"))
            case {"type": "message_stop"}:
                self.complete = True
            case _ if event == _UPDATES_EVENT:
                self._shows_updates = True
            case {"type": "error"}:
                self._error = classify(Complaint.read(event))

    def _open(self, index: int, block: Json) -> None:
        kind = self._kinds[index] = block["type"]
        # The service counts searches only at the end, which may never come. An error is free.
        if kind == "web_search_tool_result" and isinstance(block.get("content"), list):
            self.usage = replace(self.usage, web_searches=self.usage.web_searches + 1)
        if self._listener is not None:
            if self._in_update and kind == "text":
                self._listener.block("thinking")  # or the two would run together as one passage
            self._listener.block(kind)
        self._in_update = False
        # A block's start may already hold some of its text.
        self._tell(index, f"{kind}_delta", block.get(kind))

    def _count(self, usage: object) -> None:
        """The counts are totals so far, and an event may leave any of them out."""
        if isinstance(usage, dict):
            counts = {ours: usage.get(theirs) for theirs, ours in _USAGE_FIELDS.items()}
            if isinstance(tools := usage.get("server_tool_use"), dict):
                counts["web_searches"] = tools.get("web_search_requests")
            given = {name: n for name, n in counts.items() if isinstance(n, int) and n >= 0}
            self.usage = replace(self.usage, **given)


def _assemble(events: list[Json]) -> list[Json]:
    """Return the blocks that checked events describe, with tool input still as `partial_json`."""
    drafts: dict[int, Json] = {}
    for event in events:
        if event["type"] == "content_block_start":
            drafts[event["index"]] = _opened(event["content_block"])
        elif event["type"] == "content_block_delta":
            _apply(event["delta"], drafts[event["index"]])
    return list(drafts.values())


def _opened(block: Json) -> Json:
    kind = block["type"]
    if kind in ("text", "thinking") and not isinstance(block.get(kind), str):
        return {**block, kind: ""}
    return dict(block)


def _apply(delta: Json, draft: Json) -> None:
    match delta:
        case {"type": kind} if name := _PIECE_FIELDS.get(kind):
            draft[name] = f"{draft.get(name) or ''}{delta[name]}"
        case {"type": "citations_delta", "citation": citation}:
            earlier = draft.get("citations")
            draft["citations"] = [*earlier, citation] if isinstance(earlier, list) else [citation]
        case {"type": "signature_delta" | "compaction_delta", **fields}:
            draft.update(fields)

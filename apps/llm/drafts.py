"""Content blocks while they are still arriving."""

from dataclasses import dataclass, field

from apps.text import clean

from .values import Json

# The deltas that each add a piece to a string, and the field that holds the piece.
PIECE_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}


@dataclass
class Stretch:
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
        delta = {"type": self.kind, PIECE_FIELDS[self.kind]: "".join(self._pieces)}
        return {"type": "content_block_delta", "index": self.index, "delta": delta}

    def _keep(self, piece: str) -> str:
        self._pieces.append(cleaned := clean(piece))
        return cleaned


def assemble(events: list[Json]) -> list[Json]:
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
        case {"type": kind} if name := PIECE_FIELDS.get(kind):
            draft[name] = f"{draft.get(name) or ''}{delta[name]}"
        case {"type": "citations_delta", "citation": citation}:
            earlier = draft.get("citations")
            draft["citations"] = [*earlier, citation] if isinstance(earlier, list) else [citation]
        case {"type": "signature_delta" | "compaction_delta", **fields}:
            draft.update(fields)

"""A reply that went on past the output limit is stored in pieces, and shown as one message.

The model gets each piece back as it wrote it. A piece that starts inside a code block has that
block's opening fence before its text, so that the narration filter knows it for code.
"""

import re
from copy import copy

from apps.contexts.models import Message

_FENCE = re.compile(r"^[ \t]*(`{3,}+|~{3,}+)([^`\n]*+)$", re.MULTILINE)


def pieces(last: Message) -> list[Message]:
    """Return this message and those that it continues, oldest first."""
    found = [last]
    while earlier := found[-1].continues:
        found.append(earlier)
    return found[::-1]


def whole(last: Message) -> Message:
    """Return a copy, not to be saved, that has the text of the earlier pieces too."""
    if not (last.continues_id or last.cut_off):
        return last
    joined, fence = copy(last), ""
    joined.text, joined.raw_text, joined.hidden, joined.spans = "", "", [], []
    joined.citations = []
    for piece in pieces(last):
        if _is_trimmed_at_a_cut(piece):
            joined.text += piece.raw_text
        else:
            shift = len(joined.raw_text)
            joined.spans += [[start + shift, end + shift] for start, end in piece.spans]
            joined.hidden += piece.hidden
            joined.text += piece.text.removeprefix(fence)
        joined.raw_text += piece.raw_text
        joined.citations += [each for each in piece.citations if each not in joined.citations]
        fence = open_fence(piece.text)
    return joined


def _is_trimmed_at_a_cut(piece: Message) -> bool:
    """The filter sees each piece alone, so what it took from an edge may be half a sentence."""
    raw = piece.raw_text
    if not piece.spans:  # only the white space at its edges is missing
        return piece.text == raw.strip()
    at_start = piece.continues_id and not raw[: piece.spans[0][0]].strip()
    return bool(at_start or (piece.cut_off and not raw[piece.spans[-1][1] :].strip()))


class Beginning:
    """What a reply in progress goes on from."""

    def __init__(self, cut_off: Message | None = None) -> None:
        self.message_id = cut_off.pk if cut_off else None
        self.text = whole(cut_off).text if cut_off else ""
        self.fence = open_fence(cut_off.text) if cut_off else ""

    def followed_by(self, piece: str) -> str:
        return self.text + piece[len(self.fence) :]


def open_fence(text: str) -> str:
    """Return the line that opens the code block in which this text ends, or ""."""
    marks = info = ""
    for found, rest in _FENCE.findall(text):
        if not marks:
            marks, info = found, rest
        elif found.startswith(marks) and not rest.strip():
            marks = ""
    return f"{marks}{info}\n" if marks else ""

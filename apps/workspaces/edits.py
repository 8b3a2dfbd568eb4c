"""Changing the text of a file while keeping every byte that the change doesn't touch."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, islice

from apps.text import clean, shorten
from apps.text.encoding import Format, detect
from apps.workspaces import lookalikes
from apps.workspaces.comparing import LineMatcher, shared_ends
from apps.workspaces.errors import WorkspaceError

_MAX_LINES_NAMED = 10
_MAX_QUOTED = 4000
# difflib finds more of what is unchanged, but its time grows with the square of the length.
_MAX_DIFFLIB_TOKENS = 2000
# The model can't tell kinds of line end, or invalid bytes, apart. So each is a token of its own.
_TOKEN = re.compile("[^\n\ufffd]+|.", re.DOTALL)


@dataclass(frozen=True)
class Edit:
    data: bytes
    count: int
    """How many matches were replaced."""
    line: int
    """The line of the first one."""


@dataclass(frozen=True)
class _Splice:
    start: int
    end: int
    text: str


def replace(data: bytes, old: str, new: str, *, everywhere: bool = False) -> Edit:
    """Replace `old`, as it was shown, with `new`, in the file's own encoding and line ends.

    Refuse a match that is empty, absent or overlapping, or repeated without `everywhere`.
    """
    if (found := detect(data)) is None:
        raise WorkspaceError("This is a binary file, which can't be edited as text.")
    old, new = found.show(Format().show(old)), found.show(Format().show(new))
    text = found.decode(data)
    shown = found.show(text)
    starts = _matches(shown, old, everywhere)
    if old == new:
        raise WorkspaceError("The old and the new text are the same, line ends aside.")
    changes = list(_differences(old, new))
    splices = (_Splice(at + c.start, at + c.end, c.text) for at in starts for c in changes)
    edited = _apply(data, text, found, _with_line_ends(splices, text, found))
    return Edit(edited, len(starts), _line_at(shown, starts[0]))


def rewrite(data: bytes, content: str) -> bytes:
    """Encode `content` like the file that it replaces: same encoding, BOM and first line end."""
    if (found := detect(data)) is None:
        return clean(content).encode()
    if "\r" not in content and (line_end := found.line_end.search(found.decode(data))):
        content = content.replace("\n", line_end[0])
    return found.bom + _encode(clean(content), found)


def _matches(shown: str, old: str, everywhere: bool) -> list[int]:
    if not old:
        raise WorkspaceError("The text to replace is empty. Quote the text next to the change.")
    starts: list[int] = []
    overlap = False
    while not overlap and (start := shown.find(old, starts[-1] + 1 if starts else 0)) >= 0:
        overlap = bool(starts) and start < starts[-1] + len(old)
        starts.append(start)
    if not starts:
        raise WorkspaceError(f"The text to replace is not in the file. {_hint(shown, old)}")
    if overlap:
        raise WorkspaceError(
            f"The text to replace has matches that overlap, at {_lines(shown, starts)}. "
            "Quote more of the text around it."
        )
    if len(starts) > 1 and not everywhere:
        raise WorkspaceError(
            f"The text to replace occurs {len(starts):,} times, at {_lines(shown, starts)}. "
            "Quote more of the text around it, or set replace_all."
        )
    return starts


def _hint(shown: str, old: str) -> str:
    if not (match := lookalikes.find(shown, old)):
        return "Read the file again and copy the text exactly, without the line numbers."
    before = shown[shown.rfind("\n", 0, match.start) + 1 : match.start]
    real = ("" if before.strip() else before) + shown[match]
    only_space = "".join(real.split()) == "".join(old.split())
    cause = "white space" if only_space else "case or look-alike characters"
    return (
        f"Line {_line_at(shown, match.start)} starts a match but for {cause}."
        f"{lookalikes.differences(real, old)} Copy this:\n{shorten(real, _MAX_QUOTED)}"
    )


def _line_at(shown: str, position: int) -> int:
    return shown.count("\n", 0, position) + 1


def _lines(shown: str, starts: list[int]) -> str:
    lines = dict.fromkeys(str(_line_at(shown, at)) for at in islice(starts, _MAX_LINES_NAMED))
    more = ", …" if len(starts) > _MAX_LINES_NAMED else ""
    return f"{'line' if len(lines) == 1 else 'lines'} {', '.join(lines)}{more}"


def _differences(old: str, new: str) -> Iterator[_Splice]:
    """Yield the parts of `old` that really change, so that quoted context keeps its bytes."""
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    offsets = [0, *accumulate(map(len, before))]
    is_long = max(len(before), len(after)) > _MAX_DIFFLIB_TOKENS
    matcher = LineMatcher(before, after) if is_long else SequenceMatcher(None, before, after)
    for kind, i, j, k, m in matcher.get_opcodes():
        if kind != "equal":
            removed, added = "".join(before[i:j]), "".join(after[k:m])
            head, tail = shared_ends(removed, added)
            yield _Splice(offsets[i] + head, offsets[j] - tail, added[head : len(added) - tail])


def _with_line_ends(splices: Iterable[_Splice], text: str, found: Format) -> Iterator[_Splice]:
    """Move splices from the shown text onto `text`. New lines end like the line they are put in."""
    line_ends: list[str] = []
    shown_at: list[int] = []
    hidden = [0]
    for match in found.line_end.finditer(text):
        line_ends.append(match[0])
        shown_at.append(match.start() - hidden[-1])
        hidden.append(hidden[-1] + len(match[0]) - 1)
    for splice in splices:
        first, last = bisect_left(shown_at, splice.start), bisect_left(shown_at, splice.end)
        line_end = line_ends[min(first, len(line_ends) - 1)] if line_ends else "\n"
        added = splice.text.replace("\n", line_end)
        yield _Splice(splice.start + hidden[first], splice.end + hidden[last], added)


def _apply(data: bytes, text: str, found: Format, splices: Iterable[_Splice]) -> bytes:
    """Cut the original bytes, because some encodings have two spellings of one character."""
    pieces = [found.bom]
    position, offset = 0, len(found.bom)
    for splice in splices:
        kept, removed = text[position : splice.start], text[splice.start : splice.end]
        start = offset + len(kept.encode(found.encoding, found.errors))
        end = start + len(removed.encode(found.encoding, found.errors))
        if data[offset:end].decode(found.encoding, found.errors) != kept + removed:
            raise WorkspaceError(
                f"The file is not regular {found.encoding}, so an edit could damage it. "
                "Change it with a command."
            )
        pieces += [data[offset:start], _encode(splice.text, found)]
        position, offset = splice.end, end
    return b"".join([*pieces, data[offset:]])


def _encode(text: str, found: Format) -> bytes:
    try:
        return text.encode(found.encoding)
    except UnicodeEncodeError as error:
        character = text[error.start]
        raise WorkspaceError(
            f"The file is in {found.encoding}, which has no {character} (U+{ord(character):04X}). "
            "Use an escape or another character, or convert the file first."
        ) from error

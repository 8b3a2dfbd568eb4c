"""Diffs as the rows of a table. They are drawn here, as a template is too slow for a long one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from django.utils.safestring import SafeString

from apps.web.rendering.highlighting import MAX_CHARACTERS, exact_lines
from apps.web.rendering.invisible import reveal
from apps.workspaces import pictures
from apps.workspaces.comparing import LineMatcher
from apps.workspaces.snapshots import FileDiff
from apps.workspaces.snapshots.deltas import LINK

COLOURED_FILES = 20
CARD_FILES = 50
CARD_LINES = 1000
CARD_CHARACTERS = 100_000
"""What a card draws of its diff. The rest is on a page of plain text."""
MAX_ROWS = 2000
"""A longer comparison of two texts is drawn as plain text."""

_FILE_NAMES = re.compile(r"\A--- .*\n\+\+\+ .*\n")
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_HUNK_LENGTHS = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))?")
_CUT = re.compile(r"\[… [\d,]+ characters left out …\]")
_MODES = {"100755": "executable", "120000": "a link"}
_SIDES = {"+": 1, "-": 1, " ": 2}
_CLASSES = {"+": "add", "-": "remove", " ": "same"}


class Line(NamedTuple):
    sign: str
    """Empty for a line that is about the diff, and not of the file."""
    text: str
    number: int | None = None


_TOO_LARGE = Line("", "Too large to show.")


@dataclass(frozen=True)
class Diff:
    lines: list[Line]
    path: str = ""
    coloured: bool = False
    """As the language that the path names. That is too slow for much text."""

    @property
    def added(self) -> int:
        return sum(line.sign == "+" for line in self.lines)

    @property
    def removed(self) -> int:
        return sum(line.sign == "-" for line in self.lines)

    @property
    def is_cut(self) -> bool:
        return any(not line.sign and _CUT.fullmatch(line.text) for line in self.lines)

    @property
    def plain(self) -> SafeString:
        """For a diff that has too many lines for a table."""
        return reveal("\n".join(line.sign + line.text for line in _without_crlf(self.lines)))

    @property
    def is_long(self) -> bool:
        return len(self.lines) > MAX_ROWS

    @property
    def rows(self) -> SafeString:
        shown = _without_crlf(self.lines)
        hunks = (list(lines) for _, lines in groupby(shown, key=lambda line: not line.sign))
        language = self.path if self.coloured else ""
        return SafeString("".join(row for hunk in hunks for row in _rows(hunk, language)))


class Excerpt(NamedTuple):
    files: list[Diff]
    parts: list[tuple[Diff, Diff]]
    """The first files, each with the part of it that is drawn."""
    is_whole: bool

    @property
    def added(self) -> int:
        return sum(diff.added for diff in self.files)

    @property
    def removed(self) -> int:
        return sum(diff.removed for diff in self.files)

    @property
    def is_cut(self) -> bool:
        """Whether lines were left out before the diff was stored, so its counts are too low."""
        return any(diff.is_cut or _TOO_LARGE in diff.lines for diff in self.files)


def parse(unified: str, path: str = "") -> Diff:
    body = _FILE_NAMES.sub("", unified).removesuffix("\n")
    lines = list(_numbered(body.split("\n"))) if body else []
    return Diff(lines, path, coloured=len(unified) <= MAX_CHARACTERS)


def of_file(file: FileDiff, position: int) -> Diff:
    """Only the first files of a list are coloured."""
    return parse(file.text, file.path if position <= COLOURED_FILES else "")


def parse_files(unified: str) -> list[Diff]:
    """Hunks are counted through, as a file's own lines can look like the names of another."""
    files: list[tuple[str, list[str]]] = []
    left, old_path = 0, ""
    for text in unified.removesuffix("\n").split("\n"):
        if left <= 0 and text.startswith("--- "):
            old_path = text.removeprefix("--- a/")
        elif left <= 0 and text.startswith("+++ "):
            new_path = old_path if text == "+++ /dev/null" else text.removeprefix("+++ b/")
            renamed = old_path not in (new_path, "--- /dev/null")
            files.append((f"{old_path} → {new_path}" if renamed else new_path, []))
        elif files:
            files[-1][1].append(text)
            if hunk := _HUNK_LENGTHS.match(text):
                left = int(hunk[1] or 1) + int(hunk[2] or 1)
            else:
                left = 0 if _CUT.fullmatch(text) else left - _SIDES.get(text[:1], 0)
    coloured = len(unified) <= MAX_CHARACTERS
    return [Diff(list(_numbered(lines)), path, coloured) for path, lines in files]


def excerpt(files: list[Diff]) -> Excerpt:
    """Return as much of the diffs' beginning as a card draws."""
    parts: list[tuple[Diff, Diff]] = []
    rows, room, is_whole = CARD_LINES, CARD_CHARACTERS, len(files) <= CARD_FILES
    for position, diff in enumerate(files[:CARD_FILES], 1):
        lines = []
        for line in diff.lines[:rows]:
            lines.append(line._replace(text=line.text[:room]))
            if not (room := room - len(lines[-1].text)):
                break
        rows -= len(lines)
        parts.append((diff, Diff(lines, diff.path, diff.coloured and position <= COLOURED_FILES)))
        if lines != diff.lines:
            return Excerpt(files, parts, is_whole=False)
    return Excerpt(files, parts, is_whole)


def between(before: str, after: str) -> Diff:
    old, new = (text.split("\n") if text else [] for text in (before, after))
    lines: list[Line] = []
    for kind, a, b, c, d in LineMatcher(old, new).get_opcodes():
        lines += (Line(" " if kind == "equal" else "-", text) for text in old[a:b])
        lines += (Line("+", text) for text in new[c:d] if kind != "equal")
    return Diff(lines)


def mode_note(file: FileDiff) -> str:
    """Say in words what git says in a mode."""
    old, new = (_MODES.get(mode, "") for mode in (file.old_mode, file.new_mode))
    if file.kind in ("added", "deleted"):
        return (old or new).capitalize()
    if old == new:
        return ""
    return f"Now {new}" if new else f"No longer {old}"


def _numbered(lines: list[str]) -> Iterator[Line]:
    old = new = 0
    counting = False
    for text in lines:
        if (sign := text[:1]) in _CLASSES:
            yield Line(sign, text[1:], (old if sign == "-" else new) if counting else None)
            old, new = old + (sign != "+"), new + (sign != "-")
            continue
        yield Line("", text)
        if hunk := _HUNK.match(text):
            old, new, counting = int(hunk[1]), int(hunk[2]), True
        elif _CUT.fullmatch(text):
            counting = False


def _without_crlf(lines: list[Line]) -> list[Line]:
    """Where every line ends in CRLF, say so once. Any other carriage return keeps its mark."""
    ended = [
        line
        for line, following in pairwise([*lines, Line("", "")])
        if line.sign and (following.sign or not following.text.startswith("\\"))
    ]
    if not ended or not all(line.text.endswith("\r") for line in ended):
        return lines
    plain = {line: line._replace(text=line.text[:-1]) for line in ended}
    return [*(plain.get(line, line) for line in lines), Line("", "Lines end in CRLF.")]


def _rows(hunk: list[Line], path: str) -> Iterator[str]:
    """Each side is coloured as the text that it is, so a string may span lines."""
    old, new = (
        iter(exact_lines([line.text for line in hunk if line.sign in signs], path))
        for signs in ((" ", "-"), (" ", "+"))
    )
    for line in hunk:
        if not line.sign:
            yield f'<tr class="hunk"><td colspan="3">{reveal(line.text)}</td></tr>'
            continue
        before = next(old) if line.sign != "+" else ""
        html = next(new) if line.sign != "-" else before
        yield (
            f'<tr class="{_CLASSES[line.sign]}"><td class="line">{line.number or ""}</td>'
            f'<td class="sign">{line.sign}</td><td>{html}</td></tr>'
        )


def picture_sides(file: FileDiff) -> list[tuple[str, str, str]]:
    """Return the label, path and blob of each version of a file that can be shown as a picture."""
    sides = [
        ("Before", file.old_path, file.old_blob, file.old_mode),
        ("After", file.path, file.new_blob, file.new_mode),
    ]
    return [
        (label, path, blob)
        for label, path, blob, mode in sides[file.old_blob == file.new_blob :]
        if blob and mode != LINK and pictures.is_picture(path)
    ]

"""Deltas as a patch for `git apply`, and as diffs for pages.

Git compares two trees that hold only the files in question. The repository is bare, so no
.gitattributes has a say.
"""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import IO, Literal

from apps.errors import DiskFull
from apps.text import clean
from apps.text.encoding import MAX_TEXT_BYTES, Format, detect
from apps.workspaces import git
from apps.workspaces.errors import TooLarge
from apps.workspaces.snapshots import objects, trees
from apps.workspaces.snapshots.deltas import EXECUTABLE, LINK, PLAIN, Delta, Version, net
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.workspace import Workspace

MAX_PATCH_BYTES = 200 * 2**20
MAX_COMPARED_BYTES = 20 * 2**20
"""The lines of a larger file are not counted or shown."""
MAX_DIFF_BYTES = 500_000
MAX_DIFFS_BYTES = 10_000_000

_RENAMES = ("--find-renames", "--no-rename-empty")
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?", re.MULTILINE)
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_KINDS = {PLAIN: "a plain file", EXECUTABLE: "executable", LINK: "a link"}
_Kind = Literal["added", "deleted", "changed", "renamed"]


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str
    kind: _Kind
    binary: bool
    added: int
    removed: int
    old_mode: str
    """Empty where there is no file, like `new_mode`."""
    new_mode: str
    text: str = ""
    too_large: bool = False
    """There are lines to show, but `text` leaves them out."""
    old_blob: str = ""
    new_blob: str = ""

    @property
    def header(self) -> str:
        old = f"a/{self.old_path}" if self.old_mode else "/dev/null"
        new = f"b/{self.path}" if self.new_mode else "/dev/null"
        return "".join(line.replace("\n", "\\n") + "\n" for line in (f"--- {old}", f"+++ {new}"))

    @property
    def annotated(self) -> str:
        """The diff, with a line for each thing that its hunks can't show."""
        new_kind = self.new_mode not in ("", self.old_mode or PLAIN)
        notes = [
            (new_kind, f"Now {_KINDS.get(self.new_mode)}."),
            (self.binary, "Binary, so there are no lines to show."),
            (self.too_large, "Too large to show."),
        ]
        lines = "".join(f"{note}\n" for applies, note in notes if applies)
        return self.header + lines + self.text.removeprefix(self.header)


def patch(workspace: Workspace, deltas: Iterable[Delta]) -> bytes:
    """Return the deltas' net effect. Raise TooLarge past MAX_PATCH_BYTES."""
    if not (changes := net(deltas)):
        return b""
    # `git apply` lets a folder take a link's place only if the link is plainly deleted.
    drops_a_link = any(before and before.mode == LINK and not after for _, before, after in changes)
    renames = ("--no-renames",) if drops_a_link else _RENAMES
    options = ("--patch", "--binary", "--full-index", *renames)
    with objects.opened(workspace) as store, _compare(store, changes, *options) as output:
        if os.fstat(output.fileno()).st_size > MAX_PATCH_BYTES:
            raise TooLarge(f"The patch is over {MAX_PATCH_BYTES // 2**20} MB. Download a zip.")
        return output.read()


def describe(
    workspace: Workspace, deltas: Iterable[Delta], *, max_lines: int = 2000, max_files: int = 500
) -> list[FileDiff]:
    """Describe each file of the deltas' net effect, with three processes at most."""
    if not (changes := net(deltas)):
        return []
    with objects.opened(workspace) as store:
        counted = list(_count(store, changes))
        # Git takes UTF-16 for binary, so such files are compared again as UTF-8.
        binary = {delta.path for diff, delta in counted[:max_files] if diff.binary}
        binary |= {diff.old_path for diff, _ in counted[:max_files] if diff.binary}
        readable = [_as_utf8(store, each) if each.path in binary else each for each in changes]
        if readable != changes:
            counted = list(_count(store, readable))
        # All are compared as plain files, or git would make two diffs of one that became a link.
        wanted = [
            Delta(str(number), old and Version(PLAIN, old.blob), new and Version(PLAIN, new.blob))
            for number, (diff, (_, old, new)) in enumerate(counted[:max_files])
            if 0 < diff.added + diff.removed <= max_lines
        ]
        hunks = _hunks(store, wanted) if wanted else {}
    return [_with_text(diff, hunks.get(number)) for number, (diff, _) in enumerate(counted)]


def outline(workspace: Workspace, deltas: Iterable[Delta]) -> list[FileDiff]:
    """Describe each file without its text. The blobs of a UTF-16 file are copies in UTF-8."""
    if not (changes := net(deltas)):
        return []
    with objects.opened(workspace) as store:
        counted = list(_count(store, changes))
        wide = {
            path
            for diff, _ in counted
            if diff.binary
            for path, blob in ((diff.old_path, diff.old_blob), (diff.path, diff.new_blob))
            if blob and next(store.chunks(blob)).startswith(_UTF16_MARKS)
        }
        if wide:
            readable = [_as_utf8(store, each) if each.path in wide else each for each in changes]
            counted = list(_count(store, readable))
    return [diff for diff, _ in counted]


def replaced_lines(store: Store, old_blob: str, new_blob: str) -> list[tuple[range, range]]:
    """Return each run of old lines with the new lines in its place. Lines count from 0."""

    def span(start: bytes, count: bytes) -> range:
        # Git names an empty run by the line before it.
        first = int(start) - (count != b"0")
        return range(first, first + int(count or 1))

    old, new = (Version(PLAIN, blob) if blob else None for blob in (old_blob, new_blob))
    with _compare(store, [Delta("file", old, new)], "--patch", "--text", "-U0") as output:
        return [(span(a, b), span(c, d)) for a, b, c, d in _HUNK.findall(output.read())]


def _compare(store: Store, deltas: list[Delta], *options: str) -> AbstractContextManager[IO[bytes]]:
    old = trees.build(store, {path: before for path, before, _ in deltas if before})
    new = trees.build(store, {path: after for path, _, after in deltas if after})
    threshold = f"core.bigFileThreshold={MAX_COMPARED_BYTES}"
    return git.output(store.git_dir, "-c", threshold, "diff-tree", "-r", *options, old, new)


def _count(store: Store, changes: list[Delta]) -> Iterator[tuple[FileDiff, Delta]]:
    """Yield each file without its text, and with the two versions that were compared."""
    by_path = {delta.path: delta for delta in changes}
    with _compare(store, changes, "--numstat", "-z", *_RENAMES) as output:
        fields = iter(os.fsdecode(output.read()).split("\0")[:-1])
    for field in fields:
        added, removed, path = field.split("\t", 2)
        old_path, path = (path, path) if path else (next(fields), next(fields))
        before, after = by_path[old_path].before, by_path[path].after
        uncounted = added == "-"
        sides = [side.blob for side in (before, after) if side]
        binary = uncounted and any(b"\0" in next(store.chunks(blob))[:8000] for blob in sides)
        kind: _Kind = "changed" if before and after else "added" if after else "deleted"
        diff = FileDiff(
            path=clean(path),
            old_path=clean(old_path),
            kind="renamed" if path != old_path else kind,
            binary=binary,
            added=0 if uncounted else int(added),
            removed=0 if uncounted else int(removed),
            old_mode=before.mode if before else "",
            new_mode=after.mode if after else "",
            too_large=uncounted and not binary,
            old_blob=before.blob if before else "",
            new_blob=after.blob if after else "",
        )
        yield diff, Delta(path, before, after)


def _as_utf8(store: Store, delta: Delta) -> Delta:
    def converted(side: Version | None) -> Version | None:
        if not side or store.size(side.blob) > MAX_TEXT_BYTES:
            return side
        if not (found := detect(next(store.chunks(side.blob)))):
            return side
        text = clean(found.decode(store.read(side.blob)))
        return Version(side.mode, store.add(text.encode()))

    try:
        before, after = converted(delta.before), converted(delta.after)
    except DiskFull:
        return delta
    # Git would not list a file of which only the encoding changed.
    return delta if before == after else Delta(delta.path, before, after)


def _hunks(store: Store, numbered: list[Delta]) -> dict[int, bytes]:
    """Return the hunks of files that are named by numbers, less those past the limits in bytes."""
    spans: dict[int, tuple[int, int]] = {}
    with _compare(store, numbered, "--patch", "--no-renames") as output:
        number, position, at_start = 0, 0, True
        while piece := output.readline(objects.CHUNK_BYTES):
            if at_start and piece.startswith(b"diff --git "):
                number = int(piece.rpartition(b"/")[2])
            elif number in spans or piece.startswith(b"@@ "):
                spans[number] = spans.get(number, (position,))[0], position + len(piece)
            position, at_start = position + len(piece), piece.endswith(b"\n")
        hunks, room = {}, MAX_DIFFS_BYTES
        for number, (start, end) in sorted(spans.items()):
            if end - start <= min(MAX_DIFF_BYTES, room):
                output.seek(start)
                hunks[number] = output.read(end - start)
                room -= end - start
        return hunks


def _with_text(diff: FileDiff, hunks: bytes | None) -> FileDiff:
    if hunks is None:
        return replace(diff, too_large=diff.too_large or diff.added + diff.removed > 0)
    return replace(diff, text=diff.header + clean((detect(hunks) or Format()).decode(hunks)))

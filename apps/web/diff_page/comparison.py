"""Two versions of a file as rows, and which of the rows one request draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from apps.errors import TooLarge
from apps.text import clean
from apps.text.encoding import Format, detect
from apps.workspaces import snapshots
from apps.workspaces.snapshots import diffs
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.workspace import Workspace

MAX_BYTES = 5 * 2**20
MAX_LINES = 100_000
CONTEXT_LINES = 3
MORE_LINES = 20
PART_ROWS = 120
"""How many rows one request draws. Each further part is fetched as it comes into view."""

Show = Literal["changes", "more", "all"]


class Row(NamedTuple):
    """Lines that stand side by side. They count from 0, and None is no line."""

    old: int | None
    new: int | None
    changed: bool


class Gap(NamedTuple):
    """Rows that are not drawn yet."""

    rows: range
    old: range
    """The numbers of its old lines, from 1, so that the page can find a comment's line."""
    new: range


class Later(NamedTuple):
    """A gap that is fetched as it comes into view, without anyone asking."""

    gap: Gap
    height: int


@dataclass(frozen=True)
class Comparison:
    old: list[str]
    """Each line has its line end, if there is one."""
    new: list[str]
    rows: list[Row]
    near_changes: frozenset[int]

    def parts(self, span: range, show: Show) -> tuple[list[Row | Gap], list[Later]]:
        """Return what to draw of these rows now, and what to fetch later."""
        spans = list(self._spans(span, show))
        first, *others = [spans[at : at + PART_ROWS] for at in range(0, len(spans), PART_ROWS)]
        now = [self.rows[each.start] if len(each) == 1 else self._gap(each) for each in first]
        return now, [Later(self._gap(range(p[0].start, p[-1].stop)), len(p)) for p in others]

    def _gap(self, span: range) -> Gap:
        rows = self.rows[span.start : span.stop]
        old = [row.old + 1 for row in rows if row.old is not None]
        new = [row.new + 1 for row in rows if row.new is not None]
        return Gap(span, *(range(n[0], n[-1] + 1) if n else range(0) for n in (old, new)))

    def _spans(self, span: range, show: Show) -> Iterator[range]:
        """Yield each row that is shown by itself, and those of a gap together."""

        def is_shown(row: int) -> bool:
            if show == "more":  # from each end of a gap that has a change beyond it
                is_early = span.start > 0 and row < span.start + MORE_LINES
                return is_early or (len(self.rows) > span.stop and row >= span.stop - MORE_LINES)
            return show == "all" or row in self.near_changes

        for shown, group in groupby(span, is_shown):
            rows = list(group)
            if shown or len(rows) <= CONTEXT_LINES:
                yield from (range(row, row + 1) for row in rows)
            else:
                yield range(rows[0], rows[-1] + 1)


@lru_cache(maxsize=4)  # A long file is asked for again with each of its parts.
def compare(workspace: Workspace, old_blob: str, new_blob: str) -> Comparison:
    with snapshots.opened(workspace) as store:
        old, new = lines_of(store, old_blob), lines_of(store, new_blob)
        if old and new:
            replaced = diffs.replaced_lines(store, old_blob, new_blob)
        else:
            replaced = [(range(len(old)), range(len(new)))]
    rows: list[Row] = []
    near: set[int] = set()
    i = j = 0
    for removed, added in replaced:
        rows += (Row(i + n, j + n, changed=False) for n in range(removed.start - i))
        start = len(rows)
        rows += (Row(a, b, changed=True) for a, b in zip_longest(removed, added))
        near.update(range(start - CONTEXT_LINES, len(rows) + CONTEXT_LINES))
        i, j = removed.stop, added.stop
    rows += (Row(i + n, j + n, changed=False) for n in range(len(old) - i))
    return Comparison(old, new, rows, frozenset(near))


def lines_of(store: Store, blob: str) -> list[str]:
    """Return a version's lines as git counts them. An empty `blob` stands for no file."""
    if not blob:
        return []
    if store.size(blob) > MAX_BYTES or (data := store.read(blob)).count(b"\n") > MAX_LINES:
        raise TooLarge(
            f"This file is over {MAX_BYTES // 2**20} MB or {MAX_LINES:,} lines, the limits for "
            "showing one. The patch has all of it."
        )
    encoding = (detect(data) or Format()).encoding
    *ended, last = (clean(line.decode(encoding, "replace")) for line in data.split(b"\n"))
    return [f"{line}\n" for line in ended] + [last] * bool(last)

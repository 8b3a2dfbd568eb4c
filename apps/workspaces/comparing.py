"""Finding the lines that two texts share."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import takewhile
from operator import eq

_WINDOW_LINES = 50


class LineMatcher(SequenceMatcher[str]):
    """Takes about linear time, where difflib's can be cubic. A diff may not be the shortest.

    Lines that each side has once are paired first, as in a patience diff. difflib gets only what
    lies between those, a window at a time.
    """

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self.old, self.new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for i, j, size in self._matches():
            last = blocks[-1] if blocks else None
            if last and (last.a + last.size, last.b + last.size) == (i, j):
                blocks[-1] = Match(last.a, last.b, last.size + size)
            elif size:
                blocks.append(Match(i, j, size))
        return [*blocks, Match(len(self.old), len(self.new), 0)]

    def _matches(self) -> Iterator[tuple[int, int, int]]:
        i = j = 0
        for a, b in [*_anchors(self.old, self.new), (len(self.old), len(self.new))]:
            for x, y, size in _between_anchors(self.old[i:a], self.new[j:b]):
                yield i + x, j + y, size
            yield a, b, int(a < len(self.old))
            i, j = a + 1, b + 1


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """Count the items that both begin with, and those of the rest that both end with."""
    head = sum(takewhile(bool, map(eq, old, new)))
    return head, sum(takewhile(bool, map(eq, reversed(old[head:]), reversed(new[head:]))))


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Return the places of the most lines that each side has once, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    # The longest increasing subsequence: ends[n] is the lowest end of one with n + 1 places.
    ends: list[int] = []
    earlier: dict[int, tuple[int, int | None]] = {}
    for i, line in enumerate(old):
        if (j := places.get(line)) is not None:
            length = bisect_left(ends, j)
            earlier[j] = i, ends[length - 1] if length else None
            ends[length : length + 1] = [j]
    found, j = [], ends[-1] if ends else None
    while j is not None:
        found.append((earlier[j][0], j))
        j = earlier[j][1]
    return found[::-1]


def _between_anchors(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int]]:
    head, tail = shared_ends(old, new)
    yield 0, 0, head
    lengths = len(old) - head - tail, len(new) - head - tail
    windows = math.ceil(max(lengths) / _WINDOW_LINES) if all(lengths) else 0
    for window in range(windows):
        a, b, c, d = (head + n * at // windows for n in lengths for at in (window, window + 1))
        for i, j, size in SequenceMatcher(None, old[a:b], new[c:d]).get_matching_blocks():
            yield a + i, c + j, size
    yield len(old) - tail, len(new) - tail, tail

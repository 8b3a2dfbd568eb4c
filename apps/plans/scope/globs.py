"""A step's `writes`: globs that start at the workspace's root.

`*`, `?` and `[…]` stay within one name, `**` is any number of folders, `{a,b}` is either, a plain
name covers all that is under it, and a leading `!` takes files out again.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice

Glob = tuple[str, ...]
_ANY_DEPTH = "**"
_MAX_ALTERNATIVES = 32
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_WILD = re.compile(r"[*?\[\]]")


def match(globs: Sequence[str], path: str) -> bool:
    names = tuple(path.split("/"))

    def is_in(written: Iterable[str]) -> bool:
        return any(_meet(glob, names, _fits, wild=False) for w in written for glob in _read(w))

    return is_in(_included(globs)) and not is_in(g[1:] for g in globs if g.startswith("!"))


def overlap(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether some path may match both. In doubt, it may."""
    return _overlap(tuple(first), tuple(second))


@lru_cache(maxsize=2**14)
def _overlap(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """A plan's card asks this of every pair of steps, each time that it is drawn."""
    ones, others = ({g for w in _included(side) for g in _read(w)} for side in (first, second))
    return any(_meet(one, other, _may_agree, wild=True) for one in ones for other in others)


def _included(globs: Sequence[str]) -> Iterator[str]:
    return (glob for glob in globs if not glob.startswith("!"))


@lru_cache(maxsize=1024)
def _read(written: str) -> list[Glob]:
    found = []
    for text in islice(_alternatives(written), _MAX_ALTERNATIVES):
        names = tuple(name for name in text.split("/") if name not in ("", "."))
        # Brackets may be part of a folder's name.
        is_folder = text.endswith("/") or not names or not {"*", "?"} & set(names[-1])
        if text:
            found.append((*names, _ANY_DEPTH) if is_folder else names)
    return found


def _alternatives(text: str) -> Iterator[str]:
    if braces := _BRACES.search(text):
        for choice in braces[1].split(","):
            yield from _alternatives(text[: braces.start()] + choice + text[braces.end() :])
    else:
        yield text


def _meet(one: Glob, other: Glob, agree: Callable[[str, str], bool], *, wild: bool) -> bool:
    """Walk both a name at a time. `wild` says that `other` is a glob too, and not a path."""
    reached, seen = [(0, 0)], set()
    while reached:
        if (place := reached.pop()) in seen:
            continue
        seen.add(place)
        i, j = place
        a, b = one[i : i + 1], other[j : j + 1]
        if not a and not b:
            return True
        if a == (_ANY_DEPTH,) or (wild and b == (_ANY_DEPTH,)):
            reached += [(i + len(a), j), (i, j + len(b))]
        elif a and b and agree(a[0], b[0]):
            reached.append((i + 1, j + 1))
    return False


def _fits(pattern: str, name: str) -> bool:
    # Web frameworks have folders that are really named "[id]".
    return name == pattern or fnmatchcase(name, pattern)


def _may_agree(one: str, other: str) -> bool:
    a, b = _WILD.split(one), _WILD.split(other)
    if len(a) == 1 or len(b) == 1:
        return _fits(one, other) or _fits(other, one)
    heads = a[0].startswith(b[0]) or b[0].startswith(a[0])
    return heads and (a[-1].endswith(b[-1]) or b[-1].endswith(a[-1]))

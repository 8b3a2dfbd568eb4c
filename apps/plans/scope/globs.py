"""A step's `writes`: globs that start at the workspace's root.

`*`, `?` and `[…]` stay within one name, `**` is any number of folders, `{a,b}` is either, a plain
name covers all that is under it, and a leading `!` takes files out again.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import groupby, islice

Glob = tuple[str, ...]
_ANY_DEPTH = "**"
_MAX_ALTERNATIVES = 32
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_WILD = re.compile(r"[*?\[\]]")
_WILD_OR_BRACE = re.compile(r"[*?\[\]{}]")
MAX_COMPARISONS = 400_000
"""Name comparisons for one plan. After that, similar globs are assumed to overlap."""


def match(globs: Sequence[str], path: str) -> bool:
    names = tuple(path.split("/"))

    def is_in(written: Iterable[str]) -> bool:
        return any(
            _match_names(glob, names, _name_matches, wild=False)
            for w in written
            for glob in _parse(w)
        )

    return is_in(_included(globs)) and not is_in(g[1:] for g in globs if g.startswith("!"))


def overlap(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether some path may match both lists. When unsure, say that it may."""
    return any(_may_share_a_path(a, b) for a in _included(first) for b in _included(second))


@lru_cache(maxsize=64)
def overlaps(lists: tuple[tuple[str, ...], ...]) -> list[set[int]]:
    """For each list of globs, return the positions of the other lists that `overlap` it.

    Only globs that begin and end alike are compared. Sets of globs are the bits of an integer.
    """
    globs: list[str] = []
    owners, members = [], [0] * len(lists)
    for owner, written in enumerate(lists):
        for glob in dict.fromkeys(filter(None, _included(written))):
            members[owner] |= 1 << len(globs)
            owners.append(owner)
            globs.append(glob)
    same_start = _sharing_a_prefix([_fixed_start(glob) for glob in globs])
    same_end = _sharing_a_prefix([_fixed_end(glob)[::-1] for glob in globs])
    found: list[set[int]] = [set() for _ in lists]
    settled, allowance = list(members), MAX_COMPARISONS
    for index, (owner, glob) in enumerate(zip(owners, globs, strict=True)):
        candidates = same_start[index] & same_end[index] & ((1 << index) - 1)
        while candidates := candidates & ~settled[owner]:
            other = candidates.bit_length() - 1
            candidates ^= 1 << other
            if allowance >= 0:
                allowance -= _size(glob) * _size(globs[other])
            if allowance < 0 or _may_share_a_path(glob, globs[other]):
                found[owner].add(owners[other])
                found[owners[other]].add(owner)
                settled[owner] |= members[owners[other]]
    return found


def _may_share_a_path(one: str, other: str) -> bool:
    return any(
        _match_names(a, b, _may_share_a_name, wild=True) for a in _parse(one) for b in _parse(other)
    )


def _size(written: str) -> int:
    """Estimate the cost of comparing a glob: its number of names, with long ones weighted."""
    return sum(map(len, _parse(written))) * (1 + len(written) // 100) + 1


def _fixed_start(written: str) -> str:
    """Return how every matching path begins, if a slash is added to its end."""
    fixed, *rest = _WILD_OR_BRACE.split(written, maxsplit=1)
    *folders, partial = (fixed if rest else f"{fixed}/").split("/")
    start = "".join(f"{name}/" for name in folders if name not in ("", "."))
    return start if partial == "." else start + partial


def _fixed_end(written: str) -> str:
    """Return how every matching path ends: "" for a plain name, which may be a folder."""
    name = written.rpartition("/")[2].rpartition("}")[2]
    return _WILD_OR_BRACE.split(name)[-1] if "*" in name or "?" in name else ""


def _sharing_a_prefix(texts: list[str]) -> list[int]:
    """For each text, return the set of those that it begins with or that begin with it."""
    ordered = sorted(range(len(texts)), key=texts.__getitem__)
    equal = {
        text: sum(1 << index for index in group)
        for text, group in groupby(ordered, key=texts.__getitem__)
    }
    # Each text's parent is the longest other text that it begins with.
    parents: dict[str, str] = {}
    chain: list[str] = []
    shorter, longer = dict(equal), dict(equal)
    for text in equal:
        while chain and not text.startswith(chain[-1]):
            chain.pop()
        if chain:
            parents[text] = chain[-1]
            shorter[text] |= shorter[chain[-1]]
        chain.append(text)
    for text, parent in reversed(parents.items()):
        longer[parent] |= longer[text]
    return [shorter[text] | longer[text] for text in texts]


def _included(globs: Sequence[str]) -> Iterator[str]:
    return (glob for glob in globs if not glob.startswith("!"))


@lru_cache(maxsize=1024)
def _parse(written: str) -> list[Glob]:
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


def _match_names(one: Glob, other: Glob, same: Callable[[str, str], bool], *, wild: bool) -> bool:
    """Match a glob against a path or, with `wild`, another glob, one name at a time."""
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
        elif a and b and same(a[0], b[0]):
            reached.append((i + 1, j + 1))
    return False


def _name_matches(pattern: str, name: str) -> bool:
    # Web frameworks have files and folders that are really named "[id]".
    return fnmatchcase(name, pattern) or fnmatchcase(name, pattern.replace("[", "[[]"))


def _may_share_a_name(one: str, other: str) -> bool:
    a, b = _WILD.split(one), _WILD.split(other)
    if len(a) == 1 or len(b) == 1:
        return _name_matches(one, other) or _name_matches(other, one)
    heads = a[0].startswith(b[0]) or b[0].startswith(a[0])
    return heads and (a[-1].endswith(b[-1]) or b[-1].endswith(a[-1]))

"""Regular expressions on RE2, which tries any number of them in one linear pass."""

import re
from collections.abc import Callable, Iterable
from typing import TypeAlias

import re2  # type: ignore[import-untyped]

Matcher: TypeAlias = Callable[[bytes], list[int] | None]
"""Returns the indexes of the patterns that match, in any order, or None."""

_TOKEN = re.compile(r"(\(\?[-a-z]*:|\{[\d,]+\}|[()|*+?])|\[(?:\\.|[^\]])+\]|\\p?.|.")
_OPTIONS = re2.Options()
_OPTIONS.case_sensitive = False
_OPTIONS.max_mem = 32 << 20


def whole(patterns: Iterable[str]) -> Matcher:
    """Match a text from end to end."""
    return _fill(re2.Set.FullMatchSet(_OPTIONS), patterns)


def anywhere(patterns: Iterable[str]) -> Matcher:
    """Match any part of a text."""
    return _fill(re2.Set.SearchSet(_OPTIONS), patterns)


def beginning(patterns: Iterable[str]) -> Matcher:
    """Match a text that more text could turn into a whole match."""
    # RE2 has no partial matching, so the end of the text stands in for any character.
    return whole(
        _TOKEN.sub(lambda token: token[1] or rf"(?:{token[0]}|\z)", pattern) for pattern in patterns
    )


def eraser(patterns: Iterable[str]) -> Callable[[bytes], bytes]:
    """Replace each match with a space."""
    compiled = re2.compile("|".join(patterns).encode(), _OPTIONS)
    return lambda text: compiled.sub(b" ", text)


def _fill(matcher: re2.Set, patterns: Iterable[str]) -> Matcher:
    for pattern in patterns:
        matcher.Add(pattern)
    matcher.Compile()
    match: Matcher = matcher.Match
    return match

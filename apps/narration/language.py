"""Compiles the files in `rules/` for RE2, which tries any number of patterns in one pass."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias

import re2  # type: ignore[import-untyped]

_RULES = Path(__file__).with_name("rules")
_LIST_NAME = re.compile(r"<(\w+)>")
_BETWEEN_PHRASES = re.compile(r",\s+")

Matcher: TypeAlias = Callable[[bytes], list[int] | None]
"""Returns the indexes of the patterns that match, in any order, or None."""

_TOKEN = re.compile(r"(\(\?[-a-z]*:|\{[\d,]+\}|[()|*+?])|\[(?:\\.|[^\]])+\]|\\p?.|.")
_OPTIONS = re2.Options()
_OPTIONS.case_sensitive = False
_OPTIONS.max_mem = 32 << 20


class Hide(Enum):
    """When a sentence is hidden."""

    NEVER = "never"
    AS_FILLER = "as_filler"
    NEXT_TO_TOOL = "next_to_tool"
    BEFORE_TOOL = "before_tool"
    ALWAYS = "always"


@dataclass(frozen=True)
class Kind:
    """One kind of narration in one language. `rules/en.toml` explains the fields."""

    pattern: str
    hide: Hide
    unless: Matcher | None
    only: Matcher | None
    content: Matcher
    doubt: Matcher
    drop_harmless: Callable[[bytes], bytes]


@dataclass(frozen=True)
class Rules:
    """The rules of all languages. `fits` and `may_fit` return indexes into `kinds`."""

    kinds: Sequence[Kind]
    fits: Matcher
    may_fit: Matcher
    warns: Matcher
    abbreviations: frozenset[str]


@cache
def rules() -> Rules:
    """Return the rule files, compiled."""
    files = [tomllib.loads(path.read_text("utf-8")) for path in sorted(_RULES.glob("*.toml"))]
    kinds = [kind for file in files for kind in _kinds(file)]
    patterns = [rf"(?:{kind.pattern})\s*" for kind in kinds]
    abbreviations = frozenset(word for file in files for word in file["abbreviations"].split())
    warns = anywhere(_expand(file, pattern) for file in files for pattern in file["warnings"])
    return Rules(kinds, _whole(patterns), _beginning(patterns), warns, abbreviations)


def _expand(file: Mapping[str, Any], pattern: str) -> str:
    def any_phrase(name: re.Match[str]) -> str:
        return f"(?:{_expand(file, _BETWEEN_PHRASES.sub('|', file['words'][name[1]]))})"

    return _LIST_NAME.sub(any_phrase, pattern)


def _kinds(file: Mapping[str, Any]) -> Iterator[Kind]:
    expand = partial(_expand, file)

    @cache  # several kinds have the same one
    def shape(pattern: str) -> Matcher:
        return _whole([expand(pattern)])

    content = anywhere(map(expand, file["content"]))
    doubt = anywhere(map(expand, file["doubt"]))
    harmless = re2.compile("|".join(map(expand, file["harmless"])).encode(), _OPTIONS)
    drop_harmless = partial(harmless.sub, b" ")
    for kind in file["kinds"]:
        unless = anywhere(map(expand, kind["unless"])) if "unless" in kind else None
        only = shape(kind["only"]) if "only" in kind else None
        hide = Hide(kind["hide"])
        yield Kind(expand(kind["pattern"]), hide, unless, only, content, doubt, drop_harmless)


def _whole(patterns: Iterable[str]) -> Matcher:
    """Match a text from end to end."""
    return _fill(re2.Set.FullMatchSet(_OPTIONS), patterns)


def anywhere(patterns: Iterable[str]) -> Matcher:
    """Match any part of a text."""
    return _fill(re2.Set.SearchSet(_OPTIONS), patterns)


def _beginning(patterns: Iterable[str]) -> Matcher:
    """Match a text that more text could turn into a whole match."""
    # RE2 has no partial matching, so the end of the text stands in for any character.
    return _whole(
        _TOKEN.sub(lambda token: token[1] or rf"(?:{token[0]}|\z)", pattern) for pattern in patterns
    )


def _fill(matcher: re2.Set, patterns: Iterable[str]) -> Matcher:
    for pattern in patterns:
        matcher.Add(pattern)
    matcher.Compile()
    match: Matcher = matcher.Match
    return match

"""Loads each language's rules from its file in `rules/`."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from pathlib import Path

from apps.narration.phrases import Opening

_RULES = Path(__file__).with_name("rules")
_NO_MATCH = "(?!)"
_LIST_NAME = re.compile(r"<(\w+)>")


class Hide(Enum):
    """When a sentence is hidden."""

    NEVER = "never"
    BEFORE_TOOL = "before_tool"
    ALWAYS = "always"


@dataclass(frozen=True)
class Announcement:
    """One kind of sentence that announces a move."""

    hide: Hide
    opening: Opening
    lead_in: Opening | None
    ending: str


@dataclass(frozen=True)
class Language:
    """A rule file, compiled. `rules/en.toml` explains each field."""

    announcements: Sequence[Announcement]
    abbreviation: re.Pattern[str]
    lead_in_end: re.Pattern[str]
    content: re.Pattern[str]
    lead_in_content: re.Pattern[str]
    doubt: re.Pattern[str]


@cache
def languages() -> Sequence[Language]:
    """Return every language that has a rule file."""
    return tuple(_load(path) for path in sorted(_RULES.glob("*.toml")))


def _load(path: Path) -> Language:
    rules = tomllib.loads(path.read_text(encoding="utf-8"))
    lists = _word_lists(rules["words"])
    abbreviations = _any_of(map(re.escape, lists["abbreviation"]))
    return Language(
        announcements=[_announcement(rule, lists) for rule in rules["announcements"]],
        abbreviation=re.compile(rf"\b(?:{abbreviations})\Z", re.IGNORECASE),
        lead_in_end=re.compile(rules["lead_in_end"]),
        content=_patterns(rules["content"], lists),
        lead_in_content=_patterns(rules["lead_in_content"], lists),
        doubt=_patterns(rules["doubt"], lists),
    )


def _word_lists(words: Mapping[str, str]) -> dict[str, list[str]]:
    """Split each list into phrases, with `<name>` standing for those of an earlier list."""
    lists: dict[str, list[str]] = {}
    for name, text in words.items():
        expanded = _LIST_NAME.sub(lambda other: ",".join(lists[other[1]]), text)
        lists[name] = [phrase.strip() for phrase in expanded.split(",")]
    return lists


def _announcement(rule: Mapping[str, str], lists: Mapping[str, Sequence[str]]) -> Announcement:
    return Announcement(
        hide=Hide(rule["hide"]),
        opening=Opening(rule["opening"], lists),
        lead_in=Opening(rule["lead_in"], lists) if "lead_in" in rule else None,
        ending=rule.get("ending", ""),
    )


def _patterns(patterns: Sequence[str], lists: Mapping[str, Sequence[str]]) -> re.Pattern[str]:
    """Join patterns into one, in which `<name>` stands for any phrase of that word list."""

    def phrases(name: re.Match[str]) -> str:
        return rf"(?:{_any_of(map(re.escape, lists[name[1]]))})\b"

    # Testing for the start of a word once, and not in every pattern, is several times faster.
    words = [pattern.removeprefix(r"\b") for pattern in patterns if pattern.startswith(r"\b")]
    others = [pattern for pattern in patterns if not pattern.startswith(r"\b")]
    joined = _any_of([rf"\b(?=\w)(?:{_any_of(words)})", *others])
    return re.compile(_LIST_NAME.sub(phrases, joined))


def _any_of(patterns: Iterable[str]) -> str:
    return "|".join(patterns) or _NO_MATCH

"""Runs text through the filter."""

from collections.abc import Iterable
from typing import NamedTuple

from apps.narration import Filter


class Result(NamedTuple):
    shown: str
    hidden: list[str]


def run(chunks: Iterable[str], *, tool_follows: bool, patterns: tuple[str, ...] = ()) -> Result:
    """Filter a reply of one block. A plain string arrives one character at a time."""
    narration = Filter(patterns)
    shown = "".join(map(narration.feed, chunks)) + narration.end_block(tool_follows)
    return Result(shown, narration.hidden)


def squeezed(text: str) -> str:
    return "".join(text.split())

"""Estimates of tokens, for what the service has not counted yet. They err on the high side."""

from collections.abc import Iterable

from apps.contexts.models import Json, to_wire
from apps.text import shorten

_BYTES_PER_TOKEN = 2.5
_ATTACHMENT_TOKENS = 1600


def of_text(text: str) -> int:
    """Count in bytes, as scripts such as Chinese take more tokens a character."""
    return int(len(text.encode()) / _BYTES_PER_TOKEN)


def of_blocks(blocks: Iterable[Json]) -> int:
    return sum(_ATTACHMENT_TOKENS if "source" in b else of_text(to_wire(b)) for b in blocks)


def fit(text: str, tokens: float) -> str:
    if (size := of_text(text)) <= tokens:
        return text
    return shorten(text, max(int(len(text) * tokens / size), 0))

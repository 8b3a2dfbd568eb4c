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


def fit_all(texts: list[str], tokens: float) -> list[str]:
    """Cut the longest first, so that the short ones stay whole."""
    limit = share(list(map(of_text, texts)), int(tokens))
    return [fit(text, limit) for text in texts]


def share(sizes: list[int], room: int) -> int:
    """Return the size to cut things to. Small ones leave their room to the large ones."""
    for done, size in enumerate(sorted(sizes)):
        if size > (even := room // (len(sizes) - done)):
            return even
        room -= size
    return max(sizes, default=0)

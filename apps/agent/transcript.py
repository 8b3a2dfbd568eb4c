"""A history as plain text, for calls that read it from outside."""

from collections.abc import Iterator

from apps.agent.history import History
from apps.contexts.models import Json, to_wire
from apps.text import shorten

_BYTES_PER_TOKEN = 2.5
_RESULT_CHARACTERS = 2000


def of(history: History, tokens: float) -> str:
    return fit("\n\n".join(_lines(history.turns(None))), tokens)


def fit(text: str, tokens: float) -> str:
    """Count in bytes, as scripts such as Chinese take more tokens a character."""
    bytes_per_character = max(len(text.encode()), 1) / max(len(text), 1)
    return shorten(text, int(tokens * _BYTES_PER_TOKEN / bytes_per_character))


def _lines(turns: list[Json]) -> Iterator[str]:
    for turn in turns:
        for block in turn["content"]:
            match block["type"]:
                case "text":
                    yield f"{turn['role']}: {block['text']}"
                case "tool_use":
                    arguments = shorten(to_wire(block["input"]), _RESULT_CHARACTERS)
                    yield f"call: {block['name']} {arguments}"
                case "tool_result":
                    yield f"result: {shorten(block['content'], _RESULT_CHARACTERS)}"

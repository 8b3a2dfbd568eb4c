"""A history as plain text, for calls that read it from outside."""

from collections.abc import Iterator

from apps.agent.prompt import blocks, sizes
from apps.contexts.models import Json, to_wire
from apps.llm import web
from apps.text import shorten

_RESULT_CHARACTERS = (30_000, 8000, 2000, 500)


def of(turns: list[Json], tokens: float) -> str:
    """To fit, the calls and results are cut first, and only then the middle of the whole."""
    for limit in _RESULT_CHARACTERS:
        if sizes.of_text(text := "\n\n".join(_lines(turns, limit))) <= tokens:
            break
    return sizes.fit(text, tokens)


def _lines(turns: list[Json], limit: int) -> Iterator[str]:
    for turn in turns:
        for block in turn["content"]:
            match block["type"]:
                case "text":
                    yield f"{turn['role']}: {block['text']}"
                case "tool_use" | "server_tool_use":
                    yield f"call: {block['name']} {shorten(to_wire(block['input']), limit)}"
                case "tool_result":
                    yield f"result: {shorten(blocks.result_text(block), limit)}"
                case _ if web.tool_of(block):
                    yield f"result: {shorten(web.outcome(block)[0], limit)}"
            yield from (f"({found['type']}, not shown)" for found in blocks.media([block]))

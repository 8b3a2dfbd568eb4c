"""Reading content blocks. A tool result's content is a string, or a list of blocks."""

from collections.abc import Callable, Iterable, Iterator

from apps.contexts.models import Json

THINKING = ("thinking", "redacted_thinking")
_MEDIA = ("image", "document")


def text(content: str) -> Json:
    return {"type": "text", "text": content}


def is_media(block: Json) -> bool:
    return block["type"] in _MEDIA


def calls(blocks: Iterable[Json]) -> list[Json]:
    return [block for block in blocks if block["type"] == "tool_use"]


def parts(block: Json) -> list[Json]:
    """Return the blocks inside a tool result. Any other block is its own only part."""
    if block["type"] != "tool_result":
        return [block]
    content = block["content"]
    return [text(content)] if isinstance(content, str) else list(content)


def media(blocks: Iterable[Json]) -> Iterator[Json]:
    """Yield the pictures and PDFs, with those inside tool results."""
    return (part for block in blocks for part in parts(block) if is_media(part))


def result_text(result: Json) -> str:
    return "\n".join(part["text"] for part in parts(result) if part["type"] == "text")


def ending_in(turns: list[Json], note: str) -> list[Json]:
    """Return a request's messages with this text as the user's last words."""
    if turns and turns[-1]["role"] == "user":
        return [*turns[:-1], {"role": "user", "content": [*turns[-1]["content"], text(note)]}]
    return [*turns, {"role": "user", "content": [text(note)]}]


def replace_media(blocks: list[Json], replace: Callable[[Json], Json]) -> list[Json]:
    """Return a copy in which each picture or PDF has gone through `replace`, in order."""

    def replaced(block: Json) -> Json:
        if block["type"] == "tool_result" and isinstance(block["content"], list):
            return block | {"content": replace_media(block["content"], replace)}
        return replace(block) if is_media(block) else block

    return list(map(replaced, blocks))

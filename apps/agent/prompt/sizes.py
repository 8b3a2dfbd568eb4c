"""Estimates of tokens, for what the service has not counted yet. They err on the high side."""

from collections.abc import Iterable

from apps import llm, media
from apps.agent.prompt import blocks
from apps.contexts.models import Json, to_wire
from apps.llm import web
from apps.text import shorten

_BYTES_PER_TOKEN = 2.5
_PICTURE_TOKENS = 1600
LEAST_PAGE_TOKENS, _PAGE_TOKENS = 1500, 3000


def of_text(text: str) -> int:
    """Count in bytes, as scripts such as Chinese take more tokens a character."""
    return int(len(text.encode()) / _BYTES_PER_TOKEN)


def of_blocks(content: Iterable[Json]) -> int:
    return sum(map(_of_block, content))


def of_media(content: Iterable[Json]) -> int:
    """The share of `of_blocks` that is pictures and PDFs, for which it is the least exact."""
    return of_blocks(blocks.media(content))


def _of_block(block: Json) -> int:
    if blocks.is_media(block):
        return media.pages(block) * _PAGE_TOKENS or _PICTURE_TOKENS
    if block["type"] == "tool_result" and isinstance(block["content"], list):
        return of_blocks([block | {"content": ""}, *block["content"]])
    match block:
        case {"content": {"content": {"source": {"type": "base64"}} as fetched_pdf}}:
            return _of_block(fetched_pdf)
    return of_text(to_wire(block))


def of_request(request: llm.Request) -> int:
    contents = (message["content"] for message in request.messages)
    fixed = of_text(request.system + to_wire(request.tools))
    return fixed + sum(of_text(c) if isinstance(c, str) else of_blocks(c) for c in contents)


def after(reply: llm.Reply) -> int:
    """The size of a conversation with this reply in it, and with the pages that it brought."""
    counted = reply.usage.prompt_tokens + reply.usage.output_tokens
    if not (reply.request_tokens and (found := list(filter(web.tool_of, reply.blocks)))):
        return counted
    # The service's count is a sum over its passes, and so can be several times too high.
    return min(counted, reply.request_tokens + of_blocks(found) + reply.usage.output_tokens)


def fit(text: str, tokens: float) -> str:
    if (size := of_text(text)) <= tokens:
        return text
    return shorten(text, max(int(len(text) * tokens / size), 0))


def fit_all(texts: list[str], tokens: float) -> list[str]:
    """Cut the longest first, so that the short ones stay whole."""
    limit = share(list(map(of_text, texts)), int(tokens))
    return [fit(text, limit) for text in texts]


def share(sizes: list[int], room: int) -> int:
    """Return the largest size limit per item at which all the items fit in `room`."""
    for done, size in enumerate(sorted(sizes)):
        if size > (even := room // (len(sizes) - done)):
            return even
        room -= size
    return max(sizes, default=0)

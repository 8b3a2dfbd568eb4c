"""A provider's answer, as text and pictures for the model."""

import base64
import json
from typing import Any

from mcp import types

from apps import media
from apps.text import shorten
from apps.text.redaction import Redactor
from apps.tools.base import Result

MAX_CHARACTERS = 1_000_000
MAX_PICTURES = 10


def to_result(answer: types.CallToolResult, redactor: Redactor) -> Result:
    """It blocks while it decodes pictures."""
    pictures = _Pictures(is_error=answer.is_error)
    parts = [_describe(block, pictures) for block in answer.content]
    data = answer.structured_content
    if data is not None and not any(_repeats(part, data) for part in parts):
        parts.append(json.dumps(data, ensure_ascii=False))
    text = shorten(redactor.text("\n".join(parts)), MAX_CHARACTERS)
    return Result(text, answer.is_error, media=tuple(pictures.blocks))


def _repeats(text: str, data: object) -> bool:
    """Servers wrap a value that is no object as {"result": value}, and its text is the value."""
    same = [data, data["result"]] if isinstance(data, dict) and list(data) == ["result"] else [data]
    try:
        return text in same or json.loads(text) in same
    except (ValueError, RecursionError):
        return False


class _Pictures:
    """Gathers the pictures and PDFs of one answer that the model can be shown."""

    def __init__(self, *, is_error: bool) -> None:
        self.blocks: list[dict[str, Any]] = []
        self._is_error = is_error

    def add(self, what: str, media_type: str | None, encoded: str) -> str:
        """Return the line that stands for it in the text."""
        size = len(encoded.rstrip("=")) * 3 // 4
        fate = "not shown"
        if (media_type or "").startswith(("image/", "application/pdf")):
            try:
                self.blocks.append(self._block(encoded))
                fate = "attached"
            except media.Unfit as reason:
                fate = f"not shown, as {reason}"
        return f"[{what}: {media_type or 'binary'}, {size:,} bytes, {fate}]"

    def _block(self, encoded: str) -> dict[str, Any]:
        if self._is_error:
            raise media.Unfit("the call failed")
        size = len(encoded) + sum(len(block["source"]["data"]) for block in self.blocks)
        if len(self.blocks) == MAX_PICTURES or size > media.MAX_BYTES:
            limit = f"{MAX_PICTURES} files, and {media.MAX_BYTES // 10**6} MB in all"
            raise media.Unfit(f"a result can show {limit}")
        try:
            # Some servers send a data: URL, or leave the padding out.
            data = base64.b64decode(f"{encoded.rpartition(',')[2]}==")
        except ValueError:
            raise media.Unfit("it is not valid base64") from None
        return media.block("", data)


def _describe(block: types.ContentBlock, pictures: _Pictures) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"[link to {block.name}: {block.uri}]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[{resource.uri}]\n{resource.text}"
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            return pictures.add(resource.uri, resource.mime_type, resource.blob)
        case types.ImageContent() | types.AudioContent():
            return pictures.add(block.type, block.mime_type, block.data)
    return f"[{block.type}, not shown]"

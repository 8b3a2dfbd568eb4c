"""What the model answered."""

from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby
from typing import Literal

from .values import Json

Fault = Literal["cut_off", "malformed"]


class Stop(Enum):
    """Why a reply ended, in as many kinds as there are ways to go on."""

    TOOL_USE = "tool_use"
    END = "end"
    MAX_TOKENS = "max_tokens"
    PAUSE = "pause"
    REFUSAL = "refusal"
    OTHER = "other"


@dataclass(frozen=True)
class ToolUse:
    """A call that needs a result. One with a `fault` has no arguments and must not be run."""

    id: str
    name: str
    arguments: Json
    fault: Fault | None = None


@dataclass(frozen=True)
class Usage:
    """Token counts. As in the API, `input_tokens` leaves out what the cache read or wrote."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    web_searches: int = 0

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens


@dataclass(frozen=True)
class Reply:
    """A finished answer.

    `blocks` is empty, or else the API accepts it as an assistant message's content. `calls` has
    one entry for each of its `tool_use` blocks, and only TOOL_USE and MAX_TOKENS come with any.
    """

    blocks: list[Json]
    calls: list[ToolUse]
    stop: Stop
    stop_reason: str
    explanation: str
    usage: Usage
    chunks: int = field(default=0, compare=False)
    """How many deltas it came in."""
    request_tokens: int = field(default=0, compare=False)
    """The request's own size. `usage` counts it again after each call that the service ran."""

    @property
    def text(self) -> str:
        return join_text(self.blocks)


def join_text(blocks: list[Json]) -> str:
    """Join adjacent text blocks directly, and those that others separate with a blank line."""
    groups = groupby(blocks, key=lambda block: block["type"] == "text")
    passages = ("".join(block["text"] for block in group) for is_text, group in groups if is_text)
    return "\n\n".join(passage for passage in passages if passage.strip())

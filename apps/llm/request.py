"""What the model is asked, and the body that asks it."""

from dataclasses import dataclass

from .models import Abilities
from .values import Json

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
UPDATES_BETA = "thinking-display-updates-2026-08-18"
_UNMARKABLE = frozenset({"thinking", "redacted_thinking", "fallback"})


class Turn(Json):
    """A message that never changes. A long history is sent often, but each turn is encoded once."""

    encoded = b""


@dataclass(frozen=True)
class Request:
    """With `may_use_tools` off the tools are still sent, as thinking signatures cover them."""

    model: str
    system: str
    tools: list[Json]
    messages: list[Json]
    may_use_tools: bool = True
    max_tokens: int | None = None
    """The most that it may write, where that is less than the model could."""
    effort: str = ""
    """Left to the model if it is empty, or a level that the model lacks."""
    is_last: bool = False
    """No later request will begin with these messages, so writing them to the cache is a waste."""

    def output_limit(self, abilities: Abilities) -> int:
        return min(self.max_tokens or abilities.max_output, abilities.max_output)


def build_body(request: Request, abilities: Abilities) -> Json:
    """Return the body of a streamed call, marked for the prompt cache. `request` is not changed."""
    limit = request.output_limit(abilities)
    body: Json = {"model": request.model, "max_tokens": limit, "stream": True}
    if abilities.thinks:
        # With "summarized", nothing would tell a note for the user from reasoning.
        display = "updates" if abilities.writes_updates else "summarized"
        body["thinking"] = {"type": "adaptive", "display": display}
    if request.effort in abilities.efforts:
        body["output_config"] = {"effort": request.effort}
    if request.tools:
        body["tools"] = request.tools
        if not request.may_use_tools:
            body["tool_choice"] = {"type": "none"}
    if request.system.strip():
        body["system"] = _marked(request.system)
    messages = body["messages"] = list(request.messages)
    # A last request is marked where the one before it was, to read what that one wrote.
    if (index := len(messages) - (3 if request.is_last else 1)) >= 0:
        messages[index] = {**messages[index], "content": _marked(messages[index]["content"])}
    return body


def _marked(content: str | list[Json]) -> list[Json]:
    """Return the content with a cache mark on the last block that can carry one."""
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    blocks = list(content)
    for index in reversed(range(len(blocks))):
        if blocks[index]["type"] not in _UNMARKABLE:
            blocks[index] = {**blocks[index], **_CACHE_MARK}
            break
    return blocks

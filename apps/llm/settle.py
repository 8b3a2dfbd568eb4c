"""Turns a whole message into a reply that is safe to act on and to send back."""

import re
from copy import deepcopy

from .errors import Transient, WindowExceeded
from .reply import Fault, Reply, Stop, ToolUse, Usage
from .values import Json, parse_object

_STOPS = {
    "tool_use": Stop.END,  # until a call is found: see `settle`
    "end_turn": Stop.END,
    "stop_sequence": Stop.END,
    "max_tokens": Stop.MAX_TOKENS,
    "pause_turn": Stop.PAUSE,
    "refusal": Stop.REFUSAL,
    "content_filtered": Stop.REFUSAL,
    "guardrail_intervened": Stop.REFUSAL,
}
_THINKING = ("thinking", "redacted_thinking")
_MAX_NAME = 200


def settle(drafts: list[Json], reason: str, details: object, usage: Usage) -> Reply:
    """Return the reply, or raise if the stop reason says that there is none to use."""
    stop = _stop(reason)
    blocks: list[Json] = []
    calls: list[ToolUse] = []
    for draft in [] if stop is Stop.REFUSAL else drafts:
        cut_off = stop is Stop.MAX_TOKENS and draft is drafts[-1]
        if draft["type"] != "tool_use":
            if block := sendable(draft, cut_off):
                blocks.append(block)
        elif stop is not Stop.OTHER:
            calls.append(call := _call(draft, cut_off, taken={call.id for call in calls}))
            blocks.append(_call_block(call, draft))
    # The content decides, as compatible servers end a turn with calls, or announce calls in vain.
    if calls and stop is not Stop.MAX_TOKENS:
        stop = Stop.TOOL_USE
    return Reply(_trimmed(blocks), calls, stop, reason, _explanation(details), usage)


def _stop(reason: str) -> Stop:
    if reason == "model_context_window_exceeded":
        raise WindowExceeded
    if reason in ("", "schema_enforcement_failed"):
        raise Transient("The model ended without a usable answer.")
    return _STOPS.get(reason, Stop.OTHER)


def sendable(draft: Json, cut_off: bool) -> Json | None:
    """Return the block as the API takes it back, or None if it would take it in no form."""
    match draft["type"]:
        case "text":
            block = {"type": "text", "text": draft["text"], **_given(draft, "citations")}
            return block if draft["text"] else None
        case "thinking":
            block = {
                "type": "thinking",
                "thinking": draft["thinking"],
                **_given(draft, "signature"),
            }
            return block if "signature" in block else None
        case _ if "partial_json" in draft:
            block = {name: value for name, value in draft.items() if name != "partial_json"}
            arguments = None if cut_off else _arguments(draft)
            return None if arguments is None else {**block, "input": arguments}
    return draft


def _call(draft: Json, cut_off: bool, taken: set[str]) -> ToolUse:
    call_id = re.sub(r"[^a-zA-Z0-9_-]", "_", str(draft.get("id") or "call"))
    while call_id in taken:
        call_id += f"_{len(taken)}"
    name = str(draft.get("name") or "unnamed")[:_MAX_NAME]
    arguments = None if cut_off else _arguments(draft)
    fault: Fault | None = "cut_off" if cut_off else "malformed" if arguments is None else None
    return ToolUse(call_id, name, arguments or {}, fault)


def _call_block(call: ToolUse, draft: Json) -> Json:
    # A copy, so that a tool which changes its arguments cannot change the history.
    block = {
        "type": "tool_use",
        "id": call.id,
        "name": call.name,
        "input": deepcopy(call.arguments),
    }
    return {**block, **_given(draft, "caller", "toolset_name")}


def _arguments(draft: Json) -> Json | None:
    if source := str(draft.get("partial_json", "")).strip():
        return parse_object(source)
    # Nothing was streamed: the call has no arguments, or the server put them in the block's start.
    opening = draft.get("input") or {}
    return opening if isinstance(opening, dict) else None


def _given(draft: Json, *names: str) -> Json:
    return {name: draft[name] for name in names if draft.get(name)}


def _trimmed(blocks: list[Json]) -> list[Json]:
    """Drop the thinking and whitespace at the end, with which no message may close."""
    end = len(blocks)
    while end and _says_nothing(blocks[end - 1]):
        end -= 1
    return blocks[:end]


def _says_nothing(block: Json) -> bool:
    return block["type"] in _THINKING or (block["type"] == "text" and not block["text"].strip())


def _explanation(details: object) -> str:
    match details:
        case {"explanation": str(explanation)} if explanation.strip():
            return explanation.strip()
        case {"category": str(category)} if category:
            return f"The service's policy on “{category.replace('_', ' ')}” applies."
    return ""

"""The requests that the real service refuses with a 400."""

import json
import re
from collections.abc import Iterator
from itertools import groupby

from .prefix import unbound_thinking
from .request import Json, Request, blocks_of

MAX_OUTPUT_TOKENS = 128_000
EFFORTS = ("low", "medium", "high", "xhigh", "max")
_FIELDS = frozenset(
    [
        "cache_control",
        "container",
        "diagnostics",
        "inference_geo",
        "max_tokens",
        "messages",
        "metadata",
        "model",
        "output_config",
        "service_tier",
        "speed",
        "stop_sequences",
        "stream",
        "system",
        "thinking",
        "tool_choice",
        "tools",
    ]
)
_TOOL_FIELDS = frozenset(
    [
        "allowed_callers",
        "cache_control",
        "defer_loading",
        "description",
        "eager_input_streaming",
        "input_examples",
        "input_schema",
        "name",
        "strict",
        "type",
    ]
)
_BLOCK_FIELDS = {
    "text": {"text", "citations"},
    "tool_use": {"id", "name", "input", "caller", "toolset_name"},
    "tool_result": {"tool_use_id", "content", "is_error", "status", "toolset_name"},
    "thinking": {"thinking", "signature"},
}


def first_refusal(request: Request, window: int) -> str | None:
    for rule in (_parameters, _tools, _messages, _blocks, _pairing, _web, _caching):
        if message := next(rule(request), None):
            return message
    if path := unbound_thinking(request):
        return (
            f"{path}: Invalid `signature` in `thinking` block. "
            "The block is bound to a different conversation."
        )
    if request.tokens > window:
        return f"prompt is too long: {request.tokens} tokens > {window} maximum"
    return None


def _parameters(request: Request) -> Iterator[str]:
    body = request.body
    for field in sorted(body.keys() - _FIELDS):
        yield f"{field}: Extra inputs are not permitted"
    for field in ("model", "max_tokens", "messages"):
        if not body.get(field):
            yield f"{field}: Field required"
    if re.search("[\ud800-\udfff]", request.text):
        yield "The request body is not valid JSON: no low surrogate in string"
    if body["max_tokens"] > MAX_OUTPUT_TOKENS:
        yield f"max_tokens: {body['max_tokens']} > {MAX_OUTPUT_TOKENS}, which is the maximum"
    thinking = body.get("thinking", {}).get("type", "adaptive")
    if thinking != "adaptive" and not (thinking == "disabled" and "haiku" in body["model"]):
        yield f'"thinking.type.{thinking}" is not supported for this model.'
    has_beta = "thinking-display-updates" in request.headers.get("anthropic-beta", "")
    if body.get("thinking", {}).get("display") == "updates" and not has_beta:
        yield "thinking.adaptive.display: Input should be 'summarized' or 'omitted'"
    if body.get("output_config", {}).get("effort", "low") not in EFFORTS:
        yield f"output_config.effort: Input should be one of {', '.join(EFFORTS)}"
    if body.get("tool_choice", {}).get("type") in ("tool", "any"):
        yield 'tool_choice: type "tool" and "any" are not supported for this model.'


def _tools(request: Request) -> Iterator[str]:
    tools = [t for t in request.body.get("tools", []) if t.get("type") in (None, "custom")]
    if len({tool["name"] for tool in tools}) < len(tools):
        yield "tools: Tool names must be unique."
    for index, tool in enumerate(tools):
        path, schema = f"tools.{index}.custom", tool.get("input_schema", {})
        for field in sorted(tool.keys() - _TOOL_FIELDS):
            yield f"{path}.{field}: Extra inputs are not permitted"
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["name"]):
            yield f"{path}.name: String should match pattern '^[a-zA-Z0-9_-]{{1,64}}$'"
        if schema.keys() & {"oneOf", "allOf", "anyOf"}:
            yield f"{path}.input_schema: does not support oneOf, allOf, or anyOf at the top level"
        if schema.get("type") != "object":
            yield f"{path}.input_schema.type: Input should be 'object'"
        if not all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", k) for k in schema.get("properties", {})):
            yield f"{path}.input_schema.properties: Property keys should match the pattern"


def _messages(request: Request) -> Iterator[str]:
    messages = request.body["messages"]
    roles = [message["role"] for message in messages]
    for index, message in enumerate(messages):
        path, blocks = f"messages.{index}", blocks_of(message.get("content"))
        if message["role"] != "system":
            for field in sorted(message.keys() - {"role", "content"}):
                yield f"{path}.{field}: Extra inputs are not permitted"
        if not blocks:
            yield f"{path}: all messages must have non-empty content"
        elif all(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield "messages: text content blocks must contain non-whitespace text"
        elif message["role"] == "assistant" and blocks[-1]["type"] == "thinking":
            yield f"{path}: The final block in an assistant message cannot be `thinking`."
        misplaced = roles[:index][-1:] in ([], ["assistant"]) or roles[index + 1 :][:1] == ["user"]
        if message["role"] == "system" and misplaced:
            yield f"{path}: role 'system' must precede an 'assistant' message or end the array"
    paused = any(b["type"] == "server_tool_use" for b in blocks_of(messages[-1].get("content")))
    if roles[-1] == "assistant" and not paused:
        yield "This model does not support assistant message prefill."


def _blocks(request: Request) -> Iterator[str]:
    for path, _, block in request.blocks():
        kind = block["type"]
        allowed = _BLOCK_FIELDS.get(kind, block.keys()) | {"type", "cache_control"}
        for field in sorted(block.keys() - allowed):
            yield f"{path}.{kind}.{field}: Extra inputs are not permitted"
        if kind == "text" and not block["text"]:
            yield "messages: text content blocks must be non-empty"
        if kind == "tool_use" and not re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]):
            yield f"{path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
        if kind == "tool_use" and not isinstance(block.get("input"), dict):
            yield f"{path}.tool_use.input: Input should be a valid dictionary"
        if kind == "tool_result" and block.get("is_error") and not block.get("content"):
            yield f"{path}.tool_result: content cannot be empty if `is_error` is true"
        inner = block.get("content") if block.get("is_error") else None
        if isinstance(inner, list) and any(part.get("type") != "text" for part in inner):
            yield f"{path}.tool_result: all content must be type `text` if `is_error` is true"


def _pairing(request: Request) -> Iterator[str]:
    seen: set[str] = set()
    unanswered: set[str] = set()
    for role, turn in groupby(request.blocks(), key=lambda item: item[1]):
        if role == "assistant" and unanswered:
            break
        for path, _, block in turn:
            if block["type"] == "tool_result":
                if block["tool_use_id"] not in unanswered:
                    yield f"{path}: unexpected `tool_use_id` found in `tool_result` blocks"
                unanswered.discard(block["tool_use_id"])
            elif role != "assistant" and unanswered:
                yield _missing_results(unanswered)
            elif block["type"] == "tool_use":
                if block["id"] in seen:
                    yield f"{path}: `tool_use` ids must be unique"
                seen.add(block["id"])
                unanswered.add(block["id"])
    if unanswered:
        yield _missing_results(unanswered)


def _missing_results(ids: set[str]) -> str:
    found = json.dumps(sorted(ids))
    return f"`tool_use` ids were found without `tool_result` blocks immediately after: {found}"


def _web(request: Request) -> Iterator[str]:
    """A web call may lack its result only while nothing but tool results follows its reply."""
    for index, tool in enumerate(request.body.get("tools", [])):
        if not all(re.fullmatch(r"[a-z0-9.-]+", name) for name in tool.get("allowed_domains", [])):
            yield f"tools.{index}.allowed_domains: Domains must be ASCII, and have no scheme"
    open_calls: dict[str, str] = {}
    for path, role, block in request.blocks():
        if block["type"] == "server_tool_use" and block["name"] in request.tool_names:
            open_calls[block["id"]] = block["name"]
        elif (name := block["type"].removesuffix("_tool_result")) in request.tool_names:
            if open_calls.pop(block["tool_use_id"], None) != name:
                yield f"{path}: unexpected `tool_use_id` found in `{block['type']}` blocks"
        elif role == "user" and block["type"] != "tool_result":
            for id, name in open_calls.items():
                yield f"`{name}` tool use with id `{id}` was found without its result block"


def _caching(request: Request) -> Iterator[str]:
    body = request.body
    holders: list[Json] = [body, *body.get("tools", []), *blocks_of(body.get("system"))]
    for path, _, block in request.blocks():
        holders.append(block)
        if block["type"] == "thinking" and block.get("cache_control"):
            yield f"{path}.thinking.cache_control: Extra inputs are not permitted"
    if (found := sum(bool(holder.get("cache_control")) for holder in holders)) > 4:
        yield f"A maximum of 4 blocks with cache_control may be provided. Found {found}."

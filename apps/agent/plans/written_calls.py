"""Recognising a reply that is a tool call written as text, as weaker models send."""

import re
from collections.abc import Container

_FENCED = re.compile(r"(`{3,20}+|~{3,20}+)\w*[ \t]*\n(.*)\1", re.DOTALL)
# Our own tag for notes, and the markup that various models' chat templates put around a call.
_TAG = re.compile(
    r"<\|?(?:agentchat|tool_calls?|tool_use|tool_code|function_calls?|python_tag)\|?>"
    r"|<(?:function=|invoke name=)[^>\n]{1,70}>"
    r"|\[TOOL_CALLS\]"
)
_NEXT_WORD = re.compile(r",? +([a-z]+)[ ,]")
_JSON_START = re.compile(r'(?:\[\s*)?\{\s*"')
_JSON_NAME = re.compile(r'"(?:name|tool|tool_name|function)"\s*:\s*"([\w-]+)"')
_JSON_ARGUMENTS = re.compile(r'"(?:arguments|args|parameters|input)"\s*:')
_FUNCTION = re.compile(r"([\w-]+)\(\s*(?:\{|\w+=).*\)", re.DOTALL)
_ANNOUNCEMENT = re.compile(
    r"\b(?:I['’]ll|I will|I['’]m going to|Let me) (?:\w+ )?(?:use|call|run) (?:the )?`?([\w-]+)"
)
_CODE_BLOCK = re.compile(r"^```\w*\n([^`]+)^```", re.MULTILINE)


def is_call(reply: str, tools: Container[str]) -> bool:
    """A call among sentences is a quotation, unless the model says that it will use that tool."""
    if _is_only_a_call(reply, tools):
        return True
    announced = {name for name in _ANNOUNCEMENT.findall(reply) if name in tools}
    return bool(announced) and any(
        _is_only_a_call(code, announced) for code in _CODE_BLOCK.findall(reply)
    )


def _is_only_a_call(reply: str, tools: Container[str]) -> bool:
    text = reply.strip()
    if (fenced := _FENCED.fullmatch(text)) and fenced[1] not in fenced[2]:
        text = fenced[2].strip()
    if tag := _TAG.match(text):
        word = _NEXT_WORD.match(text, tag.end())
        return not word or word[1] in tools
    if _JSON_START.match(text):
        # Not parsed, since such JSON is often broken.
        name = _JSON_NAME.search(text)
        is_whole_reply = text.endswith(("}", "]"))
        return bool(name and name[1] in tools and is_whole_reply and _JSON_ARGUMENTS.search(text))
    function = _FUNCTION.fullmatch(text)
    return bool(function and function[1] in tools)

"""Finding the JSON object that a text ends in, fenced or bare."""

import re
from typing import NamedTuple

from apps import llm

_CLOSING_FENCE = re.compile(r"(`{3,20}|~{3,20})\Z")
_OPENING_FENCE = re.compile(r"(`{3,20}|~{3,20})[ \t]*(json\w?)?\Z", re.IGNORECASE)
_INSIDE_A_VALUE = re.compile(r'("\s*:|\[|\}\s*,)\Z')
_STRUCTURE = re.compile(r'[{}]|"\\*')
_LOOK_BACK = 40


class Found(NamedTuple):
    prose: str
    value: llm.Json


def find(text: str) -> Found | None:
    """Return the object and the prose before it. Malformed JSON is not repaired."""
    body, fenced = _without(_CLOSING_FENCE, text)
    if not body.endswith("}") or (start := _start(body)) is None:
        return None
    prose, opened = _without(_OPENING_FENCE, body[:start])
    # Then it is only the end of some other code, or of a larger object that was cut off.
    if (fenced and not opened) or _INSIDE_A_VALUE.search(prose[-_LOOK_BACK:]):
        return None
    value = llm.parse_object(body[start:])
    return None if value is None else Found(prose, value)


def _without(ending: re.Pattern[str], text: str) -> tuple[str, bool]:
    text = text.rstrip()
    found = ending.search(text, max(len(text) - _LOOK_BACK, 0))
    return (text[: found.start()].rstrip(), True) if found else (text, False)


def _start(text: str) -> int | None:
    """Match braces from the end backwards, so that braces and quotes in the prose don't count."""
    depth, in_string = 0, False
    for mark in _STRUCTURE.finditer(text[::-1]):
        if mark[0].startswith('"'):
            in_string ^= len(mark[0]) % 2 == 1  # an odd number of backslashes escapes it
        elif not in_string:
            depth += 1 if mark[0] == "}" else -1
            if depth == 0:
                return len(text) - mark.end()
    return None

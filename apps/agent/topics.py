"""Guesses at which providers a request is about. They read English, and cost no model call."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from apps.tools.base import Signature

_READ = 5000
_VERBS = (
    "add|arrange|assign|book|cancel|close|create|delete|draft|e-?mail|file|find|get|invite|list"
    "|log|make|move|open|organi[sz]e|pencil|plan|post|postpone|publish|push|put|remove|rename"
    "|reschedule|reserve|schedule|search|send|set ?up|share|show|update|upload|write"
)
_LEAD_IN = (
    r"(?:^|[,:;]|\b(?:please|pls|kindly|also|and|then|now|just|you|we|me|let['’]?s"
    r"|(?:want|need|like|have|going|time) to))\s?"
)
_SYNONYMS = {
    "calendar": "1:1 appointment call catch-up interview invitation lunch meeting one-on-one retro"
    " slot stand-up standup sync",
}
# These follow a provider's word when the talk is of code.
_CODE = (
    "api|app|bus|class|code|component|endpoint|function|handler|listener|loop|method|model|module"
    "|page|stack|table|type|view|widget"
)
_COMMON = {"a", "all", "and", "by", "fetch", "file", "for", "from", "in", "mcp", "of", "the", "to"}
_SENTENCE = re.compile(r"[^.!?\n]+")
_QUESTION = re.compile(
    r"(what|when|where|which|who|why|how|is|are|was|were|do|does|did|has|have|should)\b"
    r"(?! about| you mind)"
)
_NEGATED = re.compile(r"\b(don['’]?t|do not|never|no need)\b")
_SMALL_TALK = re.compile(
    r"(?:\b(?:hi|hello|hey|good (?:morning|afternoon|evening|night)|there|all|everyone|thanks?|you"
    r"|thx|so|very|much|a lot|many|again|cheers|ok|okay|great|nice|cool|perfect|bye)\b\W*)+"
)


def mentioned(request: str, tools: Iterable[Signature[Any]]) -> set[str]:
    """Return the categories whose words occur in the request."""
    text = _plain(request)
    return {name for name, words in _vocabulary(tools).items() if _has_any(text, words)}


def ordered(request: str, tools: Iterable[Signature[Any]]) -> set[str]:
    """Return the categories in which the request asks for something to be done."""
    tools = list(tools)
    own_verbs = {verb for tool in tools if tool.categories for verb in _verb(tool)}
    order = re.compile(rf"{_LEAD_IN}\b(?:{'|'.join([_VERBS, *own_verbs])})\b")
    found = set()
    for sentence in map(str.strip, _SENTENCE.findall(_plain(request))):
        verb = order.search(sentence)
        if verb and not _QUESTION.match(sentence) and not _NEGATED.search(sentence):
            found |= mentioned(sentence[verb.start() :], tools)
    return found


def is_small_talk(request: str) -> bool:
    return bool(_SMALL_TALK.fullmatch(_plain(request).strip()))


def is_chat(request: str) -> bool:
    """Whether it is only a greeting, thanks or plain questions."""
    sentences = [s.strip(" ,") for s in _SENTENCE.findall(_plain(request)) if re.search(r"\w", s)]
    rests = (_SMALL_TALK.sub("", s, 1) if _SMALL_TALK.match(s) else s for s in sentences)
    return all(not rest or _QUESTION.match(rest) for rest in rests)


def _vocabulary(tools: Iterable[Signature[Any]]) -> dict[str, set[str]]:
    words: dict[str, set[str]] = defaultdict(set)
    for tool in tools:
        for category in tool.categories:
            words[category] |= {*_words(category), *_words(tool.name)}
            words[category] |= set(_SYNONYMS.get(category, "").split())
    return {
        category: {w.removesuffix("s") for w in found - _COMMON if not re.fullmatch(_VERBS, w)}
        for category, found in words.items()
    }


def _has_any(text: str, words: set[str]) -> bool:
    listed = "|".join(re.escape(word) for word in words if len(word) > 2)
    return bool(listed and re.search(rf"\b(?:{listed})s?\b(?! (?:{_CODE})s?\b)", text))


def _verb(tool: Signature[Any]) -> list[str]:
    """A tool's name mostly starts with its verb, after any word that names its provider."""
    provider = {word for category in tool.categories for word in _words(category)}
    return [word for word in _words(tool.name) if word not in provider][:1]


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[^\W_A-Z]+|[A-Z]+", name)]


def _plain(request: str) -> str:
    return re.sub(r"[^\S\n]+", " ", request[:_READ].lower())

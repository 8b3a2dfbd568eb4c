"""With many provider tools, the model is offered only the categories that have been needed.

The guesses at what a request is about read English, and cost no model call.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Set
from typing import Any

from apps.agent.agent import Agent
from apps.contexts.models import Context
from apps.runs.models import ToolCall
from apps.tools.base import Signature
from apps.tools.conversation import LOAD_TOOLS

_READ = 5000
_VERBS = (
    "add|arrange|assign|book|cancel|close|create|delete|e-?mail|file|find|get|invite|list|log|make"
    "|move|open|organi[sz]e|pencil|plan|post|postpone|publish|push|put|remove|rename|reschedule"
    "|reserve|schedule|search|send|set ?up|share|show|update|upload"
)
_LEAD_IN = (
    r"(?:^|[:;]|\b(?:please|pls|kindly|ok|okay|so|also|and|then|now|just|let['’]?s"
    r"|(?:can|could|would|will) (?:you|we)|help me|(?:want|need|like|have|going|time)(?: you)? to))"
    r"\s?"
)
_SYNONYMS = {
    "calendar": "1:1 appointment catch-up interview invitation meeting one-on-one retro stand-up"
    " standup",
}
# After a verb of booking, these are meetings too.
_BOOKED = re.compile(
    r"\b(arrange|book|organi[sz]e|(re)?schedule|set ?up)\b.{0,30}\b(call|lunch|review|slot|sync)\b"
)
# These follow a provider's word when the talk is of code.
_CODE = (
    "api|app|bus|class|code|component|endpoint|function|handler|listener|loop|method|model|module"
    "|page|stack|table|type|view|widget"
)
_COMMON = {"a", "all", "and", "by", "fetch", "file", "for", "from", "in", "mcp", "of", "the", "to"}
_SENTENCE = re.compile(r"[^.!?\n]+\??")
_CLAUSE = re.compile(r",| but ")
_QUESTION = re.compile(
    r"(what|where|which|who|why|how)\b(?! about)"
    r"|(when|is|are|was|were|do|does|did|has|have|should)\b(?! you (mind|get|have a)).*\?"
)
_NEGATED = re.compile(r"\b(don['’]?t|do not|never|no need)\b")
_SMALL_TALK = re.compile(
    r"(?:\b(?:hi|hello|hey|good (?:morning|afternoon|evening|night)|there|all|everyone|thanks?|you"
    r"|thx|so|very|much|a lot|many|again|cheers|ok|okay|great|nice|cool|perfect|bye)\b\W*)+"
)


def for_request(agent: Agent) -> None:
    """Load the categories that the latest request speaks of."""
    if agent.rights.unloaded:
        _load(agent, mentioned(agent.history.request, agent.rights.tools.values()))


def on_call(agent: Agent, call: ToolCall) -> None:
    category = LOAD_TOOLS.parse(call.arguments).category.lower()
    with agent.store.commit(exact=True) as revision:
        rights = agent.rights
        if names := [tool.name for tool in rights.tools.values() if category in tool.categories]:
            _load(agent, {category})
            status, result = ToolCall.Status.DONE, f"Loaded: {', '.join(names)}."
        else:
            others = ", ".join(rights.unloaded) or "none"
            status = ToolCall.Status.FAILED
            result = f"There is no such category. Not loaded yet: {others}."
        agent.store.close_call(call, revision, status, result)


def _load(agent: Agent, categories: Set[str]) -> None:
    """Add categories for good, as changing the tools loses the prompt cache. Call in a commit."""
    if not categories <= set(loaded := agent.rights.conversation.categories):
        row = Context.objects.filter(pk=agent.lease.context_id)
        row.update(categories=sorted({*loaded, *categories}))
        agent.store.load()


def mentioned(request: str, tools: Iterable[Signature[Any]]) -> set[str]:
    """Return the categories whose words occur in the request."""
    text = _plain(request)
    return {
        name
        for name, words in _vocabulary(tools).items()
        if _has_any(text, words) or (name == "calendar" and _BOOKED.search(text))
    }


def ordered(request: str, tools: Iterable[Signature[Any]]) -> set[str]:
    """Return the categories in which the request asks for something to be done."""
    tools = list(tools)
    own_verbs = {verb for tool in tools if tool.categories for verb in _verb(tool)}
    order = re.compile(rf"{_LEAD_IN}\b(?:{'|'.join([_VERBS, *own_verbs])})\b")
    found = set()
    for sentence in map(str.strip, _SENTENCE.findall(_plain(request))):
        for clause in [] if _QUESTION.match(sentence) else _CLAUSE.split(sentence):
            if (verb := order.search(clause.strip())) and not _NEGATED.search(clause):
                found |= mentioned(verb.string[verb.start() :], tools)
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

"""Guesses about a request, made from its English wording so that they cost no model call."""

import re

_READ = 20_000
_SIMPLE_CHARACTERS = 300
_PLAN = re.compile(r"\b(re-?)?plan(s|ned|ning)?\b", re.IGNORECASE)
_LIST_ITEM = re.compile(r"^[ \t]*(\d+[.)]|[-*•])[ \t]+\S", re.MULTILINE)
_VERBS = (
    "add|book|build|bump|change|check|commit|convert|create|delete|deploy|document|extract|find"
    "|fix|generate|implement|install|make|merge|move|remove|rename|replace|run|schedule|send"
    "|set up|split|test|update|write"
)
_ORDER = re.compile(
    rf"(?:^|[.,;:!\n]|\b(?:and|also|please|you|first|then))[ \t]{{0,3}}\b(?:{_VERBS})\b",
    re.IGNORECASE,
)
_BROAD = re.compile(
    r"\b(and then|after that|afterwards|step[- ]by[- ]step|in parallel|side by side"
    r"|refactor|migrate|redesign|restructure|rewrite|overhaul|upgrade"
    r"|across (the|all|every)|(each|every) (file|module|package|service|test))\b"
    r"|[,.;] ?then\b",
    re.IGNORECASE,
)


def calls_for_a_plan(request: str) -> bool:
    return bool(_PLAN.search(request[:_READ])) or is_multi_step(request)


def is_multi_step(request: str) -> bool:
    """A list, a sequence, three or more orders, or a change that is broad by nature."""
    text = request[:_READ]
    return (
        len(_LIST_ITEM.findall(text)) >= 2
        or len(_ORDER.findall(text)) >= 3
        or bool(_BROAD.search(text))
    )


def is_simple(request: str) -> bool:
    return len(request) <= _SIMPLE_CHARACTERS and not is_multi_step(request)

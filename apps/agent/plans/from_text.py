"""What a model wrote as text, instead of as a call.

A plan or a question at the end of a reply gets its card. Any other call is sent back.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from apps import llm
from apps.agent.agent import Agent
from apps.agent.database import db
from apps.agent.plans import checking, written_calls
from apps.agent.prompt import blocks, prompts
from apps.contexts.models import Message
from apps.plans.services import proposals
from apps.runs.services import drafts, questions
from apps.tools import SIGNATURES
from apps.tools.base import ToolError
from apps.tools.conversation import ASK_USER, AskUser
from apps.tools.planning import CREATE_PLAN, Proposal

MAX_SENT_BACK = 2
_CLOSING_FENCE = re.compile(r"(`{3,20}|~{3,20})\Z")
_OPENING_FENCE = re.compile(r"(`{3,20}|~{3,20})[ \t]*(json\w?)?\Z", re.IGNORECASE)
_INSIDE_A_VALUE = re.compile(r'("\s*:|\[|\}\s*,)\Z')
_STRUCTURE = re.compile(r'[{}]|"\\*')
_LOOK_BACK = 40


class WrittenCall:
    """The reply is a tool call, written as text."""


class Card(NamedTuple):
    prose: str
    content: AskUser | Proposal | WrittenCall | ToolError
    """A ToolError says why the plan is invalid."""


async def find(agent: Agent, text: str) -> Card | None:
    """Raise ModelError for the second reply in a row that is a written call."""
    if written_calls.is_call(text, SIGNATURES.keys() | agent.rights.tools.keys()):
        if blocks.text(prompts.text("written_call")) in agent.history.since_last_reply():
            await db(drafts.discard, agent.lease, "")
            raise llm.ModelError(
                "The model twice wrote a tool call as text, which can't be run. "
                "Try again, or choose a stronger model."
            )
        return Card("", WrittenCall())
    if not (found := trailing_json(text)):
        return None
    if found.value.get("type") == "question":
        # The model can't be asked to correct this, so drop optional fields that are invalid.
        for slips in ((), ("severity",), ("default",), ("severity", "default")):
            with suppress(ToolError):
                fields = found.value | dict.fromkeys(slips)
                return Card(found.prose, ASK_USER.parse(fields, loosely=True))
    elif {"goal", "steps"} <= found.value.keys() and not agent.parent:
        try:
            proposal = CREATE_PLAN.parse(found.value, loosely=True)
            checked = await checking.checked(agent, proposal)
        except ToolError as error:
            return Card(text, error)
        return Card(found.prose, checked)
    return None


def add(agent: Agent, card: Card) -> None:
    match card.content:
        case AskUser() as form:
            questions.ask(agent.lease, agent.context, form)
        case Proposal() as proposal:
            with agent.lease.changing() as revision:
                proposals.propose(agent.context, revision, proposal, agent.rights.tools)
        case WrittenCall():
            agent.add_note(Message.Topic.REMINDER, sent=prompts.text("written_call"))
        case ToolError() as fault if agent.counts.plans_sent_back < MAX_SENT_BACK:
            agent.counts.plans_sent_back += 1
            note = prompts.text("written_plan_refused", fault=fault)
            agent.add_note(Message.Topic.REMINDER, sent=note)


class Found(NamedTuple):
    prose: str
    value: llm.Json


def trailing_json(text: str) -> Found | None:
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

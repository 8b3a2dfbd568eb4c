"""Plans and questions that a model wrote as JSON at the end of a reply, instead of as a call."""

from contextlib import suppress
from typing import NamedTuple

from apps.agent import prompts, trailing_json
from apps.agent.state import Agent
from apps.contexts.models import Message
from apps.contexts.services import add_system_message
from apps.plans.services import proposals
from apps.runs.services import questions
from apps.tools.asking import ASK_USER, AskUser
from apps.tools.base import ToolError
from apps.tools.planning import CREATE_PLAN, Proposal

MAX_SENT_BACK = 2


class Card(NamedTuple):
    prose: str
    content: AskUser | Proposal | ToolError
    """An error is what is wrong with a plan."""


def find(agent: Agent, text: str) -> Card | None:
    if not (found := trailing_json.find(text)):
        return None
    if found.value.get("type") == "question":
        # The model is not told of a slip here, so a question goes without what it got wrong.
        for slips in ((), ("severity",), ("default",), ("severity", "default")):
            with suppress(ToolError):
                fields = found.value | dict.fromkeys(slips)
                return Card(found.prose, ASK_USER.parse(fields, loosely=True))
    elif {"goal", "steps"} <= found.value.keys() and not agent.parent:
        try:
            proposal = CREATE_PLAN.parse(found.value, loosely=True)
            checked = agent.rights.checked(proposal)
        except ToolError as error:
            return Card(text, error)
        return Card(found.prose, checked)
    return None


def add(agent: Agent, revision: int, card: Card) -> None:
    match card.content:
        case AskUser() as form:
            questions.ask(agent.lease, revision, agent.context, form)
        case Proposal() as proposal:
            proposals.propose(agent.context, revision, proposal, agent.rights.tools)
        case ToolError() as fault if agent.counts.plans_sent_back < MAX_SENT_BACK:
            agent.counts.plans_sent_back += 1
            note = prompts.text("written_plan_refused", fault=fault)
            add_system_message(agent.context.pk, revision, Message.Topic.REMINDER, sent=note)

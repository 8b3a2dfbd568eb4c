"""Doing again what a person did, through the services that the pages call."""

from collections.abc import Mapping
from typing import TypeVar
from uuid import UUID

from apps.accounts.models import User
from apps.agent.plans import from_template
from apps.contexts import services
from apps.contexts.models import Context, Message
from apps.contexts.revisions import changing
from apps.errors import Missing
from apps.plans.models import Plan
from apps.plans.services import decisions, reviews
from apps.plans.terms import Terms
from apps.replays import names
from apps.replays.record import Action, Decision, Press, Send, SetAutonomy, SetRole, UseTemplate
from apps.runs.services import queue, requests
from apps.saved_plans import checks

T = TypeVar("T")
_PRESSES = {"stop": requests.stop, "retry": requests.retry, "summarise": requests.summarise}


def perform(conversation: Context, action: Action) -> None:
    match action:
        case Send():
            _send(conversation, action)
        case Press():
            _PRESSES[action.kind](conversation)
        case SetRole():
            services.set_role(conversation, action.role)
        case SetAutonomy():
            services.set_autonomy(conversation, action.autonomy)
        case Decision():
            _decide(conversation, action)
        case UseTemplate():
            # The user's rights are recorded only with a run, and there may have been none yet.
            from_template.put(conversation, action.name, checks.proposal(action.proposal))


def _send(conversation: Context, action: Send) -> None:
    """Attachments come as recorded, since a replay has no files."""
    card = action.question
    question_id = _id_of(card, names.questions(conversation), "question") if card else None
    message = Message(
        context=conversation,
        speaker=Message.Speaker.USER,
        text=requests.check_text(action.text, may_be_empty=bool(action.attachments)),
        intent=action.intent,
        attachments=action.attachments,
    )
    message.blocks = [block.model_dump() for block in action.blocks]
    with changing(conversation.pk) as revision:
        requests.deliver(
            message, revision, queue.unfinished(conversation.pk), question_id, action.warnings
        )


def _decide(conversation: Context, action: Decision) -> None:
    plan = Plan.objects.get(pk=_id_of(action.plan, names.plans(conversation), "plan"))
    match action.kind:
        case "execute":
            if action.reviewed:
                colleague, _ = User.objects.get_or_create(username="colleague")
                reviews.ask(plan, [colleague], Terms(action.skip, action.values, action.budget_usd))
                reviews.approve(plan, colleague)
            decisions.execute(
                plan, conversation.owner, action.skip, action.values, action.budget_usd
            )
        case "refine":
            decisions.refine(plan, action.feedback)
        case "resume":
            decisions.resume(plan, conversation.owner, action.undone)


def _id_of(name: T, known: Mapping[UUID, T], noun: str) -> UUID:
    for id, other in known.items():
        if other == name:
            return id
    raise Missing(f"The {noun} that it is for has not come up.")

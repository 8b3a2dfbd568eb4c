"""What a replay does in its throw-away database: restore facts, and repeat a person's actions.

The actions go through the same services as the pages.
"""

import json
from collections.abc import Mapping
from typing import TypeVar
from uuid import UUID

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import IntegrityError

from apps import narration
from apps.accounts import zones
from apps.accounts.models import ReviewRule, User
from apps.agent.plans import edit, from_template
from apps.agent.recording import SETTINGS
from apps.connectors.models import Connection, Provider
from apps.connectors.tools import for_user
from apps.contexts import model_choice, services
from apps.contexts.models import Context, Message
from apps.contexts.revisions import changing
from apps.errors import Missing, Refusal
from apps.plans.models import Correction, Plan
from apps.plans.services import corrections, decisions, rehearsals, reviews
from apps.plans.terms import Terms
from apps.profiles.models import Profile
from apps.replays import names
from apps.replays.record import (
    Action,
    Correct,
    Decision,
    EditPlan,
    Facts,
    Press,
    Record,
    Rewinding,
    Send,
    SetAutonomy,
    SetModel,
    SetRole,
    UseTemplate,
)
from apps.rewinds import services as rewinds
from apps.runs.services import questions, queue, requests
from apps.saved_plans import checks

T = TypeVar("T")
_PRESSES = {"stop": requests.stop, "retry": requests.retry, "summarise": requests.summarise}


def create_conversation(record: Record) -> Context:
    owner = User.objects.create(username="owner")
    return services.create(owner, role=record.role, autonomy=record.autonomy)


def checked_settings(facts: Facts) -> dict[str, object]:
    """A file may come from anyone, so it sets only what steers the loop."""
    for name, value in facts.settings.items():
        if name not in SETTINGS or type(value) is not type(getattr(settings, name)):
            raise Refusal(f"A record can't set {name[:100]} to {str(value)[:100]!r}.")
    return {**facts.settings, "AGENTCHAT_PRICES": facts.prices, "AGENTCHAT_MODELS": facts.models}


def restore(owner: User, facts: Facts) -> None:
    if not (zone := zones.find(facts.zone)):
        raise Refusal(zones.unknown(facts.zone))
    owner.timezone, owner.shows_narration = zone, facts.shows_narration
    owner.is_superuser = facts.network  # the loop asks for no other permission
    owner.save()
    group, _ = Group.objects.get_or_create(name="reviewed")
    ReviewRule.objects.get_or_create(group=group)
    owner.groups.set([group] if facts.needs_review else [])
    try:
        Profile.objects.all().delete()
        for profile in facts.profiles:
            narration.Filter(Profile.objects.create(**profile.model_dump()).pattern_list)
        _providers(owner, facts)
    except (IntegrityError, KeyError, AttributeError) as error:
        raise Refusal(f"A profile or a provider is damaged: {error!r}.") from None


def _providers(owner: User, facts: Facts) -> None:
    """Restore the providers with no address and no command, so that none can be called."""
    Provider.objects.all().delete()
    for known in facts.providers:
        provider = Provider.objects.create(everyone=True, **known.model_dump(exclude={"tools"}))
        Connection.objects.create(user=owner, provider=provider, tools=json.dumps(known.tools))
    for_user(owner.pk)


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
        case SetModel():
            model_choice.change(conversation, model_choice.Choice(action.model, action.effort))
        case Decision():
            _decide(conversation, action)
        case EditPlan():
            start_from = Terms(action.skip, action.values, action.budget_usd)
            edit.put(_plan(conversation, action.plan), checks.proposal(action.proposal), start_from)
        case Rewinding():
            rewinds.repeat(conversation, action.kind, action.number)
        case Correct():
            _correct(conversation, action)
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
        run = queue.unfinished(conversation.pk)
        addition = questions.Addition(action.reason, action.allowed_prefix)
        requests.deliver(message, revision, run, question_id, action.warnings, addition)


def _plan(conversation: Context, number: int) -> Plan:
    return Plan.objects.get(pk=_id_of(number, names.plans(conversation), "plan"))


def _decide(conversation: Context, action: Decision) -> None:
    plan = _plan(conversation, action.plan)
    match action.kind:
        case "execute":
            if action.reviewed:
                colleague, _ = User.objects.get_or_create(username="colleague")
                reviews.ask(plan, [colleague], Terms(action.skip, action.values, action.budget_usd))
                reviews.approve(plan, colleague)
            elif plan.reviews.standing().exists():
                reviews.withdraw(plan)  # an edit took it over from the version that ran
            terms = (action.skip, action.values, action.budget_usd)
            decisions.execute(plan, conversation.owner, *terms, action.undone)
        case "rehearse":
            rehearsals.request(plan, Terms(action.skip, action.values))
        case "refine":
            decisions.refine(plan, action.feedback)
        case "resume":
            decisions.resume(
                plan, conversation.owner, action.undone, keep_failed=action.keep_failed
            )


def _correct(conversation: Context, action: Correct) -> None:
    plan = _plan(conversation, action.plan)
    if action.kind == "waive":
        with changing(conversation.pk) as revision:
            corrections.waive(corrections.new_waiver(plan, action.step, action.reason), revision)
        return
    awaited = Correction.objects.awaited().filter(step__plan=plan, step__number=action.step)
    if not (correction := awaited.first()):
        raise Missing("The correction that it is for has not come up.")
    colleague = User.objects.get(username="colleague")
    corrections.review(plan, correction.pk, colleague, approve=action.approved, note=action.reason)


def _id_of(name: T, known: Mapping[UUID, T], noun: str) -> UUID:
    for id, other in known.items():
        if other == name:
            return id
    raise Missing(f"The {noun} that it is for has not come up.")

"""Storing a plan that the agent, a template or its owner's edit proposes."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from apps.contexts.models import Context, Message
from apps.contexts.services import offer_plans
from apps.plans import keeping
from apps.plans.models import Plan, Step
from apps.plans.placeholders import fields
from apps.plans.services import reviews
from apps.plans.terms import Terms
from apps.runs.models import Run
from apps.runs.services import queue
from apps.toolbox import Tools
from apps.tools.planning import Proposal


def propose(
    context: Context, revision: int, proposal: Proposal, tools: Tools, template_name: str = ""
) -> Plan:
    """Store a validated proposal and its card, as the next version if the last plan never ran."""
    latest = context.plans.order_by("card_id").last()
    previous = latest if latest and latest.can_refine else None
    plan = _store(context, revision, proposal, tools, previous, template_name=template_name)
    if plan.is_revision and _was_asked_to_refine(context):
        reviews.carry_over(plan, revision)
    return plan


def propose_edit(
    previous: Plan, revision: int, proposal: Proposal, tools: Tools, start_from: Terms
) -> Plan:
    """Store a validated edit as the next version. One that ran keeps its status and its report."""
    # A conversation has one proposed plan, and this edit may be of an older one.
    for other in previous.context.plans.filter(status=Plan.Status.PROPOSED).exclude(pk=previous.pk):
        _retire(other, revision)
    own = {"template_name": previous.template_name, "given_json": start_from.as_json()}
    plan = _store(previous.context, revision, proposal, tools, previous, edited=True, **own)
    reviews.carry_over(plan, revision)
    return plan


def _store(
    context: Context,
    revision: int,
    proposal: Proposal,
    tools: Tools,
    previous: Plan | None,
    **origin: object,
) -> Plan:
    if previous:
        _retire(previous, revision)
    card = context.messages.create(
        revision=revision,
        speaker=Message.Speaker.ASSISTANT,
        type=Message.Type.PLAN,
        text=proposal.goal,
    )
    run = queue.unfinished(context.pk)
    plan = context.plans.create(
        card=card,
        previous=previous,
        version=previous.version + 1 if previous else 1,
        revision=revision,
        requested_at=_requested_at(context, run) if run else None,
        placeholders=fields.of(proposal.steps, tools),
        **origin,
        **proposal.model_dump(exclude={"steps"}),
    )
    earlier = keeping.continued_steps(keeping.last_started(plan), proposal.steps)
    Step.objects.bulk_create(
        Step(
            plan=plan,
            number=number,
            spec_json=step.model_dump_json(),
            earlier=earlier.get(step.id),
            revision=revision,
        )
        for number, step in enumerate(proposal.steps, 1)
    )
    if run:
        plan.runs.add(run)
    offer_plans(context)
    return plan


def _retire(plan: Plan, revision: int) -> None:
    plan.status = plan.status if plan.started_at else Plan.Status.SUPERSEDED
    plan.revision = revision
    plan.save(update_fields=["status", "revision"])


def _was_asked_to_refine(context: Context) -> bool:
    """Whether the user's last message was a Refine. If not, this plan may be on a private topic."""
    last = _user_messages(context).exclude(blocks_json="[]").values_list("intent", flat=True).last()
    return last == Message.Intent.REFINE


def _requested_at(context: Context, run: Run) -> datetime:
    """The later of the run's start and the user's last message: a Retry has no new message."""
    last = _user_messages(context).values_list("created_at", flat=True).last()
    return max(run.created_at, last or run.created_at)


def _user_messages(context: Context) -> QuerySet[Message]:
    return context.messages.placed().filter(speaker=Message.Speaker.USER, type=Message.Type.TEXT)


def start_without_approval(plan: Plan) -> None:
    """Start a plan with no approver. The autonomy setting still decides which calls must ask."""
    if not plan.context.plans.filter(status=Plan.Status.RUNNING).exists():
        plan.status, plan.started_at = Plan.Status.RUNNING, timezone.now()
        plan.save(update_fields=["status", "started_at"])

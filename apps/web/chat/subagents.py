"""Sub-agents as pages show them, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery

from apps.contexts.models import Context, Message
from apps.errors import Missing
from apps.plans.models import Step
from apps.profiles.models import GENERAL, Profile
from apps.runs.models import ModelCall, Question, ToolCall
from apps.web.chat import paging

_AT_WORK = Q(task__status__in=ToolCall.OPEN) | Q(step__status=Step.Status.RUNNING)


@dataclass(frozen=True)
class SubAgent:
    context: Context
    job: ToolCall | Step
    """What it was started for. That row has its times and its result."""
    first_revision: int
    rounds: int
    limit: int
    call: ToolCall | None
    asking: bool

    @property
    def title(self) -> str:
        if isinstance(self.job, Step):
            return f"{self.job}: {self.job.spec.action}"
        return self.context.title

    @property
    def kind(self) -> str:
        return self.context.profile or GENERAL

    @property
    def status(self) -> str:
        if self.asking:
            return "waiting"
        if self.job.status in (ToolCall.Status.DONE, Step.Status.COMPLETED):
            return "done"
        if self.job.status == ToolCall.Status.FAILED:
            return "failed"
        return "running" if self.job.started_at and not self.job.finished_at else "stopped"

    @property
    def outcome(self) -> str:
        if self.status in ("done", "failed") and self.rounds >= self.limit:
            return "Done at its limit" if self.status == "done" else "Reached its limit"
        return self.status.capitalize()


def held_up_by(questions: Collection[Question], started: Collection[ToolCall] = ()) -> set[UUID]:
    """Return who waits for these. A budget question also stops sub-agents that run no call."""
    held = {question.context_id for question in questions}
    if at_budget := [q.context_id for q in questions if q.about == Question.About.BUDGET]:
        at_work = Context.objects.filter(_AT_WORK, parent__in=at_budget)
        held |= set(at_work.values_list("pk", flat=True)) - {call.context_id for call in started}
    return held


def changed(
    context: Context,
    cursor: int,
    touched: Collection[UUID],
    started: Collection[ToolCall],
    asking: Collection[UUID],
) -> list[SubAgent]:
    """Return the sub-agents that changed after the cursor, but at most a page of new ones.

    `touched` are the ids of those whose calls or questions changed.
    """
    moved = Q(last_revision__gt=cursor) | Q(pk__in=touched)
    moved |= Q(task__revision__gt=cursor) | Q(step__revision__gt=cursor)
    found = _children(context).filter(moved)
    children = paging.newest(found)
    if len(children) > paging.SIZE:
        known = found.filter(Q(first_revision__lte=cursor))
        children[:0] = [child for child in known if child not in children]
    return _described(children, started, asking)


def before(
    context: Context, child_id: str, started: Collection[ToolCall], asking: Collection[UUID]
) -> list[SubAgent]:
    last = _children(context).get(pk=child_id)
    began = vars(last)["first_revision"]
    older = Q(first_revision__lt=began) | Q(first_revision=began, created_at__lt=last.created_at)
    return _described(paging.newest(_children(context).filter(older)), started, asking)


def find(context: Context, child_id: UUID) -> SubAgent:
    asking = context.children.filter(questions__status="open").values_list("pk", flat=True)
    if found := _described(list(_children(context).filter(pk=child_id)), [], set(asking)):
        return found[0]
    raise Missing("There is no such sub-agent in this conversation.")


def unfinished(context: Context) -> int:
    return _children(context).filter(_AT_WORK).count()


def transcript(child: Context) -> list[Message | ToolCall]:
    """Each reply is followed by its calls. A step's check belongs to no reply, and comes last.

    Searches and fetches come before the reply that they led to.
    """
    calls: dict[int | None, list[ToolCall]] = defaultdict(list)
    for call in child.tool_calls.all():
        calls[call.reply_id].append(call)
    messages = child.messages.placed().listed().defer("blocks_json")
    entries: list[Message | ToolCall] = []
    for message in messages:
        while (own := calls[None]) and _led_to(own[0], message):
            entries.append(own.pop(0))
        entries += [message, *calls[message.pk]]
    return [*entries, *calls[None]]


def _led_to(call: ToolCall, message: Message) -> bool:
    return not call.is_planned and call.created_revision <= message.revision


def _children(context: Context) -> QuerySet[Context]:
    """A step of exact calls has a context too, but no messages, so it is left out."""
    revisions = Message.objects.filter(context=OuterRef("pk")).values("revision")
    found = context.children.annotate(
        first_revision=Subquery(revisions.order_by("revision")[:1]),
        last_revision=Subquery(revisions.order_by("-revision")[:1]),
    ).filter(first_revision__lte=context.revision)
    return found.select_related("task", "step").order_by("first_revision", "created_at")


def _described(
    children: list[Context], started: Collection[ToolCall], asking: Collection[UUID]
) -> list[SubAgent]:
    if not children:
        return []
    answered = ModelCall.objects.filter(context__in=children, error="").exclude(prefix=None)
    # A resumed step counts from zero again, so only its latest run counts.
    by_run = answered.values_list("context", "run").annotate(Count("id")).order_by("run")
    rounds = {child_id: count for child_id, _, count in by_run}
    profiles, calls = Profile.objects.by_name(), {call.context_id: call for call in started}
    return [
        SubAgent(
            child,
            job=child.task if hasattr(child, "task") else child.step,
            first_revision=vars(child)["first_revision"],
            rounds=rounds.get(child.pk, 0),
            limit=profiles.get(child.profile, profiles[GENERAL]).limit,
            call=calls.get(child.pk),
            asking=child.pk in asking,
        )
        for child in children
    ]

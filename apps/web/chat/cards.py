"""Plans and questions as their cards show them, in a fixed number of queries."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from uuid import UUID

from django.db.models import F, Prefetch, Q, prefetch_related_objects

from apps import toolbox
from apps.changes import kept, report
from apps.changes.report import Report, StepReport
from apps.contexts.models import Context
from apps.plans import outlook
from apps.plans.models import Comment, Plan, Rehearsal, Step
from apps.plans.outlook import Outlook
from apps.plans.scope import Scope, clashes
from apps.plans.services import progress, rehearsals
from apps.plans.stages import stages
from apps.runs.models import Question, ToolCall
from apps.toolbox import Tools
from apps.tools.base import Permission
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import PlannedStep
from apps.web import reviewing
from apps.web.plan_form.form import DetailsForm
from apps.web.reviewing import Reviewing


@dataclass(frozen=True)
class StepRow:
    step: Step
    after: list[int]
    """The numbers of the steps that it depends on."""
    call: ToolCall | None
    asking: bool
    is_external: bool
    comments: list[Comment]
    outlook: Outlook | None = None
    waits_for: int | None = None
    """The number of a running step that holds files which a correction gave to this one too."""

    @property
    def done_in(self) -> int | None:
        """The earlier version that did it, if this one keeps it."""
        return self.outlook.version if self.outlook and self.outlook.is_done else self.step.done_in

    @cached_property
    def scope(self) -> Scope:
        return Scope.of(self.step)

    @property
    def is_left_out(self) -> bool:
        step = self.step
        return step.unticked or (step.status == Step.Status.SKIPPED and not step.plan.started_at)


@dataclass(frozen=True)
class Stage:
    rows: list[StepRow]
    clashes: dict[int, set[int]]
    """For the whole plan."""

    @property
    def numbers(self) -> list[int]:
        return [row.step.number for row in self.rows]

    @property
    def overlapping(self) -> list[int]:
        """The numbers of the steps that have to take turns with another."""
        numbers = set(self.numbers)
        return [number for number in self.numbers if self.clashes[number] & numbers]

    @property
    def is_serial(self) -> bool:
        numbers = set(self.numbers)
        return all(numbers - self.clashes[number] == {number} for number in numbers)


@dataclass(frozen=True)
class PlanCard:
    plan: Plan
    rows: list[StepRow]
    review: Reviewing
    is_outdated: bool = False
    """Its own rows are as they were, but an earlier version's work was undone or redone."""

    @cached_property
    def stages(self) -> list[Stage]:
        steps = [row.step for row in self.rows]
        clashing = clashes(steps)
        return [
            Stage([self.rows[step.number - 1] for step in stage], clashing)
            for stage in stages(steps)
        ]

    @cached_property
    def form(self) -> DetailsForm:
        return DetailsForm(self.plan)

    @property
    def can_rehearse(self) -> bool:
        return rehearsals.can_rehearse([row.step for row in self.rows])

    @property
    def rehearsal(self) -> Rehearsal | None:
        is_proposed = self.plan.status == Plan.Status.PROPOSED
        return getattr(self.plan, "rehearsal", None) if is_proposed else None

    @cached_property
    def rehearsal_outdated(self) -> str:
        return rehearsals.outdated(self.rehearsal) if self.rehearsal else ""

    @property
    def rehearsed_steps(self) -> list[tuple[Step, rehearsals.Outcome]]:
        outcomes = self.rehearsal.steps if self.rehearsal else []
        return [(self.rows[outcome["number"] - 1].step, outcome) for outcome in outcomes]

    @property
    def untried(self) -> int:
        return sum(outcome["status"] == "untried" for _, outcome in self.rehearsed_steps)

    @property
    def has_scopes(self) -> bool:
        return any(row.scope.binds and row.scope.can_write for row in self.rows)

    @cached_property
    def report(self) -> Report | None:
        ended = self.plan.started_at and self.plan.status != Plan.Status.RUNNING
        if not ended:
            return None
        whole = report.of(self.plan)
        ran = [kept.with_kept_files(each) for each in whole.steps if not each.step.done_in]
        return replace(whole, steps=ran)

    @cached_property
    def kept(self) -> list[StepReport]:
        """The steps that earlier versions did."""
        return [kept.report_of(row.step) for row in self.rows if row.step.done_in]

    @property
    def went_as_planned(self) -> bool:
        if not self.report or any(work.deviations for work in self.kept):
            return False
        return not (self.report.afterwards or any(step.deviations for step in self.report.steps))

    @property
    def done(self) -> int:
        return sum(row.step.status == Step.Status.COMPLETED for row in self.rows)

    @property
    def ticked(self) -> int:
        return sum(not row.step.unticked for row in self.rows)


def questions(context: Context, cursor: int, *, instead: Q | None = None) -> list[Question]:
    """Return the open ones, and those that changed after the cursor or that match `instead`."""
    found = Question.objects.shown_in(context).filter(
        (instead or Q(revision__gt=cursor)) | Q(status=Question.Status.OPEN),
        card__revision__lte=context.revision,
        card__rewound_by=None,
    )
    asker = {"step_number": F("context__step__number"), "agent_title": F("context__title")}
    return list(found.select_related("call").annotate(**asker))


def plans(
    context: Context,
    cursor: int,
    started: Collection[ToolCall],
    asking: Collection[UUID],
    *,
    instead: Q | None = None,
) -> list[PlanCard]:
    """Return the running one, and those that changed after the cursor or that match `instead`."""
    wanted = instead or Q(revision__gt=cursor)
    found = context.plans.filter(
        wanted | Q(status=Plan.Status.RUNNING), card__revision__lte=context.revision
    )
    calls = {call.context_id: call for call in started}
    steps = Prefetch("steps", Step.objects.select_related("check_call"))
    shown = list(found.select_related("approver", "next", "rehearsal").prefetch_related(steps))
    later = [] if instead else _versions_after(shown, context.revision)
    prefetch_related_objects(later, steps)
    tools = toolbox.of(context.owner_id) if shown else {}
    reviewing.prefetch(shown + later)
    return [
        replace(_card(plan, calls, asking, tools), is_outdated=plan in later)
        for plan in shown + later
    ]


def _versions_after(changed: list[Plan], revision: int) -> list[Plan]:
    """Return the other versions that may have kept work of these."""
    found = []
    for plan in (plan for plan in changed if plan.started_at):
        while hasattr(plan, "next") and (plan := plan.next).revision <= revision:
            if plan not in changed and plan not in found:
                found.append(plan)
    return found


def to_review(plan: Plan) -> PlanCard:
    reviewing.prefetch([plan])
    return _card(plan, {}, (), toolbox.of(plan.context.owner_id))


def external(context: Context, questions: list[Question]) -> set[UUID]:
    """Return the approvals among these whose call can't be undone."""
    calls = {q.pk: q.call for q in questions if q.kind == Question.Kind.APPROVE and q.call}
    tools = toolbox.of(context.owner_id) if calls else {}
    return {pk for pk, c in calls.items() if is_external(c.name, c.arguments, tools)}


def _card(
    plan: Plan, calls: dict[UUID, ToolCall], asking: Collection[UUID], tools: Tools
) -> PlanCard:
    steps, review = list(plan.steps.all()), Reviewing(plan)
    numbers, ahead = {step.spec.id: step.number for step in steps}, outlook.of(plan)
    holders = progress.held_up(steps)
    rows = [
        StepRow(
            step,
            after=sorted(numbers[id] for id in step.depends_on),
            call=calls.get(step.context_id) if step.context_id else None,
            asking=step.context_id in asking,
            is_external=has_external(step.spec, tools),
            comments=review.comments_on(step.pk),
            outlook=ahead.get(step),
            waits_for=holders.get(step.number),
        )
        for step in steps
    ]
    return PlanCard(plan, rows, review)


def is_external(name: str, arguments: Mapping[str, object], tools: Tools) -> bool:
    """Whether a call reaches outside the workspace, where Undo can't follow.

    A tool of a disconnected provider counts as external, and so does a placeholder in `network`.
    """
    if name == EXECUTE_COMMAND.name:
        return bool(arguments.get("network"))
    return name not in tools or Permission.WRITE_EXTERNAL in tools[name].permissions


def has_external(spec: PlannedStep, tools: Tools) -> bool:
    if spec.calls:
        return any(is_external(call.tool, call.arguments, tools) for call in spec.calls)
    return any(is_external(name, {}, tools) for name in spec.tool_names)

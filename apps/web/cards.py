"""Plans and questions as their cards show them, in a fixed number of queries."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.db.models import F, Q

from apps.contexts.models import Context
from apps.plans.models import Plan, Step
from apps.plans.stages import stages
from apps.runs.models import Question, ToolCall
from apps.web.details.form import DetailsForm


@dataclass(frozen=True)
class StepRow:
    step: Step
    after: list[int]
    """The numbers of the steps that it depends on."""
    call: ToolCall | None
    asking: bool


@dataclass(frozen=True)
class PlanCard:
    plan: Plan
    rows: list[StepRow]

    @cached_property
    def stages(self) -> list[list[StepRow]]:
        steps = (row.step for row in self.rows)
        return [[self.rows[step.number - 1] for step in stage] for stage in stages(steps)]

    @property
    def form(self) -> DetailsForm:
        return DetailsForm(self.plan)

    @property
    def has_expectations(self) -> bool:
        return any(row.step.spec.writes or row.step.spec.commands for row in self.rows)

    @property
    def done(self) -> int:
        return sum(row.step.status == Step.Status.COMPLETED for row in self.rows)

    @property
    def ticked(self) -> int:
        return sum(not row.step.unticked for row in self.rows)


def questions(context: Context, cursor: int) -> list[Question]:
    """Those that were asked or closed after the cursor."""
    found = Question.objects.shown_in(context).filter(
        revision__gt=cursor, card__revision__lte=context.revision
    )
    return list(found.select_related("call").annotate(step_number=F("context__step__number")))


def plans(
    context: Context, cursor: int, started: Collection[ToolCall], asking: Collection[UUID]
) -> list[PlanCard]:
    """Those that changed after the cursor, and the running one, whose steps may have."""
    found = context.plans.filter(
        Q(revision__gt=cursor) | Q(status=Plan.Status.RUNNING), card__revision__lte=context.revision
    )
    calls = {call.context_id: call for call in started}
    return [
        PlanCard(plan, _rows(list(plan.steps.all()), calls, asking))
        for plan in found.select_related("approver", "next").prefetch_related("steps")
    ]


def _rows(
    steps: list[Step], calls: dict[UUID, ToolCall], asking: Collection[UUID]
) -> list[StepRow]:
    numbers = {step.spec.id: step.number for step in steps}
    return [
        StepRow(
            step,
            after=sorted(numbers[id] for id in step.depends_on),
            call=calls.get(step.context_id) if step.context_id else None,
            asking=step.context_id in asking,
        )
        for step in steps
    ]

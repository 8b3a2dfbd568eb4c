from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

from django.db.models import Prefetch, prefetch_related_objects
from ninja import Body, Field, Query, Router, Schema
from pydantic import BeforeValidator, ConfigDict, field_validator

from apps.agent.plans import edit
from apps.api.base import ApiRequest, Page, Position, Strict, Text, page
from apps.changes import kept, report
from apps.contexts.models import Json
from apps.plans import access, outlook
from apps.plans.models import Comment, Correction, Plan, Rehearsal, Review, Step
from apps.plans.services import decisions, rehearsals
from apps.plans.terms import Terms, default_budget
from apps.tools.planning import PlannedStep

router = Router(tags=["plans"])
# A reviewer may read the plan, but nothing that came from its owner's workspace.
_HIDDEN_FROM_REVIEWERS: Json = {
    "result": "",
    "check_exit_code": None,
    "check_output": "",
    "files_changed": [],
    "deviations": [],
}


def _written_out(amount: object) -> object:
    """A number, as a person would type it."""
    return f"{Decimal(repr(amount)):f}" if type(amount) in (int, float) else amount


Budget = Annotated[Text, BeforeValidator(_written_out, float | str)]


class Approval(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    values: Json = Field(default={}, description="For placeholders, by name: as typed, or typed.")
    skip: list[Text] = Field(
        default=[], description="Ids of steps to leave out, with their dependants."
    )
    budget_usd: Budget | None = Field(
        default=None, description="A number, or as typed; null for none. Else the default."
    )

    def terms(self, plan: Plan) -> Terms:
        is_given = "budget_usd" in self.model_fields_set
        budget = (self.budget_usd or "") if is_given else default_budget(plan)
        was = Terms.to_start_from(plan) if plan.edited else Terms()
        skip = self.skip if "skip" in self.model_fields_set else was.skip
        return Terms(skip, {**was.values, **self.values}, budget)


class Feedback(Schema):
    feedback: Text


class CorrectionOut(Schema):
    id: UUID
    before: Json
    after: Json = Field(description="Empty if the step is accepted despite its check.")
    reason: str
    status: Correction.Status
    in_review: bool = Field(alias="is_awaited", description="It still waits for a reviewer.")


class StepOut(Schema):
    id: str
    action: str
    rationale: str
    estimated_time: str
    depends_on: list[str]
    calls: list[Json]
    parallel: bool
    tools: list[str]
    writes: list[str]
    commands: list[str]
    any_file: bool = Field(description="It names no `writes`.")
    any_command: bool = Field(description="It names no `commands`.")
    complex: bool
    check: str
    check_status: Literal["unchecked", "pending", "passed", "failed"]
    check_exit_code: int | None
    check_output: str
    files_changed: list[str]
    deviations: list[str]
    corrections: list[CorrectionOut]
    status: Step.Status
    done_in: int | None = Field(description="The earlier version that did it, if it is kept.")
    result: str
    started_at: datetime | None
    finished_at: datetime | None


class ReviewOut(Schema):
    username: str = Field(alias="reviewer.username")
    status: Review.Status


class CommentOut(Schema):
    username: str = Field(alias="author.username")
    step_id: str | None = Field(default=None, alias="step.spec.id")
    text: str
    created_at: datetime


class RehearsalOut(Schema):
    status: Rehearsal.Status
    diff: str
    steps: list[Json]
    problem: str
    outdated: str = Field(description="Why it no longer shows what Execute would do, if so.")

    @staticmethod
    def resolve_steps(rehearsal: Rehearsal, context: dict[str, ApiRequest]) -> list[Json]:
        """A call's output can be any file, so a reviewer gets only that of checks."""
        is_own = context["request"].auth.pk == rehearsal.plan.context.owner_id
        return [step if is_own else step | {"output": ""} for step in rehearsal.steps]

    @staticmethod
    def resolve_outdated(rehearsal: Rehearsal) -> str:
        return rehearsals.outdated(rehearsal)


class PlanOut(Schema):
    id: UUID
    context_id: UUID
    version: int
    previous_id: UUID | None
    edited: bool = Field(description="Its owner made it from the previous version.")
    status: Plan.Status
    goal: str
    strategy: str
    steps: list[StepOut]
    estimated_time: str
    risks: list[str]
    prerequisites: list[str]
    tools_needed: list[str]
    placeholders: list[Json]
    values: Json
    budget_usd: float | None
    spent_usd: float
    terms: str = Field(alias="review_token", description="Names what its reviewers are shown.")
    reviews: list[ReviewOut] = Field(validation_alias="standing_reviews")
    comments: list[CommentOut]
    rehearsal: RehearsalOut | None = Field(description="Until the plan starts.")
    created_at: datetime

    @staticmethod
    def resolve_rehearsal(plan: Plan) -> Rehearsal | None:
        return None if plan.started_at else getattr(plan, "rehearsal", None)

    @staticmethod
    def resolve_steps(plan: Plan, context: dict[str, ApiRequest]) -> list[Json]:
        is_own = context["request"].auth.pk == plan.context.owner_id
        steps = [_described(done, is_own) for done in vars(plan)["step_reports"]]
        for step, ahead in outlook.of(plan).items():
            if ahead.is_done:
                steps[step.number - 1] |= {"status": "completed", "done_in": ahead.version}
        return steps if is_own else [step | _HIDDEN_FROM_REVIEWERS for step in steps]


class Draft(Strict):
    """A plan's own fields, as `agent_create_plan` takes them. Those left out stay as they are."""

    goal: Text | None = None
    strategy: Text | None = None
    steps: list[Json | str] | None = Field(None, description="All of them. GET's will do.")
    estimated_time: Text | None = None
    risks: list[Text] | None = None
    prerequisites: list[Text] | None = None

    @field_validator("steps")
    @classmethod
    def _as_planned(cls, steps: list[Json | str] | None) -> list[Json | str] | None:
        return steps and [_planned(step) if isinstance(step, dict) else step for step in steps]

    def plan_fields(self) -> Json:
        return {n: value for n in Draft.model_fields if (value := getattr(self, n)) is not None}


def _planned(step: Json) -> Json:
    """Drop what only a response has, so that a step can be sent back as it was read."""
    dropped = StepOut.model_fields.keys() - PlannedStep.model_fields.keys()
    for flag, scope in (("any_file", "writes"), ("any_command", "commands")):
        if step.get(flag) and not step.get(scope):
            dropped.add(scope)
    return {name: value for name, value in step.items() if name not in dropped}


class Edit(Draft, Approval):
    """With `values`, `skip` or `budget_usd`, the new version starts from those."""

    def changed_terms(self) -> Json:
        given = {"values": self.values, "skip": self.skip, "budget_usd": self.budget_usd or ""}
        return {name: value for name, value in given.items() if name in self.model_fields_set}


def _add_details(plans: list[Plan]) -> None:
    """Add what PlanOut needs from other tables. Only kept work takes a query for each step."""
    standing = Review.objects.standing().select_related("reviewer")
    prefetch_related_objects(
        plans,
        "context",
        Prefetch("steps", Step.objects.select_related("check_call")),
        Prefetch("comments", Comment.objects.select_related("author", "step")),
        Prefetch("reviews", standing, to_attr="standing_reviews"),
    )
    prefetch_related_objects([plan for plan in plans if not plan.started_at], "rehearsal")
    reports = defaultdict(list)
    for done in report.of_steps([step for plan in plans for step in plan.steps.all()]):
        reports[done.step.plan_id].append(kept.with_kept_files(done))
    for plan in plans:
        vars(plan)["step_reports"] = reports[plan.pk]


def detailed(plan: Plan) -> Plan:
    _add_details([plan])
    return plan


def _described(done: report.StepReport, is_own: bool) -> Json:
    step, spec, check = done.step, done.step.spec, done.step.check_call
    progress = ("status", "done_in", "result", "started_at", "finished_at", "check_status")
    return {
        **spec.model_dump(),
        **{name: getattr(step, name) for name in progress},
        "tools": spec.tool_names,
        "writes": spec.writes or [],
        "commands": spec.commands or [],
        "any_file": spec.writes is None,
        "any_command": spec.commands is None,
        "check_exit_code": check.exit_code if check else None,
        "check_output": check.result if check else "",
        "files_changed": done.files,
        "deviations": done.deviations,
        "corrections": [each for each in done.corrections if is_own or each.was_reviewed],
    }


@router.get("", response=Page[PlanOut])
def list_plans(request: ApiRequest, position: Query[Position]) -> object:
    return page(request, access.plans(request.auth).order_by("card_id"), position, _add_details)


@router.get("/{plan_id}", response=PlanOut)
def get_plan(request: ApiRequest, plan_id: UUID) -> Plan:
    return detailed(access.plan(request.auth, plan_id, or_to_review=True))


@router.post("/{plan_id}/execute", response={202: PlanOut})
def execute(request: ApiRequest, plan_id: UUID, body: Body[Approval] = Approval()) -> Plan:  # noqa: B008
    plan = access.plan(request.auth, plan_id)
    terms = body.terms(plan)
    decisions.execute(plan, request.auth, terms.skip, terms.values, terms.budget_usd)
    return detailed(plan)


@router.post("/{plan_id}/edit", response={201: PlanOut})
def edit_plan(request: ApiRequest, plan_id: UUID, body: Edit) -> Plan:
    plan = access.plan(request.auth, plan_id)
    return detailed(edit.edit(plan, body.plan_fields(), **body.changed_terms()))


@router.post("/{plan_id}/rehearse", response={202: PlanOut})
def rehearse(request: ApiRequest, plan_id: UUID, body: Body[Approval] = Approval()) -> Plan:  # noqa: B008
    plan = access.plan(request.auth, plan_id)
    is_under_review = plan.terms_digest and not body.model_fields_set
    rehearsals.request(plan, Terms.under_review(plan) if is_under_review else body.terms(plan))
    return detailed(plan)


@router.post("/{plan_id}/refine", response={202: PlanOut})
def refine(request: ApiRequest, plan_id: UUID, body: Feedback) -> Plan:
    decisions.refine(plan := access.plan(request.auth, plan_id), body.feedback)
    return detailed(plan)


@router.post("/{plan_id}/resume", response={202: PlanOut})
def resume(request: ApiRequest, plan_id: UUID) -> Plan:
    decisions.resume(plan := access.plan(request.auth, plan_id), request.auth)
    return detailed(plan)

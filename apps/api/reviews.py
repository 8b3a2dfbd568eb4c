from uuid import UUID

from ninja import Body, Field, Router, Schema
from pydantic import ConfigDict

from apps.api.base import ApiRequest, Strict, Text
from apps.api.plans import Approval, CommentOut, PlanOut, detailed
from apps.plans import access
from apps.plans.models import Comment, Plan
from apps.plans.services import reviews
from apps.plans.services.reviews import colleagues

router = Router(tags=["reviews"])


class Request(Approval):
    username: Text


class Assent(Strict):
    terms: Text | None = Field(default=None, description="The plan's, as it was read.")
    text: Text = ""


class Objection(Schema):
    text: Text


class NewComment(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: Text
    step_id: Text | None = None


@router.post("/{plan_id}/reviewers", response={201: PlanOut})
def ask(request: ApiRequest, plan_id: UUID, body: Request) -> Plan:
    plan = access.plan(request.auth, plan_id)
    reviews.ask(plan, [colleagues.named(body.username)], body.terms(plan))
    return detailed(plan)


@router.delete("/{plan_id}/reviewers", response=PlanOut)
def withdraw(request: ApiRequest, plan_id: UUID) -> Plan:
    reviews.withdraw(plan := access.plan(request.auth, plan_id))
    return detailed(plan)


@router.post("/{plan_id}/approve", response=PlanOut)
def approve(request: ApiRequest, plan_id: UUID, body: Body[Assent] = Assent()) -> Plan:  # noqa: B008
    plan = access.plan(request.auth, plan_id, or_to_review=True)
    reviews.approve(plan, request.auth, body.terms, body.text)
    return detailed(plan)


@router.post("/{plan_id}/request-changes", response=PlanOut)
def ask_for_changes(request: ApiRequest, plan_id: UUID, body: Objection) -> Plan:
    plan = access.plan(request.auth, plan_id, or_to_review=True)
    reviews.ask_for_changes(plan, request.auth, body.text)
    return detailed(plan)


@router.post("/{plan_id}/comments", response={201: CommentOut})
def comment(request: ApiRequest, plan_id: UUID, body: NewComment) -> Comment:
    plan = access.plan(request.auth, plan_id, or_to_review=True)
    return reviews.comment(plan, request.auth, body.text, body.step_id or "")

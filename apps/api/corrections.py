from uuid import UUID

from ninja import Body, Router
from pydantic import ConfigDict

from apps.api.base import ApiRequest, Strict, Text
from apps.api.plans import PlanOut, detailed
from apps.errors import Refusal
from apps.plans import access
from apps.plans.models import Plan
from apps.plans.services import corrections

router = Router(tags=["plans"])


class Acceptance(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    step_id: Text
    reason: Text = ""


class Note(Strict):
    text: Text = ""


_NO_NOTE = Note()


@router.post("/{plan_id}/accept-step", response={202: PlanOut})
def accept_step(request: ApiRequest, plan_id: UUID, body: Acceptance) -> Plan:
    plan = access.plan(request.auth, plan_id)
    if not (step := next((s for s in plan.steps.all() if s.spec.id == body.step_id), None)):
        raise Refusal(f"The plan has no step {body.step_id[:64]!r}.")
    corrections.accept_step(plan, step.number, body.reason)
    return detailed(plan)


@router.post("/{plan_id}/corrections/{correction_id}/approve", response=PlanOut)
def approve_correction(
    request: ApiRequest, plan_id: UUID, correction_id: UUID, body: Body[Note] = _NO_NOTE
) -> Plan:
    plan = access.plan(request.auth, plan_id, or_to_review=True)
    corrections.review(plan, correction_id, request.auth, approve=True, note=body.text)
    return detailed(plan)


@router.post("/{plan_id}/corrections/{correction_id}/decline", response=PlanOut)
def decline_correction(
    request: ApiRequest, plan_id: UUID, correction_id: UUID, body: Body[Note] = _NO_NOTE
) -> Plan:
    plan = access.plan(request.auth, plan_id, or_to_review=True)
    corrections.review(plan, correction_id, request.auth, approve=False, note=body.text)
    return detailed(plan)

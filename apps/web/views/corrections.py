"""Accepting a step despite its check, and a reviewer's answer to a correction."""

from uuid import UUID

from django.http import HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from apps.plans import access
from apps.plans.services import corrections
from apps.web.http import Request, done, go_to, typed
from apps.web.views.plans import warning_if_overtaken


@require_POST
def accept_step(request: Request, plan_id: UUID, number: int) -> HttpResponse:
    plan = access.plan(request.user, plan_id)
    if warning := warning_if_overtaken(request, plan):
        return warning
    corrections.accept_step(plan, number, typed(request, "reason"))
    return done()


@require_POST
def review(request: Request, plan_id: UUID, correction_id: UUID, approve: bool) -> HttpResponse:
    plan = access.plan(request.user, plan_id, or_to_review=True)
    note = typed(request, "text")
    corrections.review(plan, correction_id, request.user, approve=approve, note=note)
    return go_to(request, reverse("review_plan", args=[plan.pk]))

"""Rehearse, and what a plan's card asks about its rehearsal."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from apps.errors import Missing
from apps.plans import access
from apps.plans.models import Rehearsal
from apps.plans.services import rehearsals
from apps.web.http import Request, done
from apps.web.plan_form.form import DetailsForm, naming_bad_values, sent_terms


@require_POST
def start(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id)
    with naming_bad_values("Nothing was rehearsed."):
        rehearsals.request(plan, sent_terms(plan, request.POST))
    return done()


@require_POST
def outdated(request: Request, plan_id: UUID) -> HttpResponse:
    """Compare the rehearsal with what the card's form holds now."""
    plan = access.plan(request.user, plan_id)
    rehearsal = Rehearsal.objects.filter(plan=plan).first()
    why = rehearsal and rehearsals.outdated(rehearsal, DetailsForm(plan, request.POST).terms)
    return render(request, "plans/rehearsal_outdated.html", {"outdated": why})


@require_GET
def whole_diff(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id, or_to_review=True)
    if not hasattr(plan, "rehearsal"):
        raise Missing("This plan has not been rehearsed.")
    return render(request, "plans/rehearsal_diff.html", {"plan": plan})

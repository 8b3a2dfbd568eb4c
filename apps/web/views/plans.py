"""The buttons of a plan's card, and the pages about plans."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from apps.errors import Missing
from apps.plans import access, comparison, versions
from apps.plans.services import decisions
from apps.web.http import Request, done, typed

PAGE_SIZE = 20


@require_GET
def index(request: Request) -> HttpResponse:
    latest = access.plans(request.user).filter(next=None).select_related("context")
    page = Paginator(latest.order_by("-card_id"), PAGE_SIZE).get_page(request.GET.get("page"))
    values = {"page": page, "histories": versions.histories(list(page))}
    return render(request, "plans/index.html", values)


@require_GET
def changes(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id)
    if not plan.previous:
        raise Missing("This is the plan's first version, so there is nothing to compare it with.")
    values = {"plan": plan, "comparison": comparison.compare(plan.previous, plan)}
    return render(request, "plans/changes.html", values)


@require_POST
def execute(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id)
    # The form names what is to run, so a field that goes missing runs less and never more.
    ticked = request.POST.getlist("step")
    skip = [step.spec.id for step in plan.steps.all() if str(step.number) not in ticked]
    decisions.execute(plan, request.user, skip)
    return done()


@require_POST
def refine(request: Request, plan_id: UUID) -> HttpResponse:
    decisions.refine(access.plan(request.user, plan_id), typed(request, "feedback"))
    return done()


@require_POST
def resume(request: Request, plan_id: UUID) -> HttpResponse:
    decisions.resume(access.plan(request.user, plan_id), request.user)
    return done()

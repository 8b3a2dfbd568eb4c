"""The buttons of a plan's card, and the pages about plans."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from apps.errors import Missing
from apps.plans import access, versions
from apps.plans.models import Plan
from apps.plans.services import decisions
from apps.web.http import Request, done, typed
from apps.web.plan_form.form import DetailsForm, naming_bad_values, sent_terms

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
    values = {"plan": plan, "comparison": versions.compare(plan.previous, plan)}
    return render(request, "plans/changes.html", values)


@require_POST
def check(request: Request, plan_id: UUID) -> HttpResponse:
    return JsonResponse(DetailsForm(access.plan(request.user, plan_id), request.POST).verdicts())


@require_POST
def execute(request: Request, plan_id: UUID) -> HttpResponse:
    terms = sent_terms(plan := access.plan(request.user, plan_id), request.POST)
    with naming_bad_values("Nothing has run."):
        decisions.execute(plan, request.user, terms.skip, terms.values, terms.budget_usd)
    return done()


@require_POST
def refine(request: Request, plan_id: UUID) -> HttpResponse:
    decisions.refine(access.plan(request.user, plan_id), typed(request, "feedback"))
    return done()


@require_POST
def resume(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id)
    if warning := warning_if_overtaken(request, plan):
        return warning
    decisions.resume(plan, request.user)
    return done()


def warning_if_overtaken(request: Request, plan: Plan) -> HttpResponse | None:
    """Ask before a plan goes on after another has run. The answer repeats the request."""
    later = _run_since(plan) if plan.can_resume else None
    if later and request.POST.get("despite") != str(later.pk):
        return render(request, "plans/overtaken.html", {"later": later})
    return None


def _run_since(plan: Plan) -> Plan | None:
    """Return the last plan of the conversation to have ended after this one."""
    ended = plan.context.plans.exclude(started_at=None).exclude(status=Plan.Status.RUNNING)
    return ended.filter(revision__gt=plan.revision).order_by("revision").last()

"""Asking a colleague, and the page on which they answer."""

from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_GET, require_POST

from apps.contexts import downloads
from apps.plans import access, versions
from apps.plans.services import reviews
from apps.plans.services.reviews import colleagues
from apps.plans.terms import Terms
from apps.web import reviewing
from apps.web.chat import cards
from apps.web.http import Request, done, go_to, typed
from apps.web.plan_form.form import naming_bad_values, sent_terms

_COMMENT = "comment:"


@require_POST
def ask(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id)
    terms = Terms() if plan.started_at else sent_terms(plan, request.POST)
    with naming_bad_values("Nobody has been asked."):
        reviews.ask(plan, colleagues.listed(typed(request, "reviewers")), terms)
    return done()


@require_POST
def withdraw(request: Request, plan_id: UUID) -> HttpResponse:
    reviews.withdraw(access.plan(request.user, plan_id))
    return done()


@require_GET
@never_cache
@ensure_csrf_cookie
def page(request: Request, plan_id: UUID) -> HttpResponse:
    card = cards.to_review(plan := access.plan(request.user, plan_id, or_to_review=True))
    visible = set(access.plans(request.user, or_to_review=True).filter(context=plan.context_id))
    previous = plan.previous if plan.previous in visible else None
    values = {
        "plan": plan,
        "card": card,
        "owner": plan.context.owner,
        "mine": next((r for r in card.review.reviews if r.reviewer == request.user), None),
        "versions": [each for each in versions.history(versions.latest(plan)) if each in visible],
        "comparison": versions.compare(previous, plan) if previous else None,
        "corrections": reviewing.corrections(plan, request.user),
        "setting": reviewing.setting(plan, request.user),
        # An update of the page must not change, unnoticed, what Approve is about.
        "seen": request.GET.get("seen", plan.review_token),
    }
    return render(request, "reviews/review.html" if request.htmx else "reviews/page.html", values)


@require_GET
def upload(request: Request, plan_id: UUID) -> StreamingHttpResponse:
    plan, name = access.plan(request.user, plan_id, or_to_review=True), request.GET.get("path", "")
    return downloads.response(reviewing.open_upload(plan, request.user, name), name)


@require_POST
def comment(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id, or_to_review=True)
    step_id = typed(request, "step")
    made = reviews.comment(plan, request.user, _on_steps(request).get(step_id, ""), step_id)
    comments = plan.comments.filter(step=made.step).select_related("author")
    return render(request, "reviews/comments.html", {"comments": comments})


@require_POST
def approve(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id, or_to_review=True)
    seen, note = typed(request, "terms"), typed(request, "text")
    reviews.approve(plan, request.user, seen, note, _on_steps(request))
    return go_to(request, reverse("review_plan", args=[plan.pk]))


@require_POST
def ask_for_changes(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id, or_to_review=True)
    reviews.ask_for_changes(plan, request.user, typed(request, "text"), _on_steps(request))
    return go_to(request, reverse("review_plan", args=[plan.pk]))


def _on_steps(request: Request) -> dict[str, str]:
    """An answer takes along the comments that were typed and not yet added."""
    names = (name for name in request.POST if name.startswith(_COMMENT))
    return {name.removeprefix(_COMMENT): typed(request, name) for name in names}

"""Asking a colleague, and the page on which they answer."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_GET, require_POST

from apps.plans import access, colleagues, comparison, versions
from apps.plans.services import reviews
from apps.web import cards
from apps.web.details import sent
from apps.web.http import Request, done, go_to, typed


@require_POST
def ask(request: Request, plan_id: UUID) -> HttpResponse:
    terms = sent.terms(plan := access.plan(request.user, plan_id), request.POST)
    with sent.naming_bad_values("Nobody has been asked."):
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
    values = {
        "plan": plan,
        "card": card,
        "owner": plan.context.owner,
        "mine": next((r for r in card.review.reviews if r.reviewer == request.user), None),
        "versions": versions.history(versions.latest(plan)),
        "comparison": comparison.compare(plan.previous, plan) if plan.previous else None,
    }
    return render(request, "reviews/page.html", values)


@require_POST
def comment(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id, or_to_review=True)
    made = reviews.comment(plan, request.user, typed(request, "text"), typed(request, "step"))
    comments = plan.comments.filter(step=made.step).select_related("author")
    return render(request, "reviews/comments.html", {"comments": comments})


@require_POST
def approve(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id, or_to_review=True)
    reviews.approve(plan, request.user, typed(request, "terms"), typed(request, "text"))
    return go_to(request, reverse("review_plan", args=[plan.pk]))


@require_POST
def ask_for_changes(request: Request, plan_id: UUID) -> HttpResponse:
    plan = access.plan(request.user, plan_id, or_to_review=True)
    reviews.ask_for_changes(plan, request.user, typed(request, "text"))
    return go_to(request, reverse("review_plan", args=[plan.pk]))


urlpatterns = [
    path("", page, name="review_plan"),
    path("ask/", ask, name="ask_for_review"),
    path("withdraw/", withdraw, name="withdraw_review"),
    path("comment/", comment, name="comment_on_plan"),
    path("approve/", approve, name="approve_plan"),
    path("request-changes/", ask_for_changes, name="ask_for_changes"),
]

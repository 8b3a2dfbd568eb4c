"""The form that opens a pull request, its card in the conversation, and the agent's proposal."""

from collections import Counter
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from apps.accounts import git_tokens
from apps.changes import baseline
from apps.contexts import access as contexts
from apps.contexts.models import Context
from apps.delivery import pushing, review
from apps.errors import Refusal
from apps.forges.hosts import KINDS
from apps.pull_requests import access, drafts, feedback, opening, reading
from apps.pull_requests.models import PullRequest
from apps.web.http import Request, go_to, typed
from apps.workspaces import snapshots

_CHECK_ORDER = ("failed", "pending", "passed", "skipped")


@require_http_methods(["GET", "POST"])
@never_cache
def form(request: Request, context_id: UUID) -> HttpResponse:
    context = contexts.context(request.user, context_id)
    if request.method == "POST":
        fields = {name: typed(request, name) for name in ("title", "body", "branch", "base")}
        choices: dict[str, Any] = _commit(request) | fields | {"draft": "draft" in request.POST}
        opening.open_request(request.user, context, **choices)
        return go_to(request, context.get_absolute_url())
    remote = access.remote(context)
    if latest := context.pull_requests.first():
        reading.refresh(latest)
    pending, suggestion = baseline.pending(context), drafts.of(context)
    values = {
        "context": context,
        "remote": remote,
        "needs": KINDS[remote.kind].needs,
        "has_token": bool(git_tokens.login(request.user, remote.url)),
        "pull": latest,
        "draft": suggestion,
        "branch": latest.branch if latest and latest.is_open else _branch(context, suggestion),
        "base": pushing.base_branch(context),
        "pushes": context.pushes.arrived().exists(),
        "conflicts": review.open_conflicts(context),
        "tree": pending.tree,
        "files": snapshots.describe(context.workspace, pending.deltas),
    }
    return render(request, "pull_requests/form.html", values)


@require_POST
def push(request: Request, context_id: UUID) -> HttpResponse:
    context = contexts.context(request.user, context_id)
    opening.add_to(request.user, access.latest(context), **_commit(request))
    return go_to(request, context.get_absolute_url())


@require_http_methods(["GET", "POST"])
@never_cache
def card(request: Request, context_id: UUID) -> HttpResponse:
    """GET answers from the database, at once. POST first asks the forge, if that is due."""
    pull = access.latest(contexts.context(request.user, context_id))
    if request.method == "POST":
        reading.refresh(pull, on_request="now" in request.POST)
    return _card(request, pull)


@require_POST
def hand_over(request: Request, context_id: UUID) -> HttpResponse:
    pull = access.latest(contexts.context(request.user, context_id))
    feedback.hand_over(pull, request.POST.getlist("key"))
    return _card(request, pull)


@require_GET
@never_cache
def follow_proposal(request: Request, context_id: UUID) -> HttpResponse:
    """Lead to the best form that this conversation has: a pull request, else Push, else Apply."""
    context = contexts.context(request.user, context_id)
    if _succeeds(access.remote, context):
        return redirect("pull_request", context.pk)
    if _succeeds(pushing.check_pushable, context):
        draft = drafts.of(context)
        query = {"branch": _branch(context, draft), "message": draft.message}
        return redirect(reverse("push", args=[context.pk], query=query))
    return redirect("apply", context.pk)


def _succeeds(check: Callable[[Context], object], context: Context) -> bool:
    try:
        check(context)
    except Refusal:
        return False
    return True


def _branch(context: Context, draft: drafts.Draft) -> str:
    """Keep to the conversation's branch once it has one, until that is merged."""
    usual = pushing.suggested_branch(context)
    merged = context.pull_requests.filter(state=PullRequest.State.MERGED)
    if done := merged.filter(branch=usual).first():
        return draft.branch if draft.branch not in ("", usual) else f"{usual}-after-{done.number}"
    return usual if context.pushes.arrived().exists() else draft.branch or usual


def _commit(request: Request) -> dict[str, Any]:
    fields = {name: typed(request, name) for name in ("message", "tree")}
    return fields | {"squash": "squash" in request.POST}


def _card(request: Request, pull: PullRequest) -> HttpResponse:
    checks = sorted(pull.checks, key=lambda each: (_CHECK_ORDER.index(each["state"]), each["name"]))
    values = {
        "context": pull.context,
        "pull": pull,
        "checks": checks,
        "counts": list(Counter(check["state"] for check in checks).items()),
        "feedback": feedback.new(pull),
    }
    return render(request, "pull_requests/card.html", values)

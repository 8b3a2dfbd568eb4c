"""Taking a conversation's changes out, and updating it from its source."""

from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh, trigger_client_event

from apps.accounts import git_tokens
from apps.changes import baseline, sources
from apps.contexts import access
from apps.contexts.downloads import response
from apps.contexts.models import Context
from apps.delivery import applying, branches, downloads, pushing, review, targets, updating
from apps.errors import Refusal
from apps.web.http import Request, go_to, typed
from apps.workspaces import snapshots
from apps.workspaces.branching.places import branch_name
from apps.workspaces.snapshots import Delta

PAST_SHOWN = 5


@require_GET
def patch(request: Request, context_id: UUID) -> StreamingHttpResponse:
    context = access.context(request.user, context_id)
    download = downloads.patch(context)
    baseline.note_taken_out(context, download.tree)
    return response(download.file, download.name)


@require_GET
def archive(request: Request, context_id: UUID) -> StreamingHttpResponse:
    download = downloads.archive(access.context(request.user, context_id))
    return response(download.file, download.name)


@require_http_methods(["GET", "POST"])
@never_cache
def push(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    if request.method == "POST":
        pushing.push(
            request.user,
            context,
            branch=typed(request, "branch"),
            message=typed(request, "message"),
            tree=typed(request, "tree"),
            squash="squash" in request.POST,
            remote="remote" in request.POST,
        )
        return go_to(request, request.path)
    pushing.check_pushable(context)
    url, last = sources.remote_url(context), branches.last_push(context)
    is_writable = targets.is_writable(request.user, context)
    values = {
        "pushes": context.pushes.arrived()[:PAST_SHOWN],
        "author": pushing.author(request.user),
        "branch": request.GET.get("branch") or pushing.suggested_branch(context),
        "message": request.GET.get("message", ""),
        "url": url,
        "is_writable": is_writable,
        "goes_to_remote": not is_writable or bool(last and last.url),
        "has_token": bool(url and git_tokens.login(request.user, url)),
    }
    pending = baseline.pending(context)
    return render(request, "delivery/push.html", values | _shown(context, pending, pending.deltas))


@require_GET
@never_cache
def commits(request: Request, context_id: UUID) -> HttpResponse:
    """What a push would add to the branch. That takes a fetch, so the page asks for it later."""
    context = access.context(request.user, context_id)
    choices = {name: name in request.GET for name in ("squash", "remote")}
    try:
        branch = branch_name(request.GET.get("branch", ""))
        with pushing.drafted(request.user, context, branch, tree=None, **choices) as draft:
            message = pushing.suggested_message(context, draft.rest)
            values: dict[str, object] = {"draft": draft, "message": message}
    except Refusal as refusal:
        values = {"refusal": refusal}
    return render(request, "delivery/commits.html", values)


@require_GET
@never_cache
def source(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    values: dict[str, object] = {"context": context, "is_checked": True}
    try:
        values["has_moved_on"] = updating.has_moved_on(context)
    except Refusal as refusal:
        values["refusal"] = refusal
    return render(request, "delivery/source.html", values)


@require_POST
def update(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    updated = updating.update(request.user, context)
    # Only the conversation's page can follow a change to the files.
    if request.htmx and request.htmx.current_url_abs_path != context.get_absolute_url():
        return HttpResponseClientRefresh()
    answer = render(request, "delivery/source.html", {"context": context, "updated": updated})
    return trigger_client_event(answer, "files-changed")


@require_POST
def hand_over_conflicts(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    updating.hand_conflicts_to_agent(context)
    return go_to(request, context.get_absolute_url())


@require_http_methods(["GET", "POST"])
@never_cache
def apply(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    if request.method == "POST":
        applying.apply(request.user, context, typed(request, "tree"))
        return go_to(request, request.path)
    values = {
        "folder": targets.target(request.user, context).folder,
        "applications": context.applications.all()[:PAST_SHOWN],
    }
    pending = baseline.pending(context)
    shown = _shown(context, pending, pending.against_source) | {"of_others": pending.of_others}
    return render(request, "delivery/apply.html", values | shown)


def _shown(context: Context, pending: baseline.Pending, deltas: list[Delta]) -> dict[str, object]:
    return {
        "context": context,
        "tree": pending.tree,
        "files": snapshots.describe(context.workspace, deltas),
        "conflicts": review.open_conflicts(context),
    }

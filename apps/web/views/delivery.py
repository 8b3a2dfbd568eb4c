"""Taking a conversation's changes out."""

from uuid import UUID

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from apps.accounts import git_tokens
from apps.changes import baseline
from apps.contexts import access
from apps.contexts.downloads import response
from apps.contexts.models import Context
from apps.delivery import applying, downloads, pushing, targets
from apps.web.http import Request, go_to, typed
from apps.workspaces import snapshots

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
        fields = {name: typed(request, name) for name in ("branch", "message", "tree")}
        pushing.push(request.user, context, **fields)
        return go_to(request, request.path)
    pushing.check_pushable(context)
    values = {
        "pushes": context.pushes.all()[:PAST_SHOWN],
        "author": pushing.author(request.user),
        "branch": pushing.suggested_branch(context),
        "has_token": bool(git_tokens.login(request.user, context.origin)),
    }
    return render(request, "delivery/push.html", values | _pending(context))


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
    return render(request, "delivery/apply.html", values | _pending(context))


def _pending(context: Context) -> dict[str, object]:
    pending = baseline.pending(context)
    files = snapshots.describe(context.workspace, pending.deltas)
    return {"context": context, "tree": pending.tree, "files": files}

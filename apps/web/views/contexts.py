"""Creating, finding, renaming and deleting conversations."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from apps.accounts.models import User
from apps.changes import baseline, losses
from apps.contexts import access, copying, model_choice, services
from apps.contexts.models import Context
from apps.errors import Refusal
from apps.installation import roots
from apps.projects import access as project_access
from apps.projects import services as projects
from apps.runs.services import requests
from apps.web import model_selects
from apps.web.forms import StartForm, cleaned
from apps.web.http import Request, done, go_to
from apps.web.modes import MODES
from apps.web.sidebar import listing

MAX_SUGGESTIONS = 200
MAX_PROJECTS_SHOWN = 8


@require_GET
def home(request: Request) -> HttpResponse:
    values = {
        "roots": roots.open_to(request.user),
        "folders": list(islice(_folders(request.user), MAX_SUGGESTIONS)),
        "hosts": settings.AGENTCHAT_GIT_HOSTS,
        "defaults": Context(),
        "model_selects": model_selects.of(Context()),
        "projects": project_access.own_first(request.user)[:MAX_PROJECTS_SHOWN],
    }
    return render(request, "contexts/new.html", values | MODES)


def _folders(user: User) -> Iterator[Path]:
    """Suggest each root that is a repository, and the folders directly in the others."""
    closed = [*roots.closed_to(user), *roots.private_paths()]
    for root in roots.open_to(user):
        yield root
        with suppress(OSError):
            inside = [] if (root / ".git").exists() else sorted(root.iterdir())
            visible = (p for p in inside if p.name.isprintable() and not p.name.startswith("."))
            yield from (path for path in visible if path.is_dir() and path not in closed)


@require_POST
def create(request: Request) -> HttpResponse:
    source, branch = request.POST.get("source", ""), request.POST.get("branch", "")
    choices = {name: value for name, value in cleaned(StartForm(request.POST)).items() if value}
    context = projects.start(request.user, source=source, branch=branch, **choices)
    return go_to(request, context.get_absolute_url())


@require_GET
def copies(request: Request) -> HttpResponse:
    return render(request, "contexts/copies.html", {"copies": copying.under_way(request.user)})


@require_POST
def cancel_copy(request: Request, copy_id: UUID) -> HttpResponse:
    copying.cancel(request.user, copy_id)
    return done()


@require_GET
def search(request: Request) -> HttpResponse:
    query, current = request.GET.get("q", ""), request.GET.get("current", "")
    return render(request, "sidebar/list.html", listing(request.user, query) | {"current": current})


@require_POST
def rename(request: Request, context_id: UUID) -> HttpResponse:
    services.rename(access.context(request.user, context_id), request.POST.get("title", ""))
    return done()


@require_POST
def set_role(request: Request, context_id: UUID) -> HttpResponse:
    services.set_role(access.context(request.user, context_id), request.POST.get("role"))
    return done()


@require_POST
def set_autonomy(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    services.set_autonomy(context, request.POST.get("autonomy", ""))
    return done()


@require_POST
def set_model(request: Request, context_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    choice = model_choice.checked(request.POST.get("model"), request.POST.get("effort"))
    model_choice.change(context, choice)
    return done()


@require_http_methods(["GET", "POST"])
def delete(request: Request, context_id: UUID) -> HttpResponse:
    """Work that would be lost leads to a warning, which asks again with `discard`."""
    context = access.context(request.user, context_id)
    if request.method == "GET":
        values = {"context": context, "untaken": _losses(context)}
        return render(request, "delivery/delete.html", values | {"late": baseline.is_late(context)})
    if request.POST.get("discard") != "yes" and _losses(context):
        return go_to(request, request.path)
    requests.delete(context)
    return go_to(request, reverse("home"))


def _losses(context: Context) -> losses.Losses:
    try:
        return losses.of(context)
    except Refusal:
        # No snapshot can be taken on a full disk, which is when deleting is needed most.
        return losses.Losses(changes=True, branches=[], files=[])

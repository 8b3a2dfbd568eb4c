"""The list of projects, and the pages on which one is made, changed and rebuilt."""

from io import BytesIO
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from apps.contexts import downloads
from apps.installation import roots
from apps.projects import access, services, set_ups
from apps.projects.models import Project
from apps.web import project_forms
from apps.web.http import Request, go_to

PAGE_SIZE = 50


@require_GET
def index(request: Request) -> HttpResponse:
    projects = access.own_first(request.user)
    page = Paginator(projects, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "projects/index.html", {"page": page})


@require_http_methods(["GET", "POST"])
@sensitive_post_parameters("secrets")
def new(request: Request) -> HttpResponse:
    if request.method == "POST":
        project = services.create(request.user, **project_forms.read(request))
        return go_to(request, project.get_absolute_url())
    values = project_forms.shown(request.user, Project()) | {"roots": roots.open_to(request.user)}
    return render(request, "projects/new.html", values)


@require_http_methods(["GET", "POST"])
@sensitive_post_parameters("secrets")
def detail(request: Request, project_id: UUID) -> HttpResponse:
    project = access.project(request.user, project_id, to_change=request.method == "POST")
    if request.method == "POST":
        services.change(request.user, project, **project_forms.read(request))
        messages.success(request, "The project is saved.")
        return go_to(request, project.get_absolute_url())
    values = project_forms.shown(request.user, project) | _environment(request, project)
    return render(request, "projects/detail.html", values)


@require_GET
def environment(request: Request, project_id: UUID) -> HttpResponse:
    return _card(request, access.project(request.user, project_id))


@require_GET
def log(request: Request, set_up_id: UUID) -> StreamingHttpResponse:
    text = access.set_up(request.user, set_up_id).log
    return downloads.response(BytesIO(text.encode()), "set-up.log")


@require_POST
def rebuild(request: Request, project_id: UUID) -> HttpResponse:
    set_ups.rebuild(request.user, project := access.project(request.user, project_id))
    return _card(request, project)


@require_POST
def cancel(request: Request, project_id: UUID) -> HttpResponse:
    set_ups.cancel(request.user, access.cancellable(request.user, project_id))
    return _card(request, access.project(request.user, project_id))


@require_POST
def allow_hosts(request: Request, project_id: UUID) -> HttpResponse:
    project = access.project(request.user, project_id, to_change=True)
    set_ups.rebuild(
        request.user, services.allow_hosts(request.user, project, request.POST.getlist("host"))
    )
    return go_to(request, project.get_absolute_url())


@require_POST
def delete(request: Request, project_id: UUID) -> HttpResponse:
    services.delete(request.user, access.project(request.user, project_id, to_change=True))
    return go_to(request, reverse("projects"))


def _card(request: Request, project: Project) -> HttpResponse:
    return render(request, "projects/environment.html", _environment(request, project))


def _environment(request: Request, project: Project) -> dict[str, object]:
    set_up, may_change = project.latest_set_up(), access.may_change(request.user, project)
    return {
        "project": project,
        "set_up": set_up,
        "may_change": may_change,
        "may_cancel": may_change or (set_up and set_up.started_by_id == request.user.pk),
        "may_read_log": set_up and access.may_read_log(request.user, set_up),
    }

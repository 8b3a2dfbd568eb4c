"""A conversation's project: making or joining one, its set-up, and the hosts it was refused."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from apps.contexts import access
from apps.contexts.models import Context
from apps.contexts.revisions import changing
from apps.errors import Missing
from apps.projects import access as projects
from apps.projects import environments, services
from apps.runs.services import requests
from apps.text import listing
from apps.web import project_forms
from apps.web.http import Request, done, go_to


@require_http_methods(["GET", "POST"])
@sensitive_post_parameters("secrets")
def offer(request: Request, context_id: UUID) -> HttpResponse:
    """An empty conversation shows the offer in its page. Later it is a page of its own."""
    context = access.context(request.user, context_id)
    if request.method == "POST":
        services.create_from(context, **project_forms.read(request))
        return go_to(request, context.get_absolute_url())
    if context.project_id or not context.source:
        return HttpResponse() if request.htmx else redirect(context)
    candidates = projects.own_first(request.user).select_related(None).only("source", "branch")
    fitting = [project for project in candidates if project.fits(context)]
    values = project_forms.shown(request.user, project_forms.suggested(context))
    template = "projects/offer.html" if request.htmx else "projects/offer_page.html"
    return render(request, template, values | {"context": context, "fitting": fitting[:5]})


@require_POST
def join(request: Request, context_id: UUID, project_id: UUID) -> HttpResponse:
    context = access.context(request.user, context_id)
    environments.join(context, projects.project(request.user, project_id))
    return go_to(request, context.get_absolute_url())


@require_POST
def retry(request: Request, context_id: UUID) -> HttpResponse:
    environments.retry(access.context(request.user, context_id))
    return done()


@require_POST
def cancel(request: Request, context_id: UUID) -> HttpResponse:
    environments.cancel(access.context(request.user, context_id))
    return done()


@require_POST
def allow_for_set_up(request: Request, context_id: UUID) -> HttpResponse:
    _allow(request, context := access.context(request.user, context_id))
    environments.retry(context, anew=True)
    return done()


@require_POST
def allow_for_command(request: Request, context_id: UUID) -> HttpResponse:
    hosts = _allow(request, context := access.context(request.user, context_id))
    requests.send(context, f"I have allowed {listing(hosts)}. Run the refused command again.")
    return dismiss(request, context_id)


@require_POST
def dismiss(request: Request, context_id: UUID) -> HttpResponse:
    with changing(access.context(request.user, context_id).pk):
        environments.note_refusals(context_id, {})
    return done()


def _allow(request: Request, context: Context) -> list[str]:
    if not context.project_id:
        raise Missing("This conversation has no project to allow a host for.")
    project = projects.project(request.user, context.project_id, to_change=True)
    services.allow_hosts(request.user, project, hosts := request.POST.getlist("host"))
    return hosts

"""The set-up page. Each action answers with its own section, so the others keep what is typed."""

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from apps.errors import Missing
from apps.installation import keys, roots, sandboxing
from apps.installation.models import SourceRoot
from apps.web.forms import KeyForm, RootForm, cleaned
from apps.web.http import Request


@require_GET
def setup(request: Request) -> HttpResponse:
    _check_administrator(request)
    return _render(request, "setup/page.html")


@require_POST
def save_key(request: Request) -> HttpResponse:
    _check_administrator(request)
    keys.save_api_key(cleaned(KeyForm(request.POST))["key"])
    return _render(request, "setup/key.html")


@require_POST
def add_root(request: Request) -> HttpResponse:
    _check_administrator(request)
    values = cleaned(RootForm(request.POST))
    roots.add(values["path"], values["group"])
    return _render(request, "setup/roots.html")


@require_POST
def set_writable(request: Request, root_id: int) -> HttpResponse:
    _check_administrator(request)
    roots.set_writable(root_id, request.POST.get("writable") == "yes")
    return _render(request, "setup/roots.html")


@require_POST
def remove_root(request: Request, root_id: int) -> HttpResponse:
    _check_administrator(request)
    roots.remove(root_id)
    return _render(request, "setup/roots.html")


@require_POST
def allow_unsandboxed(request: Request) -> HttpResponse:
    _check_administrator(request)
    sandboxing.allow_unsandboxed(request.POST.get("allow") == "yes")
    return _render(request, "setup/sandbox.html")


def _check_administrator(request: Request) -> None:
    if not request.user.is_superuser:
        raise Missing("The set-up page is for administrators.")


def _render(request: Request, template: str) -> HttpResponse:
    values = {
        "key_form": KeyForm(),
        "has_key": bool(keys.api_key()),
        "key_from_environment": bool(settings.ANTHROPIC_API_KEY),
        "cloud": keys.cloud(),
        "model": settings.AGENTCHAT_MODEL,
        "root_form": RootForm(),
        "fixed_roots": settings.AGENTCHAT_SOURCE_ROOTS,
        "fixed_writable": settings.AGENTCHAT_WRITABLE_ROOTS,
        "roots": SourceRoot.objects.select_related("group"),
        "detection": sandboxing.detection(),
        "sandbox": sandboxing.sandbox(),
    }
    return render(request, template, values)

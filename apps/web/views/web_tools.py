"""The set-up page's switch for web search and fetch."""

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from apps.audit import trail
from apps.errors import Missing
from apps.installation import web_tools
from apps.web.http import Request


@require_POST
def allow(request: Request) -> HttpResponse:
    if not request.user.is_superuser:
        raise Missing("The set-up page is for administrators.")
    allowed = request.POST.get("allow") == "yes"
    with transaction.atomic():
        web_tools.allow(allowed)
        trail.record(request.user, trail.Action.SWITCHED_WEB, None, "On" if allowed else "Off")
    return render(request, "setup/web.html")

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from apps.inbox import items, mail, notices
from apps.web.http import Request

MAX_LISTED = 200


@require_GET
def page(request: Request, template: str = "inbox/page.html") -> HttpResponse:
    return _listed(request, template)


def _listed(request: Request, template: str) -> HttpResponse:
    found = items.of(request.user)
    return render(request, template, {"items": found[:MAX_LISTED], "more": len(found[MAX_LISTED:])})


@require_POST
def dismiss(request: Request, notice_id: UUID) -> HttpResponse:
    notices.dismiss(request.user, notice_id)
    return _listed(request, "inbox/items.html")


@require_POST
def subscribe(request: Request) -> HttpResponse:
    origin = f"{request.scheme}://{request.get_host()}"
    mail.subscribe(request.user, request.POST.get("address", ""), origin)
    return render(request, "inbox/mail.html")


@require_POST
def unsubscribe(request: Request) -> HttpResponse:
    mail.unsubscribe(request.user)
    return render(request, "inbox/mail.html")

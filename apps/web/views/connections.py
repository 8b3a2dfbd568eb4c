"""The connections page. Each action answers with its own card, so others keep what is typed."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST

from apps.connectors import access, services
from apps.web.http import Request


@require_GET
def page(request: Request) -> HttpResponse:
    return render(request, "connections/page.html", {"standings": access.standings(request.user)})


@require_POST
@sensitive_post_parameters("credential")
def connect(request: Request, provider_id: int) -> HttpResponse:
    provider = access.provider(request.user, provider_id)
    services.connect(request.user, provider, request.POST.get("credential", ""))
    return _card(request, provider_id)


@require_POST
def refresh(request: Request, provider_id: int) -> HttpResponse:
    provider = access.provider(request.user, provider_id)
    services.refresh(access.connection(request.user, provider.pk))
    return _card(request, provider_id)


@require_POST
def disconnect(request: Request, provider_id: int) -> HttpResponse:
    services.disconnect(access.connection(request.user, provider_id))
    return _card(request, provider_id)


def _card(request: Request, provider_id: int) -> HttpResponse:
    for standing in access.standings(request.user):
        if standing.provider.pk == provider_id:
            return render(request, "connections/card.html", {"standing": standing})
    return HttpResponse()

"""The connections page. Each action answers with its own card, so others keep what is typed."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST

from apps.connectors import access, services
from apps.errors import Refusal
from apps.web.http import Request, go_to

_NOTICE = "provider_notice"


@require_GET
def page(request: Request) -> HttpResponse:
    values = {"standings": access.standings(request.user)}
    return render(request, "connections/page.html", values | request.session.pop(_NOTICE, {}))


@require_POST
@sensitive_post_parameters("credential")
def connect(request: Request, provider_id: int) -> HttpResponse:
    provider = access.provider(request.user, provider_id)
    if provider.oauth:
        back = access.redirect_uri(request, provider_id)
        # htmx goes there by script. The CSP's form-action would block a form's own redirect.
        url = services.start_sign_in(request.user, provider, _browser(request), back)
        return go_to(request, url)
    services.connect(request.user, provider, request.POST.get("credential", ""))
    return _card(request, provider_id)


@require_GET
def callback(request: Request, provider_id: int, issuer: str) -> HttpResponse:
    """Redirect even after a failure, so that the code doesn't stay in the address bar."""
    provider = access.provider(request.user, provider_id)
    url = request.build_absolute_uri()
    try:
        services.finish_sign_in(request.user, provider, _browser(request), url)
    except Refusal as problem:
        request.session[_NOTICE] = {"notice": str(problem), "notice_for": provider_id}
    return redirect(f"{reverse('connections')}#provider-{provider_id}")


@require_POST
def refresh(request: Request, provider_id: int) -> HttpResponse:
    provider = access.provider(request.user, provider_id)
    services.refresh(access.connection(request.user, provider.pk))
    return _card(request, provider_id)


@require_POST
def disconnect(request: Request, provider_id: int) -> HttpResponse:
    if services.disconnect(access.connection(request.user, provider_id)):
        return _card(request, provider_id)
    notice = (
        "Your tokens are deleted, but the provider didn’t confirm that it revoked them. "
        "You can remove agentchat in your account there."
    )
    return _card(request, provider_id, notice)


def _browser(request: Request) -> str:
    return request.session.session_key or ""


def _card(request: Request, provider_id: int, notice: str = "") -> HttpResponse:
    for standing in access.standings(request.user):
        if standing.provider.pk == provider_id:
            values = {"standing": standing, "notice": notice, "notice_for": provider_id}
            return render(request, "connections/card.html", values)
    return HttpResponse()

"""Logging in through the OpenID Connect provider, and linking an account to it."""

from datetime import timedelta

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST
from mozilla_django_oidc.views import get_next_url

from apps.accounts.models import User
from apps.errors import Stale
from apps.sign_on import provider, services
from apps.web.http import Request

SESSION_LENGTH = timedelta(hours=12)
"""Counted from the login, since only a login shows that the provider still allows the person."""


@login_not_required
@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """The button is a link, since `form-action 'self'` stops a form's redirect to the provider."""
    return HttpResponseRedirect(provider.begin(request, next=get_next_url(request, "next")))


@never_cache
@require_POST
def link(request: Request) -> HttpResponse:
    """This needs a form's CSRF token, so it leaves for the provider by way of a page."""
    url = provider.begin(request, link_to=request.user.pk)
    response = render(request, "accounts/to_provider.html", {"url": url})
    response["Refresh"] = f"0; url={url}"
    return response


@login_not_required
@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    attempt = provider.take_attempt(request)
    claims = provider.finish(request, attempt)
    if "link_to" not in attempt:
        login(request, services.account_for(claims), "django.contrib.auth.backends.ModelBackend")
        request.session.set_expiry(SESSION_LENGTH)
        return HttpResponseRedirect(attempt["next"] or reverse("home"))
    if not isinstance(user := request.user, User) or user.pk != attempt["link_to"]:
        raise Stale("You were logged out meanwhile. Log in, and link your account again.")
    services.link(user, claims)
    messages.success(request, "You can now log in with single sign-on.")
    return redirect("account")

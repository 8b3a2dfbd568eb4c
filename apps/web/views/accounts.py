from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.views import PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from apps.accounts import git_tokens, services
from apps.contexts import quota
from apps.contexts.models import Context
from apps.errors import Refusal
from apps.web.forms import FirstAdministratorForm, TokenForm, cleaned
from apps.web.http import Request

LARGEST_SHOWN = 5


@login_not_required
@never_cache
def first_administrator(request: HttpRequest, code: str) -> HttpResponse:
    services.check_first_administrator_code(code)
    form = FirstAdministratorForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/first.html", {"form": form})
    values = form.cleaned_data
    user = services.create_first_administrator(code, values["username"], values["password1"])
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    return redirect("setup")


@require_http_methods(["GET", "POST"])
def account(request: Request) -> HttpResponse:
    if request.method == "POST":
        services.show_narration(request.user, request.POST.get("narration") == "show")
        return redirect("account")
    measured = Context.objects.owned_by(request.user).exclude(disk_bytes=0)
    issuer = settings.AGENTCHAT_OIDC_ISSUER
    values = {
        "is_linked": issuer and request.user.identities.filter(issuer=issuer).exists(),
        "token_form": TokenForm(),
        "git_hosts": settings.AGENTCHAT_GIT_HOSTS,
        "can_mail": bool(settings.EMAIL_HOST),
        "disk_used": quota.used(request.user.pk),
        "disk_limit": quota.limit(),
        "largest": measured.order_by("-disk_bytes")[:LARGEST_SHOWN],
    }
    return render(request, "accounts/account.html", values)


class PasswordChange(SuccessMessageMixin[PasswordChangeForm], PasswordChangeView):
    template_name = "accounts/password.html"
    success_url = reverse_lazy("account")
    success_message = "Your password has been changed."

    def get_form_kwargs(self) -> dict[str, Any]:
        """A password of their own would let a user in after the provider has shut them out."""
        values = super().get_form_kwargs()
        if not values["user"].has_usable_password():
            raise Refusal("Your account has no password. An administrator can set one.")
        return values


@require_POST
def create_token(request: Request) -> HttpResponse:
    secret = services.create_token(request.user, cleaned(TokenForm(request.POST))["name"])
    return render(request, "accounts/tokens.html", {"token_form": TokenForm(), "secret": secret})


@require_POST
def revoke_token(request: Request, token_id: int) -> HttpResponse:
    services.revoke_token(request.user, token_id)
    return render(request, "accounts/tokens.html", {"token_form": TokenForm()})


@require_POST
def save_git_token(request: Request) -> HttpResponse:
    host, token, username = (request.POST.get(name, "") for name in ("host", "token", "username"))
    git_tokens.save(request.user, host, token, username)
    return _git_tokens(request)


@require_POST
def remove_git_token(request: Request) -> HttpResponse:
    git_tokens.remove(request.user, request.POST.get("host", ""))
    return _git_tokens(request)


def _git_tokens(request: Request) -> HttpResponse:
    return render(request, "accounts/git_tokens.html", {"git_hosts": settings.AGENTCHAT_GIT_HOSTS})

"""The Team page. Each action answers with its own part, so the others keep what is typed."""

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import Group
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from apps.errors import Missing
from apps.team import invitations, people
from apps.team.forms import InvitationForm, LimitsForm, NewcomerForm
from apps.team.models import Invitation
from apps.web.forms import cleaned
from apps.web.http import Request


@require_GET
def page(request: Request) -> HttpResponse:
    _check_administrator(request)
    return _render(request, "team/page.html", people=people.everyone())


@require_POST
def invite(request: Request) -> HttpResponse:
    _check_administrator(request)
    code = invitations.create(request.user, **cleaned(InvitationForm(request.POST)))
    link = request.build_absolute_uri(settings.AGENTCHAT_URL + reverse("join", args=[code]))
    return _render(request, "team/invitations.html", link=link)


@require_POST
def revoke(request: Request, invitation_id: int) -> HttpResponse:
    _check_administrator(request)
    invitations.revoke(request.user, invitation_id)
    return _render(request, "team/invitations.html")


@require_POST
def set_limits(request: Request, user_id: int) -> HttpResponse:
    _check_administrator(request)
    person = people.person(user_id)
    people.set_limits(request.user, person, **cleaned(LimitsForm(request.POST)))
    return _render(request, "team/person.html", person=person, saved=True)


@require_POST
def set_active(request: Request, user_id: int, active: bool) -> HttpResponse:
    _check_administrator(request)
    people.set_active(request.user, people.person(user_id), active)
    return _render(request, "team/person.html", person=people.person(user_id))


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def join(request: HttpRequest, code: str) -> HttpResponse:
    invitation = invitations.find(code)
    form = NewcomerForm(request.POST or None)
    if not form.is_valid():
        return render(request, "team/join.html", {"form": form, "invitation": invitation})
    values = form.cleaned_data
    user = invitations.accept(invitation, values["username"], values["password1"])
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    return redirect("home")


def _check_administrator(request: Request) -> None:
    if not request.user.is_superuser:
        raise Missing("The Team page is for administrators.")


def _render(request: Request, template: str, **values: object) -> HttpResponse:
    shared = {
        "form": InvitationForm(),
        "groups": Group.objects.all(),
        "invitations": Invitation.objects.open().select_related("group"),
        "days": invitations.DAYS,
        "default_runs": settings.AGENTCHAT_RUNS_PER_USER,
    }
    return render(request, template, shared | values)

"""What happens around every view."""

from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from apps.accounts import zones
from apps.accounts.models import User
from apps.accounts.services import set_zone
from apps.errors import Refusal
from apps.web.http import is_api, refuse
from apps.workspaces import reserve

_PROTO_HEADER = "HTTP_X_FORWARDED_PROTO"
_HTTPS_ASSUMED = "agentchat.assumed_https"


class LoginRequired(LoginRequiredMiddleware):
    """Every page needs a login unless it says otherwise. The API has logins of its own."""

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponseBase | None:
        if is_api(request):
            return None
        to_login = super().process_view(request, *view)
        if to_login and getattr(request, "htmx", False):
            return refuse(request, 401, "You are logged out. Log in in a new tab, then try again.")
        return to_login


class MakeRoom(MiddlewareMixin):
    """Logging in, Stop and Delete all write to the database, and must work on a full disk."""

    def process_request(self, request: HttpRequest) -> None:
        if _may_write(request):
            reserve.use_spare(settings.AGENTCHAT_DATA_DIR)

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        if _may_write(request):
            reserve.keep_spare(settings.AGENTCHAT_DATA_DIR)
        return response


def _may_write(request: HttpRequest) -> bool:
    return request.method != "GET" or request.path_info.startswith("/sign-on/")


class ExplainRefusals(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponseBase | None:
        return refuse(request, error.status, str(error)) if isinstance(error, Refusal) else None


class UserTimeZone(MiddlewareMixin):
    """Show times in the user's zone. A user who has none yet gets their browser's."""

    def process_request(self, request: HttpRequest) -> None:
        if is_api(request) or not isinstance(user := request.user, User):
            timezone.deactivate()
            return
        if not user.timezone and (name := zones.find(request.COOKIES.get("agentchat_zone", ""))):
            set_zone(user, name)
        timezone.activate(user.zone)


class SpareFromRedirect(MiddlewareMixin):
    """Let Django redirect to https only what a proxy says came by http.

    A request with no such header is from this machine, or from a proxy that doesn't say, which
    would be sent round in circles. It passes for https only until it has reached its view.
    """

    def process_request(self, request: HttpRequest) -> None:
        if _PROTO_HEADER not in request.META:
            request.META |= {_PROTO_HEADER: "https", _HTTPS_ASSUMED: True}

    def process_view(self, request: HttpRequest, *view: object) -> None:
        if request.META.pop(_HTTPS_ASSUMED, False):
            del request.META[_PROTO_HEADER]

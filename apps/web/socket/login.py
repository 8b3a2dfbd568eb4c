"""A socket can outlast any login, so it judges its session afresh, as a request would."""

from importlib import import_module

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest

from apps.accounts.models import User


class LoggedOut(Exception):
    """The session has ended, the password has changed, or the user has been deactivated."""


def user(cookies: dict[str, str]) -> User:
    request = HttpRequest()
    store = import_module(settings.SESSION_ENGINE).SessionStore
    request.session = store(cookies.get(settings.SESSION_COOKIE_NAME))
    if not isinstance(found := auth.get_user(request), User):
        raise LoggedOut
    return found

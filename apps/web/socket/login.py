"""A socket can outlast any login, so it checks its session again and again."""

from datetime import datetime

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db.models import QuerySet, Subquery
from django.http import HttpRequest
from django.http.cookie import parse_cookie
from django.utils import timezone

from apps.accounts.models import User
from apps.sql import Prepared


class LoggedOut(Exception):
    """The session has ended, the password has changed, or the user has been deactivated."""


class Login:
    def __init__(self, cookie_header: str) -> None:
        self._key = parse_cookie(cookie_header).get(settings.SESSION_COOKIE_NAME, "")
        self._user_id = 0
        self._accepted: tuple[object, ...] = ()

    def user(self) -> User:
        """Read the user afresh. Django's slower check runs only if what it looks at has changed."""
        self._user_id = self._user_id or self._as_for_a_request().pk
        if not (user := _with_session.first(self._user_id, self._key, timezone.now())):
            raise LoggedOut
        evidence = (vars(user)["session_data"], user.password, user.login_salt, user.is_active)
        if evidence != self._accepted and self._as_for_a_request() != user:
            raise LoggedOut
        self._accepted = evidence
        return user

    def _as_for_a_request(self) -> User:
        request = HttpRequest()
        request.session = SessionStore(self._key)
        if not isinstance(found := auth.get_user(request), User):
            raise LoggedOut
        return found


@Prepared
def _with_session(user_id: int, key: str, now: datetime) -> QuerySet[User]:
    data = Session.objects.filter(pk=key, expire_date__gt=now).values("session_data")
    return User.objects.filter(pk=user_id).annotate(session_data=Subquery(data))

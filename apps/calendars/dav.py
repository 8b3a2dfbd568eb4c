"""A calendar on a CalDAV server."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, urlsplit

from caldav.davclient import DAVClient
from caldav.lib.error import AuthorizationError, DAVError, NotFoundError
from django.conf import settings
from icalendar import Calendar
from niquests.exceptions import SSLError

from apps.accounts.encryption import decrypt
from apps.calendars import ical, results
from apps.calendars.models import Account
from apps.calendars.stores import CHANGED, Stored
from apps.calendars.transport import Transport, login_advice
from apps.calendars.values import Unavailable
from apps.errors import Refusal, Stale

logger = logging.getLogger(__name__)

MAX_CALENDARS = 100
_AGAIN = "Connect the account again in the calendar's settings."


def discover(server: str, username: str, password: str) -> tuple[list[tuple[str, str]], list[str]]:
    """Log in. Return the URL and name of each calendar for events, and the user's addresses."""
    with _client(server, username, password) as client:
        principal = client.principal()
        calendars = [
            (str(calendar.url), calendar.get_display_name() or "Calendar")
            for calendar in principal.get_calendars()[:MAX_CALENDARS]
            if "VEVENT" in calendar.get_supported_components()
        ]
        known_as = []
        with suppress(DAVError):
            known_as = principal.calendar_user_address_set()
    return calendars, list(filter(None, map(ical.address, known_as)))


@contextmanager
def opened(account: Account) -> Iterator["Remote"]:
    if not (password := decrypt(account.encrypted_password)):
        raise Unavailable(f"The calendar's stored password can't be read. {_AGAIN}")
    with _client(account.server, account.username, password) as client:
        yield Remote(client, account)


class Remote:
    def __init__(self, client: Any, account: Account) -> None:
        self.addresses: list[str] = [account.username, *account.addresses]
        self._client = client
        # As at the login, caldav must be moved to the calendar's host. Transport still checks it.
        if urlsplit(account.calendar_url).hostname != client.url.hostname:
            client.url = client.url.relocate(account.calendar_url)
        self._calendar = client.calendar(url=account.calendar_url)

    def texts(self, span: tuple[datetime, datetime] | None = None) -> list[str]:
        bounds = {"start": span[0].astimezone(UTC), "end": span[1].astimezone(UTC)} if span else {}
        # caldav's own filter would fail the whole search for one event that it can't read.
        found = self._calendar.search(event=True, post_filter=False, **bounds)
        return [event.data for event in found]

    def get(self, uid: str) -> Stored | None:
        try:
            url = str(self._calendar.get_event_by_uid(uid).url)
        except NotFoundError:
            return None
        # A search returns text that caldav has mended. What is written back must be the original.
        response = _checked(self._client.request(url))
        return Stored(url, response.raw, response.headers.get("ETag", ""))

    def add(self, uid: str, calendar: Calendar) -> None:
        url = self._calendar.url.join(f"{quote(uid.partition('@')[0])}.ics")
        self._write("PUT", str(url), ical.write(calendar), {"If-None-Match": "*"})

    def replace(self, old: Stored, calendar: Calendar, *, quietly: bool = False) -> None:
        self._write("PUT", old.key, ical.write(calendar), _conditions(old, quietly))

    def remove(self, old: Stored, *, quietly: bool = False) -> None:
        self._write("DELETE", old.key, "", _conditions(old, quietly))

    def _write(self, method: str, url: str, body: str, extra: dict[str, str]) -> None:
        headers = {"Content-Type": "text/calendar; charset=utf-8", **extra}
        try:
            _checked(self._client.request(url, method, body, headers))
        except OSError as error:
            raise Unavailable(f"{_reason(error)} {results.IN_DOUBT}") from None


def _conditions(old: Stored, quietly: bool) -> dict[str, str]:
    # A weak tag, which a compressing proxy gives, would never match.
    headers = {"If-Match": old.etag.removeprefix("W/")} if old.etag else {}
    # A scheduling server declines a meeting that an attendee removes (RFC 6638, section 8.1).
    return headers | {"Schedule-Reply": "F"} if quietly else headers


def _checked(response: Any) -> Any:
    if response.status == 412:
        raise Stale(CHANGED)
    if response.status >= 300:
        raise Unavailable(f"The calendar server refused the request (error {response.status}).")
    return response


@contextmanager
def _client(server: str, username: str, password: str) -> Iterator[Any]:
    if server not in settings.AGENTCHAT_CALDAV_SERVERS:
        raise Unavailable("The operator doesn't list this calendar server. Disconnect the account.")
    client = DAVClient(f"{server}/", username=username, password=password, enable_rfc6764=False)
    client.session.close()
    client.session = Transport(server)
    try:
        with client:
            yield client
    except Refusal:
        raise
    except Exception as error:
        # An odd answer makes caldav raise nearly anything, with the answer in the error's text.
        logger.warning("CalDAV at %s failed: %s", server, type(error).__name__)
        refused = isinstance(error, AuthorizationError) and error.status == 401
        advice = login_advice(server) if refused else ""
        raise Unavailable(f"{_reason(error)} {advice}".strip()) from None


def _reason(error: Exception) -> str:
    match error:
        case AuthorizationError(status=403):
            return "The calendar server doesn't allow this account to do that."
        case AuthorizationError():
            return "The calendar server refused the username or the password."
        case NotFoundError():
            return f"The calendar server has no such calendar. {_AGAIN}"
        case SSLError():
            return "No secure connection to the calendar server could be made."
        case OSError():
            seconds = settings.AGENTCHAT_PROVIDER_SECONDS
            return f"The calendar server can't be reached, or took more than {seconds} s."
    return "The calendar server gave an answer that agentchat can't use."

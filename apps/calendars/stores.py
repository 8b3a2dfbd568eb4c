"""Where events are kept: each as one iCalendar document, under its UID."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from icalendar import Calendar

from apps.accounts.models import User
from apps.calendars import ical
from apps.calendars.values import in_zone
from apps.errors import Refusal, Stale

MAX_EVENTS = 10_000
CHANGED = "The event was changed elsewhere just now, so this change was not made. Fetch it again."


@dataclass(frozen=True)
class Stored:
    key: str
    text: str
    etag: str = ""


class Store(Protocol):
    """`replace` and `remove` raise Stale if the event is no longer as it was read.

    With `quietly`, they ask a server not to send the organiser a decline.
    """

    addresses: list[str]

    def texts(self, span: tuple[datetime, datetime] | None = None) -> list[str]: ...
    def get(self, uid: str) -> Stored | None: ...
    def add(self, uid: str, calendar: Calendar) -> None: ...
    def replace(self, old: Stored, calendar: Calendar, *, quietly: bool = False) -> None: ...
    def remove(self, old: Stored, *, quietly: bool = False) -> None: ...


class BuiltIn:
    def __init__(self, user: User) -> None:
        self.addresses: list[str] = []
        self._events = user.events

    def texts(self, span: tuple[datetime, datetime] | None = None) -> list[str]:
        bounds = {"ends_at__gte": span[0], "starts_at__lte": span[1]} if span else {}
        return list(self._events.filter(**bounds).values_list("text", flat=True))

    def get(self, uid: str) -> Stored | None:
        event = self._events.filter(uid=uid).first()
        return Stored(uid, event.text) if event else None

    def add(self, uid: str, calendar: Calendar) -> None:
        if self._events.count() >= MAX_EVENTS:
            raise Refusal(f"The calendar is full, at {MAX_EVENTS:,} events. Cancel some first.")
        self._events.get_or_create(uid=uid, defaults=_columns(calendar))

    def replace(self, old: Stored, calendar: Calendar, *, quietly: bool = False) -> None:
        if not self._events.filter(uid=old.key, text=old.text).update(**_columns(calendar)):
            raise Stale(CHANGED)

    def remove(self, old: Stored, *, quietly: bool = False) -> None:
        if not self._events.filter(uid=old.key, text=old.text).delete()[0]:
            raise Stale(CHANGED)


def _columns(calendar: Calendar) -> dict[str, object]:
    (event,) = calendar.events
    start, end = in_zone(event.start, UTC), in_zone(event.end, UTC)
    return {"starts_at": start, "ends_at": end, "text": ical.write(calendar)}

"""The calendar's plain data types and its arithmetic of times, which need no heavy library."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal

from django.utils import timezone

from apps.errors import Refusal

DAY = timedelta(days=1)
DEFAULT_LENGTH = timedelta(minutes=30)
MAX_ATTENDEES = 50


class Unavailable(Refusal):
    """The CalDAV server failed, or can't be used."""

    status = 502


@dataclass(frozen=True)
class Change:
    """What to set on an event. None leaves a field as it is."""

    title: str | None = None
    start: date | None = None
    """An aware datetime, or a date for an all-day event."""
    length: timedelta | None = None
    attendees: list[str] | None = None


@dataclass(frozen=True)
class Occurrence:
    """An event, or one repetition of it, in the user's zone. `end` is not part of it."""

    id: str
    title: str
    start: datetime
    end: datetime
    all_day: bool
    repeats: bool
    location: str
    attendees: list[str]
    status: Literal["", "declined", "free"]
    """Why it doesn't keep the user busy: they have declined it, or it is marked as free."""

    @property
    def length(self) -> timedelta:
        return elapsed(self.start, self.end)

    @property
    def when(self) -> str:
        if self.all_day:
            first, last = (f"{day:%a %Y-%m-%d}" for day in (self.start, self.end - DAY))
            return f"{first}, all day" if first == last else f"{first} to {last}, all day"
        day = "" if self.start.date() == self.end.date() else f"{self.end:%a %Y-%m-%d} "
        # Only a clock change makes the two offsets differ.
        first, last = (_offset(moment) for moment in (self.start, self.end))
        offsets = first if first == last else f"{first} to {last}"
        times = f"{self.start:%a %Y-%m-%d %H:%M} to {day}{self.end:%H:%M}"
        return f"{times} ({self.start.tzinfo}, {offsets})"

    def overlaps(self, start: datetime, end: datetime) -> bool:
        first, last = start.timestamp(), end.timestamp()
        return first <= self.start.timestamp() < last or (
            self.start.timestamp() < first < self.end.timestamp()
        )


@dataclass(frozen=True)
class Listing:
    occurrences: list[Occurrence]
    unreadable: int = 0


def in_zone(value: date, zone: tzinfo) -> datetime:
    """A date, or a time with no zone, means the same on the clock wherever the user is."""
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def elapsed(start: date, end: date) -> timedelta:
    """Python subtracts two times of one zone by the clock, which is wrong across a change."""
    return in_zone(end, UTC) - in_zone(start, UTC)


def is_past(start: date, zone: tzinfo) -> bool:
    """A day is past once it is over. So is its midnight, which is how a form gives a day."""
    local, today = in_zone(start, zone), (moment := now()).astimezone(zone).date()
    return local.date() < today if local.time() == time() else local < moment


def now() -> datetime:
    return timezone.now()


def _offset(moment: datetime) -> str:
    digits = f"{moment:%z}"
    return f"UTC{digits[:3]}:{digits[3:5]}"

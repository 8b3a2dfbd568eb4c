"""The three calendar tools. Their arguments carry every check that needs no user."""

import math
import re
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Annotated, Any, Self

from channels.db import DatabaseSyncToAsync
from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from apps.accounts.models import User
from apps.calendars import results
from apps.calendars.values import DAY, MAX_ATTENDEES, Change, elapsed, in_zone
from apps.errors import Refusal
from apps.text import clean, parsing
from apps.tools.base import A, Arguments, Environment, Permission, Result, Tool, ToolError

MAX_TITLE = 200
MAX_MINUTES = 31 * 24 * 60
_ZONE = "Without an offset it is in the user's time zone."
FETCH, CREATE, UPDATE = "fetch_calendar_events", "create_calendar_event", "update_calendar_event"
MAX_DAYS = 366
MAX_LISTED = 100

# Threads of their own, so that a slow server holds up neither the database nor the file tools.
_THREADS = ThreadPoolExecutor(32, "calendar")


def when(text: str, zone: tzinfo) -> date:
    """Return an aware time, or a date if the text has no time of day."""
    try:
        parsing.moment(text, UTC)
    except Refusal:
        return parsing.moment(text, UTC, midnight_by_default=True).date()
    return parsing.moment(text, zone)


def _readable(text: str) -> str:
    try:
        when(text, UTC)
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None
    return text


def _possible_length(minutes: int) -> int:
    if not 1 <= minutes <= MAX_MINUTES:
        raise ValueError(f"an event can last from 1 minute to {MAX_MINUTES // (24 * 60)} days")
    return minutes


def _one_line(given: object) -> object:
    if not isinstance(given, str):
        return given
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", clean(given)).strip()


def _bare(items: list[str]) -> list[str]:
    try:
        found = {a.casefold(): a for item in items for a in parsing.addresses(item)}
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None
    if len(found) > MAX_ATTENDEES:
        raise ValueError(f"an event can have {MAX_ATTENDEES} attendees")
    if any('"' in address for address in found):
        raise ValueError("an address with quotes in it can't be invited")
    return list(found.values())


Time = Annotated[
    str, AfterValidator(_readable), WithJsonSchema({"type": "string", "format": "date-time"})
]
Title = Annotated[
    str,
    Field(min_length=1, max_length=MAX_TITLE),
    BeforeValidator(_one_line),
    WithJsonSchema({"type": "string", "minLength": 1, "maxLength": MAX_TITLE}),
]
Minutes = Annotated[
    int,
    AfterValidator(_possible_length),
    WithJsonSchema({"type": "integer", "minimum": 1, "maximum": MAX_MINUTES}),
]
Address = Annotated[
    str, Field(max_length=500), WithJsonSchema({"type": "string", "format": "email"})
]
Attendees = Annotated[list[Address], Field(max_length=MAX_ATTENDEES), AfterValidator(_bare)]


class FetchEvents(Arguments):
    """List the events in the user's calendar between two times, with their ids."""

    start: Time = Field(description=_ZONE)
    end: Time = Field(description="A date with no time includes that whole day.")


class CreateEvent(Arguments):
    """Put an event in the user's calendar, and e-mail an invitation to each attendee."""

    title: Title
    startTime: Time = Field(description=_ZONE)
    duration: Minutes = Field(30, description="In minutes.")
    attendees: Attendees = Field(default_factory=list)
    allDay: bool = Field(False, description="Fill as many whole days as the duration needs.")

    @model_validator(mode="after")
    def _check_time_of_day(self) -> Self:
        if not self.allDay and not isinstance(when(self.startTime, UTC), datetime):
            raise ValueError("startTime has no time of day. Add one, or set allDay")
        return self


class UpdateEvent(Arguments):
    """Change, move or cancel an event in the user's calendar, and e-mail its attendees. Give only
    what changes. Of a repeating event, only the occurrence with this id changes.
    """

    id: str = Field(min_length=1, max_length=1000, description="From fetch_calendar_events.")
    title: Title | None = None
    startTime: Time | None = Field(None, description=_ZONE)
    duration: Minutes | None = Field(None, description="In minutes.")
    attendees: Attendees | None = Field(None, description="The whole new list.")
    cancelled: bool = False
    wholeSeries: bool = Field(
        False, description="Change every occurrence alike, past ones too. Only if the user says so."
    )
    resend: bool = Field(False, description="E-mail the attendees even if nothing changes.")

    @model_validator(mode="after")
    def _check_purpose(self) -> Self:
        fields = (self.title, self.startTime, self.duration, self.attendees)
        changes = self.resend or any(field is not None for field in fields)
        if not changes and not self.cancelled:
            raise ValueError("give a field to change, or cancelled")
        if changes and self.cancelled:
            raise ValueError("cancelled takes only id and wholeSeries")
        return self


def _fetch(arguments: FetchEvents, user: User, call_id: str) -> str:
    from apps.calendars import services

    start = in_zone(when(arguments.start, user.zone), user.zone)
    last = when(arguments.end, user.zone)
    end = in_zone(last if isinstance(last, datetime) else last + DAY, user.zone)
    if not timedelta() < elapsed(start, end) < (MAX_DAYS + 1) * DAY:
        raise Refusal(f"end must be after start, by at most {MAX_DAYS} days.")
    listing = services.between(user, start, end)
    count = len(listing.occurrences)
    lines = [f"Events from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} ({user.zone}): {count}"]
    lines += map(results.listed, listing.occurrences[:MAX_LISTED])
    if count > MAX_LISTED:
        lines.append(f"These are the first {MAX_LISTED}. Ask for a shorter time to see the rest.")
    if listing.unreadable:
        lines.append(f"Events that can't be read, and are left out: {listing.unreadable}")
    return "\n".join(lines)


def _create(arguments: CreateEvent, user: User, call_id: str) -> str:
    from apps.calendars import services

    start, length = when(arguments.startTime, user.zone), timedelta(minutes=arguments.duration)
    if arguments.allDay:
        start = start.date() if isinstance(start, datetime) else start
        length = math.ceil(length / DAY) * DAY
    change = Change(arguments.title, start, length, arguments.attendees)
    return services.create(user, call_id or secrets.token_hex(), change)


def _update(arguments: UpdateEvent, user: User, call_id: str) -> str:
    from apps.calendars import services

    if arguments.cancelled:
        return services.cancel(user, arguments.id, series=arguments.wholeSeries)
    start = when(arguments.startTime, user.zone) if arguments.startTime else None
    length = timedelta(minutes=arguments.duration) if arguments.duration else None
    change = Change(arguments.title, start, length, arguments.attendees)
    series, resend = arguments.wholeSeries, arguments.resend
    return services.update(user, arguments.id, change, series=series, resend=resend)


def _tool(
    name: str, arguments: type[A], needs: Permission, work: Callable[[A, User, str], str]
) -> Tool[A]:
    def for_user(given: A, environment: Environment) -> str:
        user = User.objects.get(pk=environment.user_id)
        user.timezone = environment.zone or user.timezone
        return work(given, user, environment.call_id)

    async def run(given: A, environment: Environment) -> Result:
        in_thread = DatabaseSyncToAsync(for_user, thread_sensitive=False, executor=_THREADS)
        try:
            return Result(await in_thread(given, environment))
        except Refusal as refusal:
            raise ToolError(str(refusal)) from None

    return Tool(name, arguments, frozenset({needs}), run, categories=frozenset({"calendar"}))


TOOLS: tuple[Tool[Any], ...] = (
    _tool(FETCH, FetchEvents, Permission.READ_EXTERNAL, _fetch),
    _tool(CREATE, CreateEvent, Permission.WRITE_EXTERNAL, _create),
    _tool(UPDATE, UpdateEvent, Permission.WRITE_EXTERNAL, _update),
)

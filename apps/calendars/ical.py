"""Reading iCalendar. A document holds one event: its own component, and any changed occurrences."""

import re
from collections.abc import Collection, Iterable
from datetime import UTC, date, datetime, tzinfo
from typing import Any, cast

from icalendar import Calendar, Component, Event
from recurring_ical_events import CalendarQuery

from apps.calendars.values import DAY, Listing, Occurrence, in_zone
from apps.text import clean

# What the libraries raise for an event that breaks the standard.
UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
_COMPONENT = re.compile(r"^BEGIN:(VEVENT|VTIMEZONE)\r\n.*?^END:\1\r\n", re.DOTALL | re.MULTILINE)
_OUTLOOK_STATUS = "X-MICROSOFT-CDO-BUSYSTATUS"
_ID = re.compile(r"(.+)#(\d{8}(?:T\d{6}Z?)?)", re.DOTALL)


def document(parts: Iterable[Component]) -> Calendar:
    calendar = Calendar()
    calendar.add("VERSION", "2.0")
    calendar.add("PRODID", "-//agentchat//Calendar//EN")
    calendar.subcomponents.extend(parts)
    return calendar


def write(calendar: Calendar) -> str:
    calendar.add_missing_timezones()
    return str(calendar.to_ical().decode())


def merged(texts: list[str]) -> str:
    """Return one calendar of every event that can be parsed."""
    zones: dict[str, Component] = {}
    events: list[Event] = []
    for text in texts:
        try:
            calendar = Calendar.from_ical(text)
            zones |= {zone.tz_name: zone for zone in calendar.timezones}
            events += calendar.events
        except UNREADABLE:
            continue
    return write(_feed([*zones.values(), *events]))


def joined(texts: list[str]) -> str:
    """The same for texts from `write`, which are known to be valid and so need no parsing."""
    parts = dict.fromkeys(part[0] for text in texts for part in _COMPONENT.finditer(text))
    head, end, rest = write(_feed([])).rpartition("END:VCALENDAR")
    return "".join([head, *parts, end, rest])


def _feed(parts: Iterable[Component]) -> Calendar:
    (calendar := document(parts)).add("X-WR-CALNAME", "agentchat")
    return calendar


def listing(
    texts: list[str], start: datetime, end: datetime, zone: tzinfo, own: Collection[str] = ()
) -> Listing:
    """`own` has the user's addresses, in lower case."""
    found: list[Occurrence] = []
    unreadable = 0
    for text in texts:
        try:
            calendar = Calendar.from_ical(text)
            repeating = repeats(calendar)
            found += [occurrence(e, zone, repeating, own) for e in around(calendar, start, end)]
        except UNREADABLE:
            unreadable += 1
    within = (event for event in found if event.overlaps(start, end))
    return Listing(sorted(within, key=lambda e: (e.start.timestamp(), -e.length)), unreadable)


def around(calendar: Calendar, start: datetime, end: datetime) -> list[Event]:
    """Return the occurrences, with a day to spare for those that have no zone."""
    for rule in (rule for event in calendar.events for rule in every(event, "RRULE")):
        dense = len(rule.get("BYMINUTE", ())) > 1 or len(rule.get("BYSECOND", ())) > 1
        if dense or rule["FREQ"][0] in ("SECONDLY", "MINUTELY"):
            raise ValueError("it repeats more than once an hour")
    events = cast(list[Event], CalendarQuery(calendar).between(start - DAY, end + DAY))
    return [event for event in events if not is_cancelled(event)]


def is_cancelled(event: Event) -> bool:
    return _word(event, "STATUS") == "CANCELLED"


def occurrence(
    event: Event, zone: tzinfo, repeating: bool, own: Collection[str] = ()
) -> Occurrence:
    start, end = in_zone(event.start, zone), in_zone(event.end, zone)
    all_day = not isinstance(event.start, datetime)
    declined = any(_has_declined(person, own) for person in every(event, "ATTENDEE"))
    free = _word(event, "TRANSP") == "TRANSPARENT" or _word(event, _OUTLOOK_STATUS) == "FREE"
    return Occurrence(
        id=f"{event.uid}#{slot_of(event)}" if repeating else event.uid,
        title=_line(event, "SUMMARY") or "(no title)",
        start=start,
        end=max(end, start + DAY) if all_day else end,
        all_day=all_day,
        repeats=repeating,
        location=_line(event, "LOCATION"),
        attendees=attendees(event),
        status="declined" if declined else "free" if free else "",
    )


def _has_declined(person: Any, own: Collection[str]) -> bool:
    # iCloud names an attendee by a URL, and gives the address as a parameter.
    known_by = address(person) or str(person.params.get("EMAIL", ""))
    return known_by.casefold() in own and _word(person.params, "PARTSTAT") == "DECLINED"


def _word(holder: Any, name: str) -> str:
    return str(holder.get(name)).upper()


def repeats(calendar: Calendar) -> bool:
    return any(name in e for e in calendar.events for name in ("RRULE", "RDATE", "RECURRENCE-ID"))


def split_id(event_id: str) -> tuple[str, str]:
    """Return the UID, and the occurrence's slot or ""."""
    match = _ID.fullmatch(event_id)
    return (match[1], match[2]) if match else (event_id, "")


def slot_of(event: Event) -> str:
    """Return when the series would have this occurrence, which stays the same if it is moved."""
    value: date | None = event.RECURRENCE_ID
    if not isinstance(value, datetime):
        return f"{value:%Y%m%d}" if value else ""
    return f"{value.astimezone(UTC):%Y%m%dT%H%M%SZ}" if value.tzinfo else f"{value:%Y%m%dT%H%M%S}"


def every(event: Component, name: str) -> list[Any]:
    """icalendar gives a list only for a property that occurs twice or more."""
    found = event.get(name, [])
    return found if isinstance(found, list) else [found]


def address(person: object) -> str:
    """Return "" for a room or the like, which has no e-mail address."""
    scheme, _, rest = str(person).partition(":")
    return rest if scheme.lower() == "mailto" else ""


def attendees(event: Event) -> list[str]:
    return [found for person in every(event, "ATTENDEE") if (found := address(person))]


def _line(event: Event, name: str) -> str:
    return " ".join(clean(" ".join(map(str, every(event, name)))).split())[:500]

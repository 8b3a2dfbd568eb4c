"""Changing one component in place. Whatever else it holds stays as it is."""

from datetime import UTC, date, datetime, time, timedelta, tzinfo

from icalendar import Event, vCalAddress

from apps.calendars import ical
from apps.calendars.values import DAY, DEFAULT_LENGTH, Change, elapsed, in_zone
from apps.errors import Refusal


def new(uid: str, change: Change) -> Event:
    assert change.start and change.length
    event = Event()
    event.uid = uid
    # In UTC, which every calendar app reads alike.
    start = change.start.astimezone(UTC) if isinstance(change.start, datetime) else change.start
    event.DTSTART, event.DTEND = start, start + change.length
    apply(event, Change(title=change.title, attendees=change.attendees), UTC)
    return event


def apply(event: Event, change: Change, zone: tzinfo) -> None:
    if change.title is not None and change.title != event.get("SUMMARY"):
        event.pop("SUMMARY", None)
        event.add("SUMMARY", change.title)
    if change.attendees is not None:
        _invite(event, change.attendees)
    if change.start or change.length:
        move(event, *_times(event, change, zone))


def move(event: Event, start: date, end: date) -> None:
    if (
        not elapsed(event.start, start)
        and not elapsed(event.end, end)
        and _alike(event.start, start)
    ):
        return
    event.pop("DURATION", None)
    event.DTSTART, event.DTEND = start, end
    for person in ical.every(event, "ATTENDEE"):
        # They agreed to another time.
        if person != event.get("ORGANIZER"):
            person.params["PARTSTAT"] = "NEEDS-ACTION"


def stamp(event: Event, sequence: int) -> None:
    """Calendar apps take the copy with the highest sequence."""
    event.sequence = sequence
    event.DTSTAMP = event.LAST_MODIFIED = datetime.now(UTC)


def person(address: str, **parameters: str) -> vCalAddress:
    return vCalAddress(f"mailto:{address}", params=parameters)


def whole_day(start: date) -> date | None:
    """Return the day that a date or a midnight begins. Forms can only give the latter."""
    if isinstance(start, datetime):
        return start.date() if start.time() == time() else None
    return start


def written_like(moment: datetime, model: date, zone: tzinfo) -> datetime:
    """Keep the zone, or the lack of one, that the event's author chose."""
    if isinstance(model, datetime) and not model.tzinfo:
        return moment.astimezone(zone).replace(tzinfo=None)
    local = moment.astimezone(model.tzinfo if isinstance(model, datetime) else UTC)
    # A zone and a time can't name the second of two hours that the clocks repeat.
    return moment.astimezone(UTC) if local.fold else local


def _times(event: Event, change: Change, zone: tzinfo) -> tuple[date, date]:
    start, length = change.start or event.start, change.length or elapsed(event.start, event.end)
    if not isinstance(event.start, datetime):
        if (day := whole_day(start)) and length % DAY == timedelta():
            return day, day + length
        length = change.length or DEFAULT_LENGTH
    if not isinstance(start, datetime):
        raise Refusal("Give a startTime with a time of day: only whole days can do without.")
    first = in_zone(start, zone).astimezone(UTC)
    return written_like(first, event.start, zone), written_like(first + length, event.start, zone)


def _alike(one: date, other: date) -> bool:
    return isinstance(one, datetime) == isinstance(other, datetime)


def _invite(event: Event, addresses: list[str]) -> None:
    """Those who stay keep their answers, and rooms stay booked."""
    wanted = {address.casefold() for address in addresses} | {""}
    kept = [p for p in ical.every(event, "ATTENDEE") if ical.address(p).casefold() in wanted]
    known = {ical.address(p).casefold() for p in kept}
    # CLIENT keeps a CalDAV server from sending an invitation as well.
    parameters = {"PARTSTAT": "NEEDS-ACTION", "RSVP": "TRUE", "SCHEDULE-AGENT": "CLIENT"}
    added = [person(a, **parameters) for a in addresses if a.casefold() not in known]
    event.pop("ATTENDEE", None)
    for attendee in kept + added:
        event.add("ATTENDEE", attendee)

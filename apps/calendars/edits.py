"""Changing an event, one occurrence or a whole series in place. All else in it stays as it is."""

from copy import deepcopy
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import cast

from icalendar import Calendar, Event, vCalAddress, vRecur

from apps.calendars import ical
from apps.calendars.values import DAY, DEFAULT_LENGTH, Change, elapsed, in_zone
from apps.errors import Missing, Refusal

_WEEK = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
_ELSEWHERE = "Change single occurrences, or ask the user to change it in their calendar app."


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
        _move(event, *_times(event, change, zone))


def _move(event: Event, start: date, end: date) -> None:
    same_kind = isinstance(event.start, datetime) == isinstance(start, datetime)
    if same_kind and not elapsed(event.start, start) and not elapsed(event.end, end):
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


def _whole_day(start: date) -> date | None:
    """Return the day that a date or a midnight begins. Forms can only give the latter."""
    if isinstance(start, datetime):
        return start.date() if start.time() == time() else None
    return start


def _written_like(moment: datetime, model: date, zone: tzinfo) -> datetime:
    """Keep the zone, or the lack of one, that the event's author chose."""
    if isinstance(model, datetime) and not model.tzinfo:
        return moment.astimezone(zone).replace(tzinfo=None)
    local = moment.astimezone(model.tzinfo if isinstance(model, datetime) else UTC)
    # A zone and a time can't name the second of two hours that the clocks repeat.
    return moment.astimezone(UTC) if local.fold else local


def _times(event: Event, change: Change, zone: tzinfo) -> tuple[date, date]:
    start, length = change.start or event.start, change.length or elapsed(event.start, event.end)
    if not isinstance(event.start, datetime):
        if (day := _whole_day(start)) and length % DAY == timedelta():
            return day, day + length
        length = change.length or DEFAULT_LENGTH
    if not isinstance(start, datetime):
        raise Refusal("Give a startTime with a time of day: only whole days can do without.")
    first = in_zone(start, zone).astimezone(UTC)
    last = first + length
    return _written_like(first, event.start, zone), _written_like(last, event.start, zone)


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


def master(calendar: Calendar) -> Event | None:
    """Someone who is invited to single occurrences has no rule for the series."""
    return next((event for event in calendar.events if "RECURRENCE-ID" not in event), None)


def find_occurrence(calendar: Calendar, slot: str) -> Event:
    """Return the occurrence's own component, or a new one that is not yet in the calendar."""
    moment = in_zone(datetime.fromisoformat(slot), UTC)
    expanded = map(deepcopy, ical.around(calendar, moment, moment))
    for event in (*calendar.events, *expanded):
        if ical.slot_of(event) == slot and not ical.is_cancelled(event):
            return event
    raise Missing("The series has no such occurrence. Fetch the events again for their ids.")


def check_editable(calendar: Calendar) -> None:
    if any(
        "RANGE" in slot.params for e in calendar.events for slot in ical.every(e, "RECURRENCE-ID")
    ):
        raise Refusal(
            "This series has a change that holds from one occurrence on, so a change to one "
            "could reach others. Ask the user to make it in their calendar app."
        )


def keep_occurrence(calendar: Calendar, event: Event) -> None:
    calendar.subcomponents = [*(p for p in calendar.subcomponents if p is not event), event]


def drop_occurrence(calendar: Calendar, event: Event) -> None:
    calendar.subcomponents = [part for part in calendar.subcomponents if part is not event]
    if rule := master(calendar):
        _add_date(rule, "EXDATE", _planned(event))


def apply_to_series(calendar: Calendar, chosen: Event, change: Change, zone: tzinfo) -> None:
    """Change every occurrence. All move by as much as puts `chosen` at the new start."""
    if not (rule := master(calendar)):
        raise Refusal(f"The calendar holds only parts of this series. {_ELSEWHERE}")
    timed = isinstance(rule.start, datetime)
    apply(chosen, change, zone)
    if (change.start or change.length) and isinstance(chosen.start, datetime) != timed:
        raise Refusal(f"A series can't change between all-day and timed. {_ELSEWHERE}")
    if change.start:
        _shift(calendar, rule, chosen, zone)
    for event in calendar.events:
        apply(event, replace(change, start=None), zone)


def _shift(calendar: Calendar, rule: Event, chosen: Event, zone: tzinfo) -> None:
    """Go by the series' own clock, so that it keeps its hour across clock changes."""
    home = getattr(rule.start, "tzinfo", None) or zone

    def clock(value: date) -> datetime:
        return in_zone(value, home).replace(tzinfo=None)

    def moved(value: date) -> date:
        if not isinstance(value, date):
            raise Refusal(f"This series has dates of their own length. {_ELSEWHERE}")
        if not isinstance(value, datetime):
            return value + days * DAY
        return (value.astimezone(home) if value.tzinfo else value) + by

    by = clock(chosen.start) - clock(_planned(chosen))
    days = ((clock(rule.start) + by).date() - clock(rule.start).date()).days
    if not by:
        return
    for recurrence in ical.every(rule, "RRULE"):
        _shift_rule(recurrence, days)
        if "UNTIL" in recurrence:
            last = moved(recurrence["UNTIL"][0])
            recurrence["UNTIL"] = [in_zone(last, UTC) if getattr(last, "tzinfo", None) else last]
    for name in ("EXDATE", "RDATE"):
        values = [value.dt for line in ical.every(rule, name) for value in line.dts]
        rule.pop(name, None)
        for value in values:
            _add_date(rule, name, moved(value))
    for event in calendar.events:
        # An occurrence that was given a time of its own keeps it.
        if event is rule or (event is not chosen and event.start == event.RECURRENCE_ID):
            _move(event, moved(event.start), moved(event.end))
        if event is not rule and event is not chosen:
            event.RECURRENCE_ID = moved(_planned(event))
    chosen.RECURRENCE_ID = moved(_planned(chosen))


def _shift_rule(recurrence: vRecur, days: int) -> None:
    parts = {name for name in recurrence if name.startswith("BY")}
    by_weekday = recurrence["FREQ"][0] in ("DAILY", "WEEKLY") and parts <= {"BYDAY"}
    if parts & {"BYHOUR", "BYMINUTE", "BYSECOND"} or (days and not by_weekday):
        raise Refusal(f"The series' rule doesn't allow this move. {_ELSEWHERE}")
    if days and parts:
        # The week's first day decides which days belong together, if weeks are skipped.
        for name in ("BYDAY", "WKST"):
            old = recurrence.get(name, ["MO"])
            recurrence[name] = [_WEEK[(_WEEK.index(day) + days) % 7] for day in old]


def _planned(occurrence: Event) -> date:
    return cast(date, occurrence.RECURRENCE_ID)


def _add_date(rule: Event, name: str, value: date) -> None:
    rule.add(name, [value], {} if isinstance(value, datetime) else {"VALUE": "DATE"})

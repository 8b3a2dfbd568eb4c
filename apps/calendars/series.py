"""Repeating events: singling out one occurrence, and moving them all."""

from copy import deepcopy
from dataclasses import replace
from datetime import UTC, date, datetime, tzinfo
from typing import cast

from icalendar import Calendar, Event, vRecur

from apps.calendars import edits, ical
from apps.calendars.values import DAY, Change, in_zone
from apps.errors import Missing, Refusal

_WEEK = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
_ELSEWHERE = "Change single occurrences, or ask the user to change it in their calendar app."


def master(calendar: Calendar) -> Event | None:
    """Someone who is invited to single occurrences has no rule for the series."""
    return next((event for event in calendar.events if "RECURRENCE-ID" not in event), None)


def find(calendar: Calendar, slot: str) -> Event:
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


def keep(calendar: Calendar, event: Event) -> None:
    calendar.subcomponents = [*(p for p in calendar.subcomponents if p is not event), event]


def drop(calendar: Calendar, event: Event) -> None:
    calendar.subcomponents = [part for part in calendar.subcomponents if part is not event]
    if rule := master(calendar):
        _add_date(rule, "EXDATE", _planned(event))


def apply(calendar: Calendar, chosen: Event, change: Change, zone: tzinfo) -> None:
    """Change every occurrence. All move by as much as puts `chosen` at the new start."""
    if not (rule := master(calendar)):
        raise Refusal(f"The calendar holds only parts of this series. {_ELSEWHERE}")
    timed = isinstance(rule.start, datetime)
    edits.apply(chosen, change, zone)
    if (change.start or change.length) and isinstance(chosen.start, datetime) != timed:
        raise Refusal(f"A series can't change between all-day and timed. {_ELSEWHERE}")
    if change.start:
        _shift(calendar, rule, chosen, zone)
    for event in calendar.events:
        edits.apply(event, replace(change, start=None), zone)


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
            edits.move(event, moved(event.start), moved(event.end))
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

"""Laying a week out. The grid goes by the clock on the wall, in quarters of an hour."""

import math
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, tzinfo

from apps.calendars.values import DAY, Occurrence, elapsed, in_zone

MAX_EVENTS = 500
_WORKING_HOURS = (8, 18)
_SHORTEST = 2  # quarters, to fit one line of text


@dataclass(frozen=True)
class Entry:
    """The part of an event that falls on one day."""

    event: Occurrence
    number: int
    label: str
    top: int = 0
    height: int = 0
    lane: int = 0


@dataclass(frozen=True)
class Day:
    date: date
    note: str
    long: list[Entry]
    """All-day events, and those of a day or more, which stand above the grid."""
    groups: list[list[Entry]]
    """Events that overlap share a group, and stand side by side in its lanes."""


@dataclass(frozen=True)
class Week:
    days: list[Day]
    hours: range


def monday_of(day: date) -> date:
    return day - day.weekday() * DAY


def lay_out(monday: date, events: list[Occurrence], zone: tzinfo) -> Week:
    dates = [monday + n * DAY for n in range(7)]
    entries = {day: _entries(day, events, zone) for day in dates}
    timed = [entry for day in dates for entry in entries[day] if entry.height]
    first = min([_WORKING_HOURS[0], *(entry.top // 4 for entry in timed)])
    last = max([_WORKING_HOURS[1], *(math.ceil((e.top + e.height) / 4) for e in timed)])
    days = [
        Day(
            day,
            _clock_change(day, zone),
            [entry for entry in entries[day] if not entry.height],
            _groups([replace(e, top=e.top - 4 * first) for e in entries[day] if e.height]),
        )
        for day in dates
    ]
    return Week(days, range(first, last))


def _entries(day: date, events: list[Occurrence], zone: tzinfo) -> list[Entry]:
    start, end = in_zone(day, zone), in_zone(day + DAY, zone)
    return [_entry(e, n, day) for n, e in enumerate(events) if e.overlaps(start, end)]


def _entry(event: Occurrence, number: int, day: date) -> Entry:
    starts, ends = event.start.date() == day, event.end.date() == day
    if event.all_day or event.length >= DAY:
        edge = f"From {_time(event.start)}" if starts else f"Until {_time(event.end)}"
        return Entry(event, number, edge if (starts or ends) and not event.all_day else "All day")
    label = f"{_time(event.start)}–{_time(event.end)}" if starts else f"Until {_time(event.end)}"
    top = min(_quarter(event.start), 96 - _SHORTEST) if starts else 0
    bottom = _quarter(event.end) if ends else 96
    return Entry(event, number, label, top, max(bottom - top, _SHORTEST))


def _groups(entries: list[Entry]) -> list[list[Entry]]:
    groups: list[list[Entry]] = []
    bottoms: dict[int, int] = {}
    for entry in sorted(entries, key=lambda entry: entry.top):
        bottoms = {lane: bottom for lane, bottom in bottoms.items() if bottom > entry.top}
        if not bottoms:
            groups.append([])
        lane = min(set(range(1, len(bottoms) + 2)) - bottoms.keys())
        bottoms[lane] = entry.top + entry.height
        groups[-1].append(replace(entry, lane=lane))
    return groups


def _quarter(moment: datetime) -> int:
    return round((moment.hour * 60 + moment.minute) / 15)


def _time(moment: datetime) -> str:
    twice = moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset()
    return f"{moment:%H:%M %Z}" if twice else f"{moment:%H:%M}"


def _clock_change(day: date, zone: tzinfo) -> str:
    extra = elapsed(in_zone(day, zone), in_zone(day + DAY, zone)) - DAY
    return f"Clocks go {'back' if extra > timedelta() else 'forward'}" if extra else ""

"""Placeholders and their values, as a person reads them."""

import re
from datetime import date, datetime, tzinfo

from django.utils.html import format_html
from django.utils.safestring import SafeString

from apps.calendars.values import is_past
from apps.plans.placeholders import schemas
from apps.plans.placeholders.fields import Field
from apps.plans.placeholders.marks import MARK
from apps.plans.wording import label
from apps.web.rendering.invisible import reveal

_UNITS = {1: "second", 60: "minute", 3600: "hour"}


def chip(mark: re.Match[str]) -> SafeString:
    return format_html('<span class="blank" title="{}">{}</span>', mark[0], reveal(label(mark[1])))


def split(text: str) -> list[str | re.Match[str]]:
    """Return the text's plain stretches and its placeholders, in order."""
    parts: list[str | re.Match[str]] = []
    end = 0
    for mark in MARK.finditer(text):
        parts += [text[end : mark.start()], mark]
        end = mark.end()
    return [*parts, text[end:]]


def understood(field: Field, value: object, zone: tzinfo) -> str:
    """Say how a value was read, where that could differ from what was meant."""
    # Steps that only quote a value take any text, whatever its field's kind.
    try:
        said = _in_words(field, value, zone)
        if said and field["kind"] in ("moment", "day"):
            past = is_past(datetime.fromisoformat(str(value)), zone)
            return f"{said}. That is in the past." if past else said
        return said
    except ValueError:
        return ""


def _in_words(field: Field, value: object, zone: tzinfo) -> str:
    match field["kind"], value:
        case "moment", str(text):
            return _moment(datetime.fromisoformat(text).astimezone(zone))
        case "day", str(text):
            return _day(date.fromisoformat(text))
        case "length", int() | float():
            return _length(value, field)
        case "number", int() | float():
            return f"Read as {value}"
        case "addresses", list(items):
            return _count(len(items), "address", "es")
        case "list", list(items):
            return _count(len(items), "item")
    return ""


def _length(amount: float, field: Field) -> str:
    """A field doesn't hold its argument's name, so only the description is sure to be right."""
    unit = schemas.unit_of_time(field["schema"], "")
    return _count(amount, _UNITS[unit.seconds]) if unit else f"Read as {amount}"


def _count(amount: float, noun: str, ending: str = "s") -> str:
    return f"{amount} {noun}{'' if amount == 1 else ending}"


def _day(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def _moment(moment: datetime) -> str:
    sign, hours, minutes = (digits := f"{moment:%z}")[0], int(digits[1:3]), digits[3:5]
    offset = f"UTC{sign}{hours}:{minutes}".removesuffix(":00")
    name = moment.tzname() or ""
    # Many zones have no abbreviation, and give their offset for one.
    clock = f"{name}, {offset}" if name.isalpha() else offset
    where = "UTC" if name == "UTC" else f"{moment.tzinfo} ({clock})"
    return f"{_day(moment)}, {moment:%H:%M}, {where}"

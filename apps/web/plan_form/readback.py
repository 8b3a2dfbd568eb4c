"""Saying in words how a typed value was read, such as which day “next Friday” is."""

from datetime import date, datetime, tzinfo

from apps.calendars.values import is_past
from apps.plans.placeholders import schemas
from apps.plans.placeholders.fields import Field

_UNITS = {1: "second", 60: "minute", 3600: "hour"}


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
            # A field lacks its argument's name, so only its description can give the unit.
            unit = schemas.unit_of_time(field["schema"], "")
            return _count(value, _UNITS[unit.seconds]) if unit else f"Read as {value}"
        case "number", int() | float():
            return f"Read as {value}"
        case "addresses", list(items):
            return _count(len(items), "address", "es")
        case "list", list(items):
            return _count(len(items), "item")
    return ""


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

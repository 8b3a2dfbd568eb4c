"""The names of time zones."""

from functools import cache
from zoneinfo import available_timezones

from django.core.exceptions import ValidationError


def find(typed: str) -> str:
    """Return the zone's name as the database of zones spells it, or "" if there is none."""
    return _by_folded_name().get(typed.strip().replace(" ", "_").casefold(), "")


def names() -> list[str]:
    return sorted(_by_folded_name().values())


def unknown(typed: str) -> str:
    return f"“{typed[:64]}” is not a time zone. Give a name such as Europe/Berlin."


def validate(name: str) -> None:
    if find(name) != name:
        raise ValidationError(unknown(name))


@cache
def _by_folded_name() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() - {"localtime", "Factory"}}

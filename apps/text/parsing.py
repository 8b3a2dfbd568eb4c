"""Times, lengths of time, numbers and addresses, as people type them."""

import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal

from dateutil import parser, tz
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from apps.errors import Refusal

_LONGEST = 100
_YEAR_FIRST = re.compile(r"\W*\d{4}")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)|^\d{8}T")
_DOTTED_TIME = re.compile(r"(?<=\s)(\d\d?)\.(\d\d)(?![.\d])")
# dateutil reads "UTC+1" as POSIX does: an hour behind.
_UTC_BEFORE_OFFSET = re.compile(r"(UTC|GMT)(?=[+-])", re.IGNORECASE)
_NUMERIC_DATE = re.compile(r"(?<![\d:.])(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})(?!\d)")
# A minus starts an offset only where nobody would write the end of a range so: after UTC, after an
# ISO time or one with seconds, or as four digits after a time with a colon.
_WESTERN_OFFSET = re.compile(
    r"(?:(?:UTC|GMT)-\d\d?(?::?\d\d)?"
    r"|(?:(?<![a-z])T\d[\d:.,]*|\d:\d\d:\d\d(?:[.,]\d+)?(?: ?[ap]m)?) ?-(?:0\d|1[0-2])(?::?\d\d)?"
    r"|\d:\d\d(?: ?[ap]m)? ?-(?:0\d|1[0-2])\d\d"
    r")(?![\d:]| ?[ap]\.?m\b)",
    re.IGNORECASE,
)
_RANGE = re.compile(
    r"(?<!\d)(?:\d\d?(?:[:.h]\d\d)* ?(?:h|[ap]\.?m?\.?)? ?(?:[-‐-―−~]+|to|till?|until) ?\d"
    r"|\d{3,4} ?[-‐-―−] ?\d{3,4}(?!\d))",
    re.IGNORECASE,
)
# Whatever differs between two parses with these defaults was not in the text.
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))

_AMOUNT = re.compile(r"(\d+(?:[.,]\d+)?) ?([a-z]*)\.?(?:,? ?(?:and )?)")
_SECONDS_IN = {
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("m", "mn", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
}
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[,' _])\d{3}((?P=mark)\d{3})*(\.\d+)?")
_NAMED = re.compile(r'("[^"]*"|[^<>@"]*)\s*<([^<>]*)>')
_COMMA = re.compile(r'(?:"[^"]*"|[^,])+')


def moment(text: str, zone: tzinfo, *, midnight_by_default: bool = False) -> datetime:
    """Return an aware time. One without an offset is in `zone`, and must occur there once."""
    found, other = _parse(text, "2027-03-22 14:00")
    if found.date() != other.date() or not _YEAR.search(text):
        raise Refusal(f"{_quoted(text)} is not a whole date. Write it like 2027-03-22 14:00.")
    if found.hour != other.hour and not midnight_by_default:
        raise Refusal(f"{_quoted(text)} has no time of day. Add one, as in {found:%Y-%m-%d} 14:00.")
    if found.tzinfo:
        return found
    local = found.replace(tzinfo=zone)
    if found.hour != other.hour:
        return tz.resolve_imaginary(local)
    if not tz.datetime_exists(local):
        raise Refusal(
            f"There is no {found:%H:%M} on {found:%Y-%m-%d} in {zone}: the clocks go forward, "
            "and skip it."
        )
    if local.utcoffset() != local.replace(fold=1).utcoffset():
        # Without the T, a negative offset would look like the end of a range.
        between = "T" if "-" in f"{local.replace(fold=1):%z}" else " "
        first, second = (local.replace(fold=n).isoformat(between, "minutes") for n in (0, 1))
        raise Refusal(
            f"{found:%H:%M} comes twice on {found:%Y-%m-%d} in {zone}, as the clocks go back. "
            f"Choose another time, or write {first} or {second}."
        )
    return local


def day(text: str) -> date:
    found, other = _parse(text, "2027-03-22")
    if found.date() != other.date() or not _YEAR.search(text):
        raise Refusal(f"{_quoted(text)} is not a whole date. Write it like 2027-03-22.")
    return found.date()


def time_of_day(text: str) -> time:
    found, other = _parse(f" {text}", "14:00")
    if found.hour != other.hour or found.day == other.day:
        raise Refusal(f"{_quoted(text)} is not a time of day. Write it like 14:00.")
    return found.timetz()


def _parse(text: str, example: str) -> tuple[datetime, datetime]:
    plain = _UTC_BEFORE_OFFSET.sub("", _DOTTED_TIME.sub(r"\1:\2", _plain(text, strip=False)))
    rest, offsets = _WESTERN_OFFSET.subn(" ", _NUMERIC_DATE.sub(" ", _plain(text)))
    if _RANGE.search(rest):
        raise _range(text)
    try:
        found, other = (parser.parse(plain, default=d, tzinfos=_offset) for d in _DEFAULTS)
        swapped = parser.parse(plain, default=_DEFAULTS[0], tzinfos=_offset, dayfirst=True)
    except (ValueError, ArithmeticError):
        raise Refusal(f"{_quoted(text)} can't be read. Write it like {example}.") from None
    # dateutil takes nearly any minus after a time for an offset.
    if not offsets and (found.utcoffset() or timedelta()) < timedelta():
        raise _range(text)
    if swapped.date() != found.date() and not _YEAR_FIRST.match(plain):
        raise Refusal(
            f"{_quoted(text)} is ambiguous: it could be {found.day} {found:%B} or {swapped.day} "
            f"{swapped:%B}. Put the year first, as in {example}."
        )
    if not 1900 <= found.year <= 2999:
        raise Refusal(f"The year {found.year} is out of range: it must be from 1900 to 2999.")
    return found, other


def _range(text: str) -> Refusal:
    return Refusal(
        f"{_quoted(text)} looks like a range of times. Give only the start. If you mean an "
        "offset, write it like 14:00 UTC-05:00."
    )


def _offset(name: str | None, seconds: int | None) -> tzinfo | None:
    if seconds is not None:
        return timezone(timedelta(seconds=seconds)) if seconds else UTC
    if name:
        raise Refusal(f"{name} could be more than one time zone. Give an offset, such as +01:00.")
    return None


def length(text: str, unit: timedelta) -> Decimal:
    """Return how many of `unit` this is. A bare number is in that unit already."""
    plain = re.sub(r"^(\d+):(\d\d)$", r"\1h\2", _plain(text).lower())
    parts = _AMOUNT.findall(plain)
    if not parts or _AMOUNT.sub("", plain) or any(n not in (*_SECONDS_IN, "") for _, n in parts):
        raise Refusal(f"{_quoted(text)} is not a length of time. Write it like 45 min or 1h30.")
    total, bare = Decimal(0), int(unit.total_seconds())
    for amount, name in parts:
        if not (size := _SECONDS_IN.get(name, bare)):
            raise Refusal(f"{_quoted(text)} has a number without a unit. Write it like 1h30.")
        total += number(amount) * size
        bare = {3600: 60, 60: 1}.get(size, 0) if name else 0
    return total / int(unit.total_seconds())


def number(text: str) -> Decimal:
    plain = _plain(text).replace("−", "-")
    if grouped := _GROUPED.fullmatch(plain):
        return Decimal(plain.replace(grouped["mark"], ""))
    if not _NUMBER.fullmatch(plain):
        raise Refusal(f"{_quoted(text)} is not a number.")
    return Decimal(plain.replace(",", "."))


def dollars(text: str) -> Decimal:
    """Takes "$1,000" and "12,50 USD" too."""
    return number(text.upper().replace("USD", "").replace("$", ""))


def yes_or_no(text: str) -> bool:
    if (plain := _plain(text).lower()) in ("yes", "y", "true", "on", "1"):
        return True
    if plain in ("no", "n", "false", "off", "0"):
        return False
    raise Refusal(f"{_quoted(text)} is neither yes nor no.")


def addresses(text: str) -> list[str]:
    """Return the bare addresses, each once, from a list with commas, semicolons or lines."""
    found: dict[str, str] = {}
    parts = re.split(r"[;\r\n]", unicodedata.normalize("NFKC", text))
    for part in map(str.strip, parts):
        # Between semicolons, mail programs write "Doe, Jane <address>" without quotes.
        whole = len(parts) > 1 and _NAMED.fullmatch(part)
        for item in map(str.strip, [part] if whole else _COMMA.findall(part)):
            named = _NAMED.fullmatch(item)
            for word in [named[2]] if named else item.split() if "@" in item else [item]:
                if word or named:
                    found.setdefault((address := _address(word)).casefold(), address)
    return list(found.values())


def _address(word: str) -> str:
    address = word.strip().removeprefix("mailto:")
    if "@" not in address:
        raise Refusal(f"{_quoted(word)} has no @, so it is not an e-mail address.")
    try:
        validate_email(address)
    except ValidationError:
        raise Refusal(f"{_quoted(word)} is not an e-mail address.") from None
    return address


def _plain(text: str, *, strip: bool = True) -> str:
    if len(text.strip()) > _LONGEST:
        raise Refusal(f"{_quoted(text)} is too long: the limit is {_LONGEST} characters.")
    even = re.sub(r"\s+", " ", unicodedata.normalize("NFKC", text))
    return even.strip() if strip else even


def _quoted(text: str) -> str:
    text = text.strip()
    return f"“{text[:60]}…”" if len(text) > 60 else f"“{text}”"

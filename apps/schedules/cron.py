"""When a cron line is due. Every time that comes out is in UTC."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from django.utils import timezone

from apps.errors import Refusal
from apps.text import clean

MIN_MINUTES = 15
MAX_CHARACTERS = 100
_SAMPLE = 200
_ADVICE = "It takes minute, hour, day, month and weekday, such as “0 3 * * 1-5”."


def checked(typed: str) -> str:
    """Return the line as it is stored. An empty one is never due."""
    if not (line := " ".join(clean(typed).split())):
        return ""
    if len(line) > MAX_CHARACTERS:
        raise Refusal(f"A cron line can have {MAX_CHARACTERS} characters.")
    if len(line.split()) != 5:
        raise Refusal(f"The cron line needs five fields. {_ADVICE}")
    try:
        sample = list(islice(times(line, ZoneInfo("UTC"), timezone.now()), _SAMPLE))
    except CronSimError as error:
        raise Refusal(f"The cron line was not accepted: {str(error).lower()}. {_ADVICE}") from None
    if not sample:
        raise Refusal("The cron line names a day that never comes.")
    if any(b - a < timedelta(minutes=MIN_MINUTES) for a, b in pairwise(sample)):
        raise Refusal(f"Runs must be at least {MIN_MINUTES} minutes apart. Change the minutes.")
    return line


def times(line: str, zone: ZoneInfo, after: datetime) -> Iterator[datetime]:
    """A fixed time that summer time skips comes when the gap ends. One it repeats comes once."""
    if line:
        found = (time.astimezone(UTC) for time in CronSim(line, after.astimezone(zone)))
        # During a repeated hour, cronsim offers times from that hour's first pass.
        yield from (time for time in found if time > after)


def moved(line: str, due: datetime, old: ZoneInfo, new: ZoneInfo) -> datetime:
    """Return when a pending run is due after a change of time zone.

    It keeps its date and time on the clock, so that the day's run is neither repeated nor lost.
    A line that runs around the clock just goes on.
    """
    if line.split()[1] == "*":
        return next(times(line, new, due - timedelta(seconds=1)), due)
    return due.astimezone(old).replace(tzinfo=new).astimezone(UTC)


def in_words(line: str) -> str:
    return CronSim(line, timezone.now()).explain() if line else "Only on request"

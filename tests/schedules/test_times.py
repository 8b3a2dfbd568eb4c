"""When runs are due, as clocks and time zones change."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from apps.accounts.models import User
from apps.errors import Refusal
from apps.schedules import cron
from apps.schedules.models import Schedule

BERLIN = ZoneInfo("Europe/Berlin")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("61 * * * *", "bad minute"),
        ("0 0 3 * * *", "five fields"),
        ("daily", "five fields"),
        ("0 0 30 2 *", "bad day-of-month"),
        ("*/0 * * * *", "bad minute"),
        ("² * * * *", "bad minute"),
        ("*/5 * * * *", "15 minutes apart"),
        ("0,55 0,23 * * *", "15 minutes apart"),
        ("0," * 60 + "0 * * * *", "100 characters"),
    ],
)
def test_a_bad_line_is_refused_with_its_cause(line, said):
    with pytest.raises(Refusal, match=said):
        cron.checked(line)


@pytest.mark.parametrize(
    ("after", "due"),
    [
        ("2027-03-27T12:00", "2027-03-28T01:00"),  # there is no 02:30 that night
        ("2027-03-28T01:00", "2027-03-29T00:30"),
        ("2027-10-30T12:00", "2027-10-31T00:30"),  # there are two
        ("2027-10-31T00:30", "2027-11-01T01:30"),
        ("2027-10-31T01:10", "2027-11-01T01:30"),
    ],
)
def test_a_fixed_time_comes_once_when_summer_time_changes(after, due):
    assert next(cron.times("30 2 * * *", BERLIN, utc(after))) == utc(due)


@pytest.mark.parametrize(
    ("line", "zone", "due"),
    [
        ("0 3 * * *", "America/New_York", "2027-01-05T08:00"),
        ("0 3 * * *", "Asia/Tokyo", "2027-01-04T18:00"),
        ("0 * * * *", "Asia/Kolkata", "2027-01-05T02:30"),
    ],
)
def test_a_pending_run_moves_with_the_time_zone(line, zone, due):
    assert cron.moved(line, utc("2027-01-05T02:00"), BERLIN, ZoneInfo(zone)) == utc(due)


def test_a_clock_that_goes_back_repeats_nothing_and_one_that_was_wrong_blocks_nothing():
    ran = utc("2027-01-05T03:00:04")
    schedule = Schedule(owner=User(), cron="0 3 * * *", counted_from=ran)

    schedule.count_from(ran - timedelta(hours=2))
    assert schedule.next_at == utc("2027-01-06T03:00")

    schedule.count_from(utc("2026-01-01T00:00"))
    assert schedule.next_at == utc("2026-01-01T03:00")

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.errors import Refusal
from apps.text import parsing

BERLIN = ZoneInfo("Europe/Berlin")
MINUTE = timedelta(minutes=1)


@pytest.mark.parametrize(
    "text",
    [
        " 2027-03-22 14:00\n",
        "2027-03-22T14:00",
        "2027-03-22T13:00:00Z",
        "2027-03-22T08:00-05:00",
        "2027-03-22T03:00-10:00",
        "2027-03-22T08:00:00.000-05",
        "20270322T080000-0500",
        "2027-03-22 08:00:00-05:00",
        "2027-03-22 08:00 UTC-05:00",
        "2027-03-22 8am GMT-5",
        "Mon, 22 Mar 2027 08:00 -0500",
        "22-03-2027 14:00",
        "22-Mar-2027 14:00",
        "22 March 2027 - 14:00",
        "2027/03/22 - 14:00",
        "2027-03-22 15:00 UTC+2",
        "2027/03/22 2pm",
        "22.03.2027 14.00",
        "03/22/2027, 2:00\u202fPM",
        "Monday 22 March 2027 at 14h00",
        "２０２７-０３-２２ １４:００",
    ],
)
def test_a_time_is_read_in_the_users_zone_unless_it_has_an_offset(text):
    assert parsing.moment(text, BERLIN) == datetime(2027, 3, 22, 13, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2027 14:00", "4 March or 3 April"),
        ("2027-03-28 02:30", "clocks go forward"),
        ("2027-10-31 02:30", r"comes twice.*02:30\+02:00 or 2027-10-31 02:30\+01:00"),
        ("2027-03-22", "no time of day"),
        ("22 March 14:00", "not a whole date"),
        ("22/03/27 14:00", "not a whole date"),
        ("2027-02-30 14:00", "can't be read"),
        ("2027-03-22 14:00 CST", "more than one time zone"),
        ("2027-03-22 09:00-10:00", "range of times"),
        ("soon", "can't be read"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        parsing.moment(text, BERLIN)


@pytest.mark.parametrize(
    "span",
    [
        *("12:30-1:30", "11:00-1:00", "9-5", "12:30 – 1:30 pm", "23:00-01:00", "23:00-00:00"),
        *("08:00-05:00", "9am-5pm", "12.30-1.30", "9h-17h", "0900-1700", "11:00 to 1:00"),
        *("12:30—1:30", "12:30:00-1:30", "10:00:00-11:00:00", "9:00-1700", "noon-1", "9 p.m.-1"),
    ],
)
def test_a_range_is_never_read_as_an_offset(span):
    with pytest.raises(Refusal, match=r"range of times|can't be read"):
        parsing.moment(f"2027-03-22 {span}", BERLIN)
    with pytest.raises(Refusal, match=r"range of times|can't be read"):
        parsing.time_of_day(span)


@pytest.mark.parametrize("span", ["12:30-1:30", "09:00-17:00", "09:00-05:00 pm"])
def test_an_iso_time_takes_only_a_real_offset(span):
    with pytest.raises(Refusal, match="range of times"):
        parsing.moment(f"2027-03-22T{span}", BERLIN)


@pytest.mark.parametrize(
    ("text", "zone"), [("2027-11-07 01:30", "America/New_York"), ("2027-10-31 02:30", "CET")]
)
def test_what_is_suggested_for_a_repeated_time_is_accepted(text, zone):
    with pytest.raises(Refusal) as refusal:
        parsing.moment(text, ZoneInfo(zone))
    suggested = str(refusal.value).split("write ")[1].removesuffix(".").split(" or ")

    first, second = (parsing.moment(each, BERLIN) for each in suggested)

    assert second - first == 60 * MINUTE


def test_a_date_with_the_year_first_is_not_ambiguous():
    assert str(parsing.day("2027-03-04")) == "2027-03-04"
    assert parsing.time_of_day("2.30 pm") == time(14, 30)


@pytest.mark.parametrize(
    "text",
    ["90", "90 min", "1h30", "1 h 30 min", "1:30", "1.5h", "1,5 Hours", "1 hour and 30 mins"],
)
def test_lengths_of_time(text):
    assert parsing.length(text, MINUTE) == 90


@pytest.mark.parametrize("text", ["soon", "", "-5", "45 miles", "10 20", "1e3"])
def test_what_is_no_length_of_time(text):
    with pytest.raises(Refusal):
        parsing.length(text, MINUTE)


@pytest.mark.parametrize(
    "text",
    [
        "a@example.com,b@example.com,",
        "a@example.com\r\n b@example.com\nA@example.com",
        "a@example.com b@example.com",
        '"Doe, A" <a@example.com>, B <mailto:b@example.com>',
        "Doe, A <a@example.com>; <b@example.com>",
    ],
)
def test_lists_of_addresses(text):
    assert parsing.addresses(text) == ["a@example.com", "b@example.com"]


@pytest.mark.parametrize("text", ["a.example.com", "sales, B <b@example.com>", "a@b", "A <>"])
def test_no_address_is_dropped_silently(text):
    with pytest.raises(Refusal, match="address"):
        parsing.addresses(text)


@given(st.text('0123456789 :./-+,;@<>"hmTZ\n', max_size=25))
def test_anything_typed_gives_a_value_or_a_refusal(text):
    readers = (parsing.day, parsing.time_of_day, parsing.number, parsing.addresses)
    for read in (
        *readers,
        lambda t: parsing.moment(t, BERLIN),
        lambda t: parsing.length(t, MINUTE),
    ):
        try:
            assert read(text) is not None
        except Refusal as refusal:
            assert str(refusal).endswith(".")

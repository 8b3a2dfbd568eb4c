import pytest

from apps.calendars import stores
from apps.calendars.tools import TOOLS
from apps.tools.base import ToolError

FETCH, CREATE, UPDATE = TOOLS
MEETING = {"title": "Review", "startTime": "2027-03-22T14:00"}


def test_an_event_is_created_moved_and_cancelled(me, other, either_calendar):
    text = me.do("create", **MEETING, duration=45, attendees=["Sales <a@example.com>"])
    (event,) = me.events()

    assert "Mon 2027-03-22 14:00 to 14:45 (Europe/Berlin, UTC+01:00)" in text
    assert "No invitation was sent to a@example.com: no mail server is set up." in text
    assert (event["title"], event["attendees"]) == ("Review", ["a@example.com"])
    assert other.events() == []
    assert "no event with that id" in other.refused("update", id=event["id"], cancelled=True)

    me.do("update", id=event["id"], startTime="2027-03-29T12:00:00Z", title="Demo; part 1, 2")
    assert me.times() == ["Mon 2027-03-29 14:00 to 14:45"]
    assert me.events()[0]["title"] == "Demo; part 1, 2"

    me.do("update", id=event["id"], cancelled=True)
    assert me.events() == []


def test_a_repeated_call_adds_and_sends_nothing(me, either_calendar, mail):
    arguments = {**MEETING, "attendees": ["a@example.com"], "call_id": "1"}
    me.do("create", **arguments)
    mail.take()

    assert me.do("create", **arguments).startswith("Already created")
    assert (len(me.events()), mail.take()) == (1, {})


def test_all_day_events_keep_their_days_in_any_zone(me, either_calendar):
    event = me.book(startTime="2027-03-27", allDay=True, duration=2 * 1440)
    me.call("PATCH", "/v1/me", {"timezone": "Pacific/Auckland"})
    assert me.times("2027-03-27", "2027-03-27 01:00") == [
        "Sat 2027-03-27 to Sun 2027-03-28, all day"
    ]
    assert me.times("2027-03-29", "2027-03-29") == []

    me.do("update", id=event, startTime="2027-04-01T00:00", duration=1440)
    assert me.times() == ["Thu 2027-04-01, all day"]

    me.do("update", id=event, startTime="2027-04-01T09:00")
    assert me.times() == ["Thu 2027-04-01 09:00 to 09:30"]
    assert "time of day" in me.refused("update", id=event, startTime="2027-04-02")


def test_clock_changes_are_named_and_keep_an_events_length(me):
    assert "clocks go forward" in me.refused("create", title="a", startTime="2027-03-28T02:30")
    assert "comes twice" in me.refused("create", title="a", startTime="2027-10-31T02:30")

    text = me.do("create", title="a", startTime="2027-03-28T01:30", duration=60)
    assert "01:30 to 03:30 (Europe/Berlin, UTC+01:00 to UTC+02:00)" in text


def test_fetch_lists_what_overlaps_in_order(me):
    for title, hour in [("late", 12), ("inside", 11), ("running", 9), ("over", 8)]:
        me.book(title, f"2027-03-22 {hour}:00", duration=120)

    found = me.events("2027-03-22T10:00", "2027-03-22T12:00")

    assert [event["title"] for event in found] == ["running", "inside"]
    assert "after start" in me.refused("fetch", start="2027-03-22", end="2027-03-20")
    assert "366 days" in me.refused("fetch", start="2027-03-22", end="2029-03-22")


def test_a_full_calendar_says_so(me, monkeypatch):
    monkeypatch.setattr(stores, "MAX_EVENTS", 1)
    me.book()

    assert "full" in me.refused("create", **MEETING)


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        (CREATE, {**MEETING, "title": " \n"}, "title"),
        (CREATE, {**MEETING, "title": "x" * 201}, "200"),
        (CREATE, {**MEETING, "startTime": "03/04/2027 14:00"}, "ambiguous"),
        (CREATE, {**MEETING, "startTime": "2027-03-22"}, "no time of day"),
        (CREATE, {**MEETING, "duration": 0}, "duration"),
        (CREATE, {**MEETING, "attendees": ["a.example.com"]}, "has no @"),
        (CREATE, {**MEETING, "attendees": ["a@example.com\r\nBcc: b@example.com"]}, "attendees"),
        (CREATE, {**MEETING, "attendees": [f"{n}@example.com" for n in range(51)]}, "50"),
        (FETCH, {"start": "today", "end": "2027-03-22"}, "start"),
        (UPDATE, {"id": "a"}, "a field to change"),
        (UPDATE, {"id": "a", "cancelled": True, "title": "b"}, "cancelled takes only"),
    ],
)
def test_what_is_wrong_for_every_user_is_refused_before_it_runs(tool, arguments, cause):
    with pytest.raises(ToolError, match=cause):
        tool.parse(arguments)


def test_the_schemas_say_enough_to_build_a_form():
    for tool in (CREATE, UPDATE):
        fields = tool.definition()["input_schema"]["properties"]
        assert fields["title"]["minLength"] == fields["duration"]["minimum"] == 1
        assert fields["startTime"]["format"] == "date-time"
        assert fields["attendees"]["items"] == {"type": "string", "format": "email"}
        assert fields["attendees"]["maxItems"] == 50
    assert [tool.read_only for tool in TOOLS] == [True, False, False]

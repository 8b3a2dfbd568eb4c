"""Events that another app wrote to a CalDAV server."""

from datetime import UTC, datetime

import pytest

A = "a@example.com"
SYNC = f"""
SUMMARY:Sync
DTSTART;TZID=Europe/Berlin:20270315T100000
DURATION:PT1H
RRULE:FREQ=WEEKLY;BYDAY=MO;UNTIL=20270405T080000Z
ORGANIZER:mailto:me@example.com
ATTENDEE;PARTSTAT=ACCEPTED;CN=A:mailto:{A}
LOCATION:Room 1
X-OTHER-APP;KIND=x:kept
BEGIN:VALARM
ACTION:DISPLAY
DESCRIPTION:Soon
TRIGGER:-PT10M
END:VALARM
"""


def starts(me):
    return [time[:20] for time in me.times()]


@pytest.fixture
def ids(me, dav):
    dav.put("sync", SYNC)
    return [event["id"] for event in me.events()]


def test_a_series_keeps_its_hour_across_a_clock_change(me, ids):
    assert starts(me) == [f"Mon 2027-{day} 10:00" for day in ("03-15", "03-22", "03-29", "04-05")]
    assert ids[1:3] == ["sync#20270322T090000Z", "sync#20270329T080000Z"]


def test_one_occurrence_is_moved_twice_and_then_cancelled(me, dav, ids, mail):
    assert "one occurrence" in me.do("update", id=ids[1], startTime="2027-03-23 15:00")
    assert datetime(2027, 3, 22, 9, tzinfo=UTC) == mail.take()[A].event.RECURRENCE_ID
    me.do("update", id=ids[1], startTime="2027-03-26 16:00")
    assert me.times()[:2] == ["Mon 2027-03-15 10:00 to 11:00", "Fri 2027-03-26 16:00 to 17:00"]
    assert [event["id"] for event in me.events()] == ids
    assert [e["ATTENDEE"].params["PARTSTAT"] for e in dav.events()] == ["ACCEPTED", "NEEDS-ACTION"]
    mail.take()

    me.do("update", id=ids[1], cancelled=True)

    letter = mail.take()[A]
    assert (letter.calendar["METHOD"], letter.event.sequence) == ("CANCEL", 3)
    assert datetime(2027, 3, 22, 9, tzinfo=UTC) == letter.event.RECURRENCE_ID
    assert [event["id"] for event in me.events()] == [ids[0], *ids[2:]]
    assert "no such occurrence" in me.refused("update", id=ids[1], title="Back")


def test_a_series_moves_with_its_exceptions_and_its_end(me, ids, mail):
    me.do("update", id=ids[0], title="Kick-off")
    me.do("update", id=ids[1], cancelled=True)

    text = me.do("update", id=ids[2], startTime="2027-03-30 11:30", wholeSeries=True)

    assert "every occurrence" in text
    assert starts(me) == [f"Tue 2027-{day} 11:30" for day in ("03-16", "03-30", "04-06")]
    assert [event["title"] for event in me.events()] == ["Kick-off", "Sync", "Sync"]
    assert text.endswith(me.events()[1]["id"])


def test_a_series_is_cancelled_only_when_that_is_asked_for(me, ids, mail):
    assert "one occurrence" in me.refused("update", id="sync", cancelled=True)
    assert "can't be read" in me.refused("update", id="sync#20279999", cancelled=True)
    assert len(me.events()) == 4

    me.do("update", id=ids[1], cancelled=True, wholeSeries=True)

    assert me.events() == []
    assert "RECURRENCE-ID" not in mail.take()[A].event


def test_what_other_apps_wrote_is_kept_but_alarms_are_not_mailed(me, dav, ids, mail):
    me.do("update", id=ids[0], title="Weekly", attendees=[A, "b@example.com"], wholeSeries=True)

    (event,) = dav.events()
    assert (event["SUMMARY"], event["LOCATION"]) == ("Weekly", "Room 1")
    assert (event["X-OTHER-APP"], event["X-OTHER-APP"].params["KIND"]) == ("kept", "x")
    assert event["ATTENDEE"][0].params["PARTSTAT"] == "ACCEPTED"
    assert event["DTSTART"].params["TZID"] == "Europe/Berlin"
    assert len(event.walk("VALARM")) == 1
    assert mail.take()[A].event.walk("VALARM") == []


def test_all_day_and_zoneless_series(me, dav):
    dav.put("bins", "SUMMARY:Bins\nDTSTART;VALUE=DATE:20270301\nRRULE:FREQ=WEEKLY;COUNT=3")
    dav.put("run", "DTSTART:20270401T070000\nDTEND:20270401T080000\nRRULE:FREQ=DAILY;COUNT=2")

    me.do("update", id="bins#20270308", cancelled=True)
    me.do("update", id="bins#20270315", startTime="2027-03-17", wholeSeries=True)
    me.do("update", id="run#20270402T070000", startTime="2027-04-02 09:00")

    assert me.times() == [
        "Wed 2027-03-03, all day",
        "Wed 2027-03-17, all day",
        "Thu 2027-04-01 07:00 to 08:00",
        "Fri 2027-04-02 09:00 to 10:00",
    ]


def test_a_move_that_the_rule_cannot_follow_is_refused(me, dav):
    dav.put("board", "DTSTART:20270301T090000Z\nDURATION:PT1H\nRRULE:FREQ=MONTHLY;BYDAY=1MO")
    board = {"id": "board#20270301T090000Z", "wholeSeries": True}

    assert "rule" in me.refused("update", **board, startTime="2027-03-02 10:00")
    me.do("update", **board, startTime="2027-03-01T12:00Z")
    assert starts(me) == ["Mon 2027-03-01 13:00", "Mon 2027-04-05 14:00"]


def test_a_change_that_reaches_later_occurrences_is_left_alone(me, dav):
    onward = "RECURRENCE-ID;RANGE=THISANDFUTURE:20270322T090000Z\nDTSTART:20270322T120000Z"
    dav.put("sync", SYNC, onward)

    assert "could reach others" in me.refused("update", id=me.events()[1]["id"], title="One")


def test_someone_elses_meeting_is_only_removed_and_nobody_is_mailed(me, dav, mail):
    dav.put("sync", SYNC.replace("me@example.com", "boss@example.com"))
    first = me.events()[0]["id"]

    assert "boss@example.com" in me.refused("update", id=first, startTime="2027-03-16 10:00")
    assert "told nobody" in me.do("update", id=first, cancelled=True)
    assert (len(me.events()), mail.take()) == (3, {})


def test_cancelled_and_unreadable_events_hide_no_others(me, dav):
    dav.put("off", "DTSTART:20270322T090000Z\nSTATUS:CANCELLED")
    dav.put("flood", "DTSTART:20270322T090000Z\nRRULE:FREQ=MINUTELY;COUNT=5")
    dav.put("hourly", "DTSTART:20270322T090000Z\nRRULE:FREQ=HOURLY;COUNT=101")

    text = me.do("fetch", start="2027-03-22", end="2027-03-28")

    assert "(Europe/Berlin): 101" in text
    assert "the first 100" in text
    assert text.endswith("left out: 1")

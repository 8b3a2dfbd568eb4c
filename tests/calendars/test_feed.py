import logging
import re

from django.test import Client
from icalendar import Calendar


def address(person):
    return re.search(r"/calendar/feed/\S+\.ics", person.browser.get("/calendar/settings/").text)[0]


def test_the_feed_needs_no_login_and_shows_one_users_events(me, other):
    me.book("Mine")
    other.book("Theirs")

    response = Client().get(address(me))

    assert response["Content-Type"] == "text/calendar; charset=utf-8"
    assert re.findall(r"SUMMARY:(\w+)", response.text) == ["Mine"]
    assert response.text == me.call("GET", "/v1/calendar.ics").text


def test_an_address_ends_with_a_reset_or_with_its_user(me):
    old = address(me)
    me.press("/calendar/settings/feed/")
    new = address(me)
    cut = new.replace(".ics", "")[:-1] + ".ics"
    assert [Client().get(path).status_code for path in (old, cut, new)] == [404, 404, 200]

    me.user.is_active = False
    me.user.save()
    assert Client().get(new).status_code == 404


def test_a_failing_feed_keeps_its_secret_out_of_the_log(me, dav, monkeypatch):
    (console,) = (h for h in logging.getLogger().handlers if h.name == "console")
    lines = []
    monkeypatch.setattr(console, "emit", lambda record: lines.append(console.format(record)))
    path = address(me)
    dav.reset()

    assert Client().get(path).status_code == 502

    assert lines[-1].endswith("Bad Gateway: /calendar/feed/…")
    assert path not in str(lines)


def test_the_feed_is_one_valid_calendar_whatever_the_events_say(me, either_calendar):
    titles = ["END:VEVENT", "x" * 66 + "END:VCALENDAR BEGIN:VEVENT " + "é" * 80, "Lunch"]
    assert Calendar.from_ical(me.call("GET", "/v1/calendar.ics").text).events == []
    for title in titles:
        me.book(title)

    feed = Calendar.from_ical(me.call("GET", "/v1/calendar.ics").text)

    assert sorted(event.summary for event in feed.events) == sorted(titles)
    assert feed["X-WR-CALNAME"] == "agentchat"

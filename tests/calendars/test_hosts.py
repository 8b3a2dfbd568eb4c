"""What real calendar servers and mail programs expect."""

from urllib.parse import urlsplit

import pytest
from niquests import Session

from apps.calendars import accounts, transport
from apps.errors import Refusal
from tests.support.radicaleserver import PASSWORD, USERNAME

ICLOUD, NUMBERED = "https://caldav.icloud.com", "https://p42-caldav.icloud.com:443"
GOOGLE = "https://apidata.googleusercontent.com/caldav/v2"
MEETING = """SUMMARY:Sync
DTSTART:20270322T100000Z
RRULE:FREQ=DAILY;COUNT=3
ORGANIZER:mailto:{}@example.com
ATTENDEE:mailto:a@example.com"""
_HOME = f"""<multistatus xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav"><response>
<href>/{USERNAME}/</href><propstat><status>HTTP/1.1 200 OK</status><prop>
<C:calendar-home-set><href>{{}}/{USERNAME}/</href></C:calendar-home-set>
</prop></propstat></response></multistatus>"""


@pytest.fixture
def asked(radicale, settings, monkeypatch):
    """Let Radicale answer for every host, and list the hosts that requests were meant for."""
    settings.AGENTCHAT_CALDAV_SERVERS = [ICLOUD, GOOGLE]
    send, names = Session.request, []

    def reroute(session, method, url, **options):
        names.append(urlsplit(url).hostname)
        if b"calendar-home-set" in (options["data"] or b""):
            options["headers"] = {**options["headers"], "X-Asks": "home"}
        return send(session, method, radicale.url + urlsplit(url).path, **options)

    monkeypatch.setattr(Session, "request", reroute)
    return names


def keep_calendars_on(radicale, host):
    home = "207 Multi-Status", {"Content-Type": "text/xml"}, [_HOME.format(host).encode()]
    radicale.intercept = lambda request: "HTTP_X_ASKS" in request and home


def test_icloud_calendar_is_used_on_its_numbered_host(me, radicale, asked):
    keep_calendars_on(radicale, NUMBERED)
    accounts.connect(me.user, ICLOUD, USERNAME, PASSWORD)
    asked.clear()

    me.do("update", id=me.book(), title="Moved")

    assert [event["title"] for event in me.events()] == ["Moved"]
    assert set(asked) == {"p42-caldav.icloud.com"}


def test_icloud_login_goes_to_no_other_host(me, radicale, asked):
    keep_calendars_on(radicale, "https://p42-caldav.icloud.com.example.invalid")

    with pytest.raises(Refusal, match="another host"):
        accounts.connect(me.user, ICLOUD, USERNAME, PASSWORD)

    assert set(asked) == {"caldav.icloud.com"}


@pytest.mark.parametrize(
    ("server", "url"),
    [
        (ICLOUD, "http://p42-caldav.icloud.com"),
        (ICLOUD, "https://p42-caldav.icloud.com:8443"),
        (ICLOUD, "https://p42-caldav.icloud.com@example.invalid"),
        (ICLOUD, "https://www.icloud.com"),
        ("https://dav.example.com", NUMBERED),
        ("https://dav.example.com", "https://p42-dav.example.com"),
    ],
)
def test_numbered_hosts_are_icloud_s_alone(server, url):
    assert not transport.belongs_to(server, url)


def test_icloud_s_refusal_names_the_password_that_it_takes(me, asked):
    with pytest.raises(Refusal, match="app-specific password"):
        accounts.connect(me.user, ICLOUD, USERNAME, "wrong")


@pytest.mark.parametrize(("server", "scheme"), [(GOOGLE, "Basic"), (ICLOUD, "Bearer")])
def test_server_that_takes_only_oauth_is_sent_no_password(me, radicale, asked, server, scheme):
    logins = []

    def refuse(request):
        logins.append(request.get("HTTP_AUTHORIZATION"))
        return "401 Unauthorized", {"WWW-Authenticate": f'{scheme} realm="calendar"'}, []

    radicale.intercept = refuse

    with pytest.raises(Refusal, match="OAuth"):
        accounts.connect(me.user, server, USERNAME, PASSWORD)
    assert set(logins) == {None}


@pytest.mark.parametrize(("organizer", "header"), [("boss", "F"), ("me", None)])
def test_server_is_told_not_to_decline_someone_else_s_meeting(me, dav, organizer, header):
    dav.put("sync", MEETING.format(organizer))
    first, second, _ = (event["id"] for event in me.events())
    sent = {}
    dav.intercept = lambda r: sent.update({r["REQUEST_METHOD"]: r.get("HTTP_SCHEDULE_REPLY")})

    me.do("update", id=first, cancelled=True)
    me.do("update", id=second, cancelled=True, wholeSeries=True)

    assert (sent["PUT"], sent["DELETE"]) == (header, header)


@pytest.mark.parametrize(
    ("sender", "sent_by"),
    [("Chat <chat@example.com>", "mailto:chat@example.com"), ("ME@example.com", None)],
)
def test_mail_names_a_sender_who_is_not_the_organiser(me, mail, settings, sender, sent_by):
    settings.DEFAULT_FROM_EMAIL = sender

    event = me.book(attendees=["a@example.com"])
    letters = [*mail.take().values()]
    assert "SENT-BY" not in me.call("GET", "/v1/calendar.ics").text
    me.do("update", id=event, cancelled=True)
    letters += mail.take().values()

    assert [one.event["ORGANIZER"].params.get("SENT-BY") for one in letters] == [sent_by] * 2

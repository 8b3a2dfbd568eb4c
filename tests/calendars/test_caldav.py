import threading

import pytest

from apps.calendars import transport
from apps.calendars.models import Account
from tests.support.radicaleserver import PASSWORD, USERNAME, Site

CONNECT = "/calendar/settings/connect/"
_POINTER = """<multistatus xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav"><response>
<href>{0}</href><propstat><status>HTTP/1.1 200 OK</status><prop>
<current-user-principal><href>{1}</href></current-user-principal>
<C:calendar-home-set><href>{2}</href></C:calendar-home-set>
</prop></propstat></response></multistatus>"""


def connect(person, server, password=PASSWORD):
    return person.press(CONNECT, server=server.url, username=USERNAME, password=password)


@pytest.fixture
def unlisted():
    with Site(lambda _, start_response: start_response("404 Not Found", []) and []) as site:
        yield site


def test_an_account_takes_the_built_in_calendars_place_until_disconnected(me, radicale, caplog):
    me.book("Built in")
    radicale.make_calendar("Chores", holds="VTODO")
    radicale.make_calendar("Home")
    radicale.put("dinner", "SUMMARY:Dinner\nDTSTART:20270322T180000Z")

    page = connect(me, radicale).text
    urls = {name: url for url, name in Account.objects.get().calendars}
    assert set(urls) == {"Work", "Home"}
    me.press("/calendar/settings/choose/", calendar=urls["Home"])
    connect(me, radicale)

    assert [event["title"] for event in me.events()] == ["Dinner"]
    assert "Dinner" in me.browser.get("/calendar/?week=2027-03-22").text
    assert "SUMMARY:Dinner" in me.call("GET", "/v1/calendar.ics").text
    assert PASSWORD not in page + caplog.text + str(list(Account.objects.values()))

    me.press("/calendar/settings/disconnect/")
    assert [event["title"] for event in me.events()] == ["Built in"]


def test_a_login_is_kept_only_if_it_finds_a_calendar(me, radicale):
    assert "refused the username or the password" in connect(me, radicale, "wrong").text
    radicale.reset()
    assert "no calendar for events" in connect(me, radicale).text
    assert not Account.objects.exists()


def test_only_listed_servers_are_reached(me, dav, unlisted, settings):
    assert connect(me, unlisted).status_code == 400
    assert me.press("/calendar/settings/choose/", calendar=unlisted.url).status_code == 409

    settings.AGENTCHAT_CALDAV_SERVERS = []
    assert "doesn't list" in me.refused("fetch", start="2027-03-22", end="2027-03-22")
    assert unlisted.requests == []


@pytest.mark.parametrize("method", ["REPORT", "GET", "PUT"])
def test_a_redirect_to_another_server_is_not_followed(me, dav, unlisted, method):
    event, moved = me.book(), ("307 Moved", {"Location": f"{unlisted.url}/a"}, [])
    dav.intercept = lambda request: request["REQUEST_METHOD"] == method and moved

    assert "another host" in me.refused("update", id=event, title="b")
    assert unlisted.requests == []


@pytest.mark.parametrize("principal_too", [False, True])
def test_a_discovered_address_on_another_server_is_not_followed(
    me, radicale, unlisted, principal_too
):
    def point(request):
        principal = unlisted.url if principal_too else "/me/"
        body = _POINTER.format(request["PATH_INFO"], principal, f"{unlisted.url}/home/")
        return "207 Multi-Status", {"Content-Type": "text/xml"}, [body.encode()]

    radicale.intercept = point

    assert connect(me, radicale).status_code >= 400
    assert unlisted.requests == []


def test_a_change_made_meanwhile_is_not_overwritten(me, dav):
    dav.put("a", "SUMMARY:Old\nDTSTART:20270322T180000Z")

    def change_first(request):
        if request["REQUEST_METHOD"] == "PUT":
            dav.intercept = None
            dav.put("a", "SUMMARY:Theirs\nDTSTART:20270322T180000Z")

    dav.intercept = change_first

    assert "changed elsewhere" in me.refused("update", id="a", title="Mine")
    assert me.events()[0]["title"] == "Theirs"


def test_a_failing_server_is_an_error_and_not_an_empty_calendar(me, dav, mail):
    dav.intercept = lambda _: ("500 Broken", {}, [b"<h1>Oops"])

    text = me.refused("create", title="a", startTime="2027-03-22 9:00", attendees=["a@example.com"])
    page = me.browser.get("/calendar/").text

    assert ("calendar server" in text, mail.take()) == (True, {})
    assert ("Try again" in page, "No events" in page) == (True, False)
    assert me.call("GET", "/v1/calendar.ics").status_code == 502


def test_a_deleted_calendar_is_named_as_the_cause(me, dav):
    dav.reset()

    assert "no such calendar" in me.refused("fetch", start="2027-03-22", end="2027-03-22")


def test_a_trickling_or_huge_answer_is_cut_off(me, dav, settings, monkeypatch):
    over = threading.Event()

    def trickle():
        while not over.wait(0.05):
            yield b" "

    settings.AGENTCHAT_PROVIDER_SECONDS = 0.3
    dav.intercept = lambda _: ("207 Multi-Status", {}, trickle())
    assert "took more than" in me.refused("fetch", start="2027-03-22", end="2027-03-22")
    over.set()

    settings.AGENTCHAT_PROVIDER_SECONDS = 60
    monkeypatch.setattr(transport, "MAX_ANSWER_MB", 1)
    dav.intercept = lambda _: ("207 Multi-Status", {}, [b" " * (2**20 + 1)])
    assert "over 1 MB" in me.refused("fetch", start="2027-03-22", end="2027-03-22")

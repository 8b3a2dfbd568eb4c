from datetime import UTC, datetime

import pytest

from tests.support.mailserver import free_port

A, B, C = (f"{name}@example.com" for name in "abc")


def kinds(letters):
    return {
        to: (letter.calendar["METHOD"], letter.event.sequence) for to, letter in letters.items()
    }


def test_attendees_are_invited_updated_dropped_and_cancelled(me, either_calendar, mail):
    event = me.book(attendees=[A, B])
    letters = mail.take()
    assert kinds(letters) == {A: ("REQUEST", 0), B: ("REQUEST", 0)}
    assert letters[A].part.get_param("method") == "REQUEST"
    assert letters[A].message["Reply-To"] == "me@example.com"
    assert letters[A].event["ORGANIZER"] == "mailto:me@example.com"
    assert letters[A].event.start == datetime(2027, 3, 22, 13, tzinfo=UTC)
    assert "SCHEDULE-AGENT" not in letters[A].event["ATTENDEE"][0].params

    text = me.do("update", id=event, startTime="2027-03-23 10:00", attendees=[A.upper(), C])
    letters = mail.take()
    assert kinds(letters) == {A: ("REQUEST", 1), B: ("CANCEL", 1), C: ("REQUEST", 1)}
    assert f"Update sent to {A}.\nCancellation sent to {B}.\nInvitation sent to {C}." in text
    assert (letters[B].event["ATTENDEE"], letters[B].event.get("STATUS")) == (f"mailto:{B}", None)

    assert me.do("update", id=event, startTime="2027-03-23 10:00").startswith("Nothing to change")
    assert mail.take() == {}

    me.do("update", id=event, cancelled=True)
    letters = mail.take()
    assert kinds(letters) == {A: ("CANCEL", 2), C: ("CANCEL", 2)}
    assert (letters[C].event.uid, letters[C].event["STATUS"]) == (event, "CANCELLED")


def test_titles_and_names_stay_text(me, mail):
    me.user.first_name = 'Zoë "Z";\nATTENDEE:mailto:x@example.com'
    me.user.save()

    me.book("Café\r\nBcc: x@example.com\u2028END:VEVENT", attendees=[A])

    ((recipient, letter),) = mail.take().items()
    assert (recipient, letter.message["Bcc"]) == (A, None)
    assert letter.message["Subject"].strip() == "Invitation: Café Bcc: x@example.com END:VEVENT"
    assert letter.event["ATTENDEE"] == f"mailto:{A}"


def test_a_user_with_no_address_stays_the_organiser_on_getting_one(me, mail):
    me.user.email = ""
    me.user.save()
    event = me.book(attendees=[A])
    assert mail.take()[A].event["ORGANIZER"] == "mailto:agentchat@localhost"
    me.user.email = "new@example.com"
    me.user.save()

    assert f"Update sent to {A}." in me.do("update", id=event, duration=60)


def test_one_refused_address_stops_no_other(me, mail):
    text = me.do("create", title="a", startTime="2027-03-22 14:00", attendees=["unknown@a.org", A])

    assert "No invitation was sent to unknown@a.org: the mail server refused the address." in text
    assert f"Invitation sent to {A}." in text
    assert list(mail.take()) == [A]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("EMAIL_PORT", free_port, "can't be reached"), ("EMAIL_HOST_PASSWORD", lambda: "x", "login")],
)
def test_failed_mail_is_reported_and_can_be_sent_again(me, mail, settings, name, value, cause):
    working = getattr(settings, name)
    setattr(settings, name, value())
    text = me.do("create", title="a", startTime="2027-03-22 14:00", attendees=[A])
    assert f"No invitation was sent to {A}" in text
    assert cause in text

    setattr(settings, name, working)
    me.do("update", id=me.events()[0]["id"], resend=True)
    assert mail.take()[A].calendar["METHOD"] == "REQUEST"

"""The form for a plan's placeholders, without a browser."""

from zoneinfo import ZoneInfo

import pytest

from apps.accounts.services import set_zone
from apps.plans import wording
from apps.web.plan_form import readback, widgets
from tests.support import Call, Reply
from tests.support.plans import exact

MEETING = exact(
    "meet",
    "create_calendar_event",
    title="Review",
    startTime="{{PLACEHOLDER_start}}",
    duration="{{PLACEHOLDER_length}}",
    allDay="{{PLACEHOLDER_allDay}}",
)
NOTES = exact("notes", "create_file", path="notes", content="Dear {{PLACEHOLDER_<b>name}}")


def field(kind, **schema):
    return {"name": "x", "kind": kind, "schema": schema, "keep": "", "steps": [1]}


def post(plan, action, ticks, values):
    named = {f"{plan.id}-{key}": value for key, value in values.items()}
    return plan.chat.person.press(f"/plans/{plan.id}/{action}/", step=ticks, **named)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("start_time", "Start time"),
        ("startTime", "Start time"),
        ("MEETING_TITLE", "Meeting title"),
        ("baseURL", "Base URL"),
        ("HTTPPort", "HTTP port"),
        ("_", "_"),
    ],
)
def test_labels_are_words(name, label):
    assert wording.label(name) == label


@pytest.mark.parametrize(
    ("placeholder", "html"),
    [
        (field("moment"), 'type="datetime-local"'),
        (field("day"), 'type="date"'),
        (field("time"), 'type="time"'),
        (field("length"), 'type="text"'),
        (field("number", minimum=0), 'inputmode="decimal"'),
        (field("address"), 'type="email"'),
        (field("choice", enum=["<a>", 2]), '<option value="&lt;a&gt;">'),
        (field("boolean"), '<option value="" selected>Choose'),
        *((field(kind), "<textarea") for kind in ("addresses", "list", "json", "long")),
    ],
)
def test_each_kind_has_its_widget(placeholder, html):
    assert html in widgets.widget(placeholder).render("x", None)


@pytest.mark.parametrize(
    ("zone", "ending"),
    [
        ("UTC", "12:00, UTC"),
        ("Asia/Kathmandu", "17:45, Asia/Kathmandu (UTC+5:45)"),
        ("America/New_York", "08:00, America/New_York (EDT, UTC-4)"),
    ],
)
def test_a_time_is_confirmed_on_the_users_clock(zone, ending):
    said = readback.understood(field("moment"), "2027-03-22T12:00+00:00", ZoneInfo(zone))
    assert said.removesuffix(". That is in the past.") == f"Monday 22 March 2027, {ending}"


def test_the_check_judges_ticked_steps_and_changes_nothing(propose, owner, stranger):
    set_zone(owner.user, "Europe/Berlin")
    plan = propose(MEETING, NOTES)

    start, length, all_day = (
        post(plan, "check", ["1"], {0: "2027-03-28T02:30", 1: "1h30"}).json().values()
    )

    assert "the clocks go forward" in start["error"]
    assert (length, all_day) == ({"note": "90 minutes"}, {"error": "Fill this in."})
    assert plan.state()["status"] == "proposed"
    assert stranger.press(f"/plans/{plan.id}/check/").status_code == 404


@pytest.mark.parametrize(
    ("values", "written"),
    [({3: "a\r\nb"}, "a\nb"), ({3: "a", "3-keep": "on"}, "{{PLACEHOLDER_<b>name}}")],
)
def test_execute_needs_only_the_ticked_steps_values(propose, values, written):
    plan = propose(MEETING, NOTES)
    assert post(plan, "execute", ["1", "2"], values).text.endswith("Start, Length, All day.")

    assert post(plan, "execute", ["2"], values).status_code == 204

    plan.chat.settle()
    assert (plan.chat.workspace / "notes").read_bytes().decode() == f"Dear {written}"


def test_only_placeholders_that_will_be_filled_are_chips(propose):
    edit = exact("e", "update_file", path="a", old_text="{{PLACEHOLDER_old}}", new_text="new")
    page = propose(edit, NOTES, files={"a": b"{{PLACEHOLDER_old}}"}).chat.page()

    assert page.count('class="blank"') == 1
    assert "{{PLACEHOLDER_old}}" in page
    assert "<b>name" not in page


def test_cards_with_a_calendar_call_name_the_zone(propose, owner, model):
    set_zone(owner.user, "Asia/Tokyo")
    assert "are in Asia/Tokyo" in propose(MEETING).chat.page()
    assert "Asia/Tokyo" not in propose(NOTES).chat.page()

    chat = owner.chat(autonomy="ask")
    model.say(Reply(Call("create_calendar_event", title="Review", startTime="2027-03-22 14:00")))
    chat.ask("Go")
    assert "are in Asia/Tokyo" in chat.page()

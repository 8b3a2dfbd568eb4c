"""Reviews on the card and on the reviewer's page, without a browser."""

import re

from tests.support import Reply
from tests.support.chat import Person
from tests.support.plans import exact, plan_call
from tests.support.team import act, ask, get_approved

NOTE = exact("note", "create_file", path="note", content="{{PLACEHOLDER_text}}")
MEETING = exact(
    "meet",
    "create_calendar_event",
    title="Tea",
    startTime="{{PLACEHOLDER_start}}",
    attendees="{{PLACEHOLDER_guests}}",
)


def press(person, plan, action, **fields):
    return person.press(f"/plans/{plan.id}/{action}/", **fields)


def test_colleagues_are_named_as_people_know_them(propose, owner, stranger):
    Person("ann", first_name="Ann", last_name="Lee")
    Person("bo", email="bo@example.com")
    plan = propose(exact("a", "list_dir"))

    def asked(names):
        return press(owner, plan, "review/ask", step=1, reviewers=names)

    assert "No active user is named 'Nobody'" in asked("ann, Nobody").text
    assert "Name a colleague" in asked(" , ").text
    assert "can have 10 reviewers" in asked("ann," * 11).text
    assert plan.state()["reviews"] == []
    asked("ann  lee; BO@example.com and @Stranger, ann")
    assert [review["username"] for review in plan.state()["reviews"]] == ["ann", "bo", "stranger"]


def test_a_page_that_shows_old_values_neither_approves_nor_executes(propose, owner, stranger):
    plan = propose(NOTE)
    old = ask(plan, stranger, values={"text": "hello"})["terms"]
    new = ask(plan, stranger, values={"text": "bye"})["terms"]

    assert press(stranger, plan, "review/approve").status_code == 409
    assert press(stranger, plan, "review/approve", terms=old).status_code == 409
    assert press(stranger, plan, "review/approve", terms=new).status_code == 200
    assert press(owner, plan, "execute", terms=old).status_code == 409
    assert press(owner, plan, "execute", terms=new).status_code == 204

    plan.chat.settle()
    assert plan.chat.file("note") == "bye"


def test_withdrawing_keeps_values_that_no_picker_could_hold(propose, owner, stranger):
    plan = propose(MEETING, NOTE, exact("tidy", "list_dir", after=["note"]))
    values = {"start": "22 March 2027 14:00+01:00", "guests": ["a@example.com", "b@example.com"]}
    ask(plan, stranger, values=values, skip=["note"], budget_usd=2)
    assert 'name="step"' not in plan.chat.page()

    press(owner, plan, "review/withdraw")

    page = plan.chat.page()
    assert re.search(r'type="text" name="[^"]+" value="22 March 2027 14:00\+01:00"', page)
    assert "a@example.com, b@example.com</textarea>" in page
    assert 'name="budget" value="2"' in page
    assert re.findall(r'name="step" value="(\d)"[^>]* checked', page) == ["1"]


def test_a_version_that_needs_more_values_starts_from_the_last_ones(propose, stranger, model):
    get_approved(first := propose(NOTE), stranger, values={"text": "hello"})
    model.say(Reply(plan_call(NOTE, MEETING)))
    first.press("refine", feedback="And meet")

    page = first.chat.page()
    assert "hello</textarea>" in page
    assert "Ask again</button>" in page and "Execute plan" not in page
    review = stranger.browser.get(f"/plans/{first.chat.plan().id}/review/").text
    assert "owner has yet to fill in this version" in review and "Approve<" not in review


def test_comments_and_values_stay_text(propose, stranger):
    ask(plan := propose(NOTE), stranger, values={"text": "<b>value</b>"})
    act(stranger, plan, "comments", text="<b>said</b>", step_id="note")

    for page in (plan.chat.page(), stranger.browser.get(f"/plans/{plan.id}/review/").text):
        assert "&lt;b&gt;value" in page and "&lt;b&gt;said" in page
        assert "<b>" not in page

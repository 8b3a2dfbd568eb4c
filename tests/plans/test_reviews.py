"""One person plans, and another approves."""

import pytest

from apps.accounts.services import set_zone
from tests.delivery.steps import refusal
from tests.replays.commands import MATCHES, run
from tests.support import Call, Reply
from tests.support.chat import Person
from tests.support.plans import exact, plan_call, shell
from tests.support.team import act, ask, get_approved, require_review
from tests.support.waiting import eventually

NOTE = exact("note", "create_file", path="note", content="{{PLACEHOLDER_text}}")
OTHER = exact("other", "create_file", path="other", content="x")
TERMS = {"values": {"text": "hello"}, "skip": ["other"], "budget_usd": 2}


def states(plan):
    return {review["username"]: review["status"] for review in plan.state()["reviews"]}


def test_an_approval_holds_for_those_terms_alone(propose, stranger):
    plan = propose(NOTE, OTHER)
    ask(plan, stranger, **TERMS)
    assert refusal(plan.post("execute", **TERMS)).startswith("409 This plan is waiting for a rev")
    act(stranger, plan, "approve")

    others = [{"values": {"text": "bye"}}, {"values": {}}, {"skip": []}, {"budget_usd": None}]
    assert {plan.post("execute", **TERMS | other).status_code for other in others} == {409}

    assert plan.state()["values"] == {"text": "hello"}
    assert plan.press("execute", **TERMS | {"budget_usd": "$2,00"}) == "completed"
    assert (plan.chat.file("note"), plan.chat.file("other")) == ("hello", None)
    assert run("replay", plan.chat.id, "--check") == MATCHES


def test_other_terms_open_the_review_again(propose, stranger):
    plan = propose(NOTE)
    read = ask(plan, stranger, values={"text": "hello"})["terms"]
    act(stranger, plan, "approve")
    ask(plan, stranger, values={"text": "hello"})
    assert states(plan) == {"stranger": "approved"}

    ask(plan, stranger, values={"text": "bye"})

    assert act(stranger, plan, "approve", terms=read).status_code == 409
    assert states(plan) == {"stranger": "open"}


def test_so_does_another_time_zone_for_a_plan_with_times(propose, owner, stranger):
    plan = propose(exact("a", "create_calendar_event", title="Tea", startTime="2027-03-22T14:00"))
    get_approved(plan, stranger)

    set_zone(owner.user, "Asia/Tokyo")
    page = stranger.browser.get(f"/plans/{plan.id}/review/").text
    assert "UTC" in page and "Tokyo" not in page

    assert plan.post("execute").status_code == 409


def test_a_resumed_plan_keeps_the_time_zone_that_was_approved(propose, owner, stranger):
    tea = exact("b", "create_calendar_event", ["a"], title="Tea", startTime="2027-03-22T14:00")
    get_approved(plan := propose(exact("a", "read_file", path="menu"), tea), stranger)
    assert plan.press("execute") == "failed"
    plan.chat.call("PUT", "/files/menu", b"Scones")

    set_zone(owner.user, "Asia/Tokyo")

    assert refusal(plan.post("resume")).startswith("409 The approval by stranger has ended")
    get_approved(plan, stranger)
    assert plan.press("resume") == "completed"
    assert "DTSTART:20270322T140000Z" in owner.call("GET", "/v1/calendar.ics").text


def test_a_name_is_found_whatever_its_capitals_and_accents_are_made_of(propose):
    Person("Jörg", first_name="Émile")
    plan = propose(OTHER)

    for name in ("JÖRG", "Jo\N{COMBINING DIAERESIS}rg", "émile"):
        assert plan.post("reviewers", username=name).status_code == 201

    assert states(plan) == {"Jörg": "open"}


@pytest.mark.parametrize(("step", "state"), [(OTHER, "open"), (NOTE, "lapsed")])
def test_the_next_version_needs_its_own_approval(propose, stranger, model, step, state):
    first = propose(OTHER)
    get_approved(first, stranger)
    model.say(Reply(plan_call(step)))

    first.press("refine", feedback="Again")

    second = first.chat.plan()
    assert states(second) == {"stranger": state}
    assert {plan.post("execute").status_code for plan in (first, second)} == {409}
    assert act(stranger, first, "approve").status_code == 409
    assert act(stranger, second, "approve").status_code == (200 if state == "open" else 409)
    assert run("replay", first.chat.id, "--check") == MATCHES


def test_nobody_approves_their_own_plan_or_one_that_was_not_put_to_them(
    propose, stranger, administrator
):
    plan = propose(OTHER)
    assert "their own" in refusal(plan.post("reviewers", username="OWNER"))
    ask(plan, stranger)

    assert "their own" in refusal(plan.post("approve"))
    assert act(administrator, plan, "approve").status_code == 404
    assert states(plan) == {"stranger": "open"}


def test_every_reviewer_must_approve_and_may_think_again(propose, stranger, administrator):
    plan = propose(OTHER)
    ask(plan, administrator)
    get_approved(plan, stranger)
    assert "review by administrator." in refusal(plan.post("execute"))
    act(administrator, plan, "approve")

    assert act(stranger, plan, "request-changes", text=" ").status_code == 400
    act(stranger, plan, "request-changes", text="Not today")

    assert "stranger asked for changes" in refusal(plan.post("execute"))
    assert [comment["text"] for comment in plan.state()["comments"]] == ["Not today"]


def test_a_reviewer_gets_nothing_of_the_conversation_or_the_workspace(propose, stranger, model):
    look = shell("look", "cat data; touch made-$(cat data)") | {"check": "cat data"}
    first = propose(OTHER, files={"data": b"classified"}, title="Classified")
    model.say(Reply("Classified.", plan_call(look)))
    first.press("refine", feedback="Classified wishes")
    get_approved(plan := first.chat.plan(), stranger)
    for action in ("execute", "resume", "refine", "reviewers"):
        body = {"refine": {"feedback": "Mine"}, "reviewers": {"username": "owner"}}.get(action, {})
        assert act(stranger, plan, action, **body).status_code == 404

    assert plan.press("execute") == "completed"

    assert "classified" in str(plan.state())
    page = stranger.browser.get(f"/plans/{plan.id}/review/")
    for response in (page, stranger.call("GET", plan.path)):
        assert "Tidy the project" in response.text
        assert "classified" not in response.text.lower()
    assert plan.chat.id not in page.text
    assert stranger.browser.get(f"/plans/{first.id}/review/").status_code == 404
    assert stranger.call("GET", first.path).status_code == 404
    for path in (plan.chat.url, f"/plans/{plan.id}/changes/", f"{plan.chat.path}/files/data"):
        assert stranger.browser.get(path).status_code == 404


def test_withdrawing_ends_the_review_and_the_sight_of_the_plan(propose, owner, stranger):
    ask(plan := propose(NOTE, OTHER), stranger, **TERMS)

    assert owner.call("DELETE", f"{plan.path}/reviewers").status_code == 200

    assert stranger.call("GET", plan.path).status_code == 404
    assert plan.press("execute", values={"text": "bye"}) == "completed"
    assert (plan.chat.file("note"), plan.chat.file("other")) == ("bye", "x")


def test_what_cannot_be_asked_or_said(propose, stranger):
    plan = propose(NOTE)
    Person("gone", is_active=False)
    assert "No active user is named 'gone'" in refusal(plan.post("reviewers", username="gone"))
    assert plan.post("reviewers", username="stranger").json()["fields"] == {"text": "Fill this in."}
    assert states(plan) == {}
    ask(plan, stranger, values={"text": "hello"})

    assert act(stranger, plan, "comments", text="Why?", step_id="note").json()["step_id"] == "note"
    assert "no step '9'" in refusal(act(stranger, plan, "comments", text="Why?", step_id=9))
    assert "limit is 5,000" in refusal(act(stranger, plan, "comments", text="x" * 5001))


def test_a_plan_that_no_refine_asked_for_stays_private(propose, stranger, model):
    ask(first := propose(OTHER), stranger)
    model.say(Reply(plan_call(OTHER, goal="Private matters")))

    first.chat.ask("Now for something else.")

    second = first.chat.plan()
    assert (second.id != first.id, states(second)) == (True, {})
    assert stranger.call("GET", second.path).status_code == 404
    for path in ("/inbox/", f"/plans/{first.id}/review/"):
        page = stranger.browser.get(path).text
        assert "Private matters" not in page and second.id not in page


@pytest.mark.parametrize("change", ["upload", "undo"])
def test_a_persons_change_to_the_workspace_needs_a_new_review(chat, stranger, model, change):
    model.say(Reply(Call("create_file", path="run.sh", content="true")), Reply("Done."))
    chat.ask("Write it.")
    model.say(Reply(plan_call(shell("a", "sh run.sh; true"))))
    chat.ask("Run it.")
    read = ask(plan := chat.plan(), stranger)["terms"]
    act(stranger, plan, "approve")

    if change == "upload":
        chat.call("PUT", "/files/run.sh", b"touch mine")
    else:
        chat.call("POST", "/undo")

    assert (plan.post("execute").status_code, states(plan)) == (409, {"stranger": "open"})
    assert act(stranger, plan, "approve", terms=read).status_code == 409
    assert act(stranger, plan, "approve").status_code == 200
    assert plan.press("execute") == "completed"


def test_no_file_is_uploaded_or_deleted_under_a_reviewed_plan_that_runs(propose, owner, stranger):
    get_approved(plan := propose(shell("a", "touch up; sleep 10")), stranger)
    plan.post("execute")
    eventually(lambda: plan.steps() == {"a": "running"})

    assert plan.chat.call("PUT", "/files/run.sh", b"touch mine").status_code == 409
    eventually(lambda: plan.chat.file("up") is not None)
    assert "Deleted" not in owner.press(f"{plan.chat.url}files/delete/?path=up").text

    plan.chat.stop()
    assert (plan.chat.file("run.sh"), plan.chat.file("up")) == (None, "")


@pytest.mark.parametrize("required", [True, False])
def test_a_reviewer_sees_uploads_only_where_review_is_required(propose, owner, stranger, required):
    if required:
        require_review(owner)
    ask(plan := propose(shell("a", "sh run.sh"), files={"run.sh": b"touch <mine>"}), stranger)
    (plan.chat.workspace / "other").write_text("Not an upload")
    review = f"/plans/{plan.id}/review/"

    assert ("touch &lt;mine&gt;" in stranger.browser.get(review).text) == required
    download = stranger.browser.get(f"{review}upload/?path=run.sh")
    assert download.status_code == (200 if required else 404)
    assert stranger.browser.get(f"{review}upload/?path=other").status_code == 404


def test_an_approval_ends_with_its_reviewers_account(propose, stranger, administrator):
    get_approved(plan := propose(OTHER), stranger)

    for action in ("deactivate", "reactivate"):
        administrator.press(f"/team/people/{stranger.user.pk}/{action}/")
        assert plan.post("execute").status_code == 409


def test_the_admin_names_the_reviewer(propose, stranger, administrator):
    get_approved(plan := propose(OTHER), stranger)
    plan.press("execute")

    assert "stranger" in administrator.browser.get(f"/admin/plans/plan/{plan.id}/change/").text


def test_a_running_plan_stops_when_its_reviewer_is_deactivated(propose, stranger, administrator):
    get_approved(plan := propose(shell("a", "sleep 10")), stranger)
    plan.post("execute")
    eventually(lambda: plan.steps() == {"a": "running"})

    for action in ("deactivate", "reactivate"):
        administrator.press(f"/team/people/{stranger.user.pk}/{action}/")

    assert plan.chat.settle()["outcome"] == "stopped"
    assert plan.post("resume").status_code == 409


def test_a_reviewer_sees_no_later_upload_until_they_are_asked_again(propose, owner, stranger):
    require_review(owner)
    get_approved(plan := propose(shell("a", "false")), stranger)
    plan.press("execute")
    review = f"/plans/{plan.id}/review/"

    plan.chat.call("PUT", "/files/pay.txt", b"Salaries")

    assert "Salaries" not in stranger.browser.get(review).text
    assert stranger.browser.get(f"{review}upload/?path=pay.txt").status_code == 404
    ask(plan, stranger)
    assert "Salaries" in stranger.browser.get(review).text

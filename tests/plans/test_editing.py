"""The owner edits a plan, which makes its next version with no model call."""

import pytest

from apps.audit.models import Record
from tests.delivery.steps import refusal
from tests.replays.commands import MATCHES, run
from tests.support import Call, Reply
from tests.support.plans import PlanCard, call, delegated, exact, plan_call, shell
from tests.support.team import act, ask, get_approved

pytestmark = pytest.mark.slow

FAIL = shell("last", "false", ["count"])
PASS = shell("last", "true", ["count"])


def count(id="count", after=()):
    return shell(id, f"echo x >> {id}", after)


def edit(plan, *steps, **fields):
    response = plan.post("edit", **({"steps": list(steps)} if steps else {}), **fields)
    assert response.status_code == 201, response.content
    return PlanCard(plan.chat, response.json()["id"])


def undo(plan, step):
    response = plan.chat.call("POST", "/undo", {"plan_id": plan.id, "step_id": step})
    assert response.status_code == 200, response.content


def test_an_edit_is_the_next_version_and_the_model_hears_how(propose, model, stranger):
    plan = propose(shell("a", "echo tpyo"))
    assert stranger.call("POST", f"{plan.path}/edit", {"goal": "Mine"}).status_code == 404

    edited = edit(plan, shell("a", "echo typo"), risks=["None"])

    state = edited.state()
    assert (state["version"], state["status"], state["risks"]) == (2, "proposed", ["None"])
    assert (state["goal"], len(model.requests)) == ("Tidy the project", 1)
    assert plan.post("execute").status_code == 409
    assert "another tab" in refusal(plan.post("edit", goal="Other"))
    assert "echo tpyo" in Record.objects.get(action="edited").details
    plan.chat.ask("What now?")
    told = model.requests[-1].text.partition("The user edited version 1")[2]
    assert "echo tpyo" in told and "echo typo" in told
    assert run("replay", plan.chat.id, "--check") == MATCHES


def test_a_finished_step_stays_done_unless_it_or_what_it_needs_has_changed(propose):
    steps = [count(), count("b"), count("c", ["b"])]
    plan = propose(*steps, FAIL)
    assert plan.press("execute") == "failed"

    again = edit(plan, count(), shell("b", "echo y >> b"), steps[2], shell("last", "exit 2"))
    assert again.steps("done_in") == {"count": 1, "b": None, "c": None, "last": None}
    assert refusal(plan.post("resume")).startswith("409 This version of the plan has been repl")
    assert again.press("execute") == "failed"
    last = edit(again, *again.state()["steps"][:3], PASS)

    assert last.press("execute") == "completed"
    assert last.steps("done_in") == {"count": 1, "b": 2, "c": 2, "last": None}
    assert [plan.chat.file(name) for name in ("count", "b", "c")] == ["x\n", "x\ny\n", "x\nx\n"]
    assert plan.state()["status"] == "failed"
    assert run("replay", plan.chat.id, "--check") == MATCHES


@pytest.mark.parametrize(("first", "done_in"), [(count("a"), 1), (shell("a", "true"), None)])
def test_a_finished_step_that_one_version_left_out_is_not_forgotten(propose, first, done_in):
    second = count("b", ["a"])
    plan = propose(count("a"), second, shell("last", "false"))
    plan.press("execute")
    without = edit(plan, first, second, shell("last", "exit 2"), skip=["b"])
    without.press("execute")

    edited = edit(without, first, second, skip=[])

    assert ("on top of what it did in version 1" in plan.chat.page()) == (not done_in)
    assert (edited.press("execute"), edited.steps("done_in")["b"]) == ("completed", done_in)
    assert run("replay", plan.chat.id, "--check") == MATCHES


def test_a_step_without_an_id_is_kept_when_another_goes_before_it(propose):
    unnamed = [{**step, "id": "", "depends_on": []} for step in (count(), FAIL, PASS)]
    plan = propose(*unnamed[:2])
    plan.press("execute")

    assert edit(plan, unnamed[2], unnamed[0]).steps("done_in") == {"1": None, "2": 1}


def test_a_step_that_moves_and_gets_a_new_check_keeps_its_calls(propose):
    first, step = ({**each, "id": ""} for each in (count("first"), count()))
    plan = propose(step | {"check": "false"})
    plan.press("execute")

    assert edit(plan, first, step | {"check": "true"}).press("execute") == "completed"

    assert plan.chat.file("count") == "x\n"


def test_a_failed_step_goes_on_from_its_first_changed_call(propose):
    change = call("update_file", path="a", old_text="one", new_text="two")
    step = {"action": "Change", "calls": [change, call("execute_command", command="tuoch b")]}
    plan = propose(step | {"check": "grep three a"}, files={"a": b"one\n"})
    plan.press("execute")
    step["calls"][1] = call("execute_command", command="echo x >> b")

    again = edit(plan, step | {"check": "grep three a"})
    assert again.press("execute") == "failed"

    assert edit(again, step | {"check": "grep two a"}).press("execute") == "completed"
    assert (plan.chat.file("a"), plan.chat.file("b")) == ("two\n", "x\n")
    assert run("replay", plan.chat.id, "--check") == MATCHES


@pytest.mark.parametrize("when", ["before Execute", "before Resume"])
def test_undone_work_is_not_kept(propose, when):
    plan = propose(count(), FAIL)
    plan.press("execute")
    edited = edit(plan, count(), shell("last", "test -e go", ["count"]))
    if when == "before Resume":
        edited.press("execute")
    plan.chat.call("PUT", "/files/go", b"")

    undo(plan, "count")

    if when == "before Execute":
        assert edited.steps()["count"] == "pending"
    assert edited.press("resume" if when == "before Resume" else "execute") == "completed"
    assert (plan.chat.file("count"), edited.steps("done_in")["count"]) == ("x\n", None)
    assert run("replay", plan.chat.id, "--check") == MATCHES


@pytest.mark.parametrize("given_to", ["edit", "execute"])
def test_values_can_be_corrected_and_the_other_terms_stay(propose, given_to):
    names = ("first", "second")
    steps = [shell(name, f"echo {{{{PLACEHOLDER_{name}}}}} >> {name}") for name in names]
    plan = propose(*steps, count("out"), shell("last", "grep good second", ["second"]))
    plan.press("execute", values={"first": "1", "second": "bad"}, skip=["out"], budget_usd=3)
    corrected = {"edit": {}, "execute": {}, given_to: {"values": {"second": "good"}}}

    edited = edit(plan, **corrected["edit"])

    assert "It runs again if you change: First." in plan.chat.page()
    assert edited.press("execute", **corrected["execute"]) == "completed"
    assert [plan.chat.file(name) for name in (*names, "out")] == ["1\n", "bad\ngood\n", None]
    assert edited.state()["budget_usd"] == 3
    assert run("replay", plan.chat.id, "--check") == MATCHES


def test_a_kept_agent_step_needs_no_model_even_after_refine(propose, model):
    work = delegated("count", "create_file")
    plan = propose(work, FAIL)
    model.when("Task-count", Reply(Call("create_file", path="a", content="x")), Reply("Made a."))
    plan.press("execute")
    edited = edit(plan, work, FAIL)
    model.say(Reply(plan_call(work, PASS)))
    edited.press("refine", feedback="Mend it.")
    before = len(model.requests)

    assert plan.chat.plan().press("execute") == "completed"

    (closing,) = model.requests[before:]
    assert "Done in version 1" in closing.text


@pytest.fixture
def badly_checked(propose, model):
    """An agent step that made its file, and then failed a wrong check."""
    plan = propose(checked_by("test -e wrong"))
    model.when("Task-a", Reply(Call("create_file", path="a", content="x")), Reply("Made a."))
    assert plan.press("execute") == "failed"
    return plan


def checked_by(check):
    return delegated("a", "create_file", check=check)


def test_an_agent_step_with_only_a_new_check_runs_only_that(badly_checked, model):
    edited, before = edit(badly_checked, checked_by("test -e a")), len(model.requests)
    assert "Only the check runs" in edited.chat.page()

    assert edited.press("execute") == "completed"

    (closing,) = model.requests[before:]
    assert "Made a." in closing.text
    assert run("replay", edited.chat.id, "--check") == MATCHES


@pytest.mark.parametrize("is_undone", [False, True])
def test_an_agent_takes_over_if_the_new_check_fails_or_the_work_is_undone(
    badly_checked, model, is_undone
):
    edited, before = edit(badly_checked, checked_by("test -e b")), len(model.requests)
    model.when("Task-a", Reply(Call("create_file", path="b", content="x")))
    if is_undone:
        undo(badly_checked, "a")

    assert edited.press("execute") == "completed"

    told = model.requests[before].text
    assert "Your step: Task-a" in told and ("Made a." in told) != is_undone
    assert run("replay", edited.chat.id, "--check") == MATCHES


def test_a_rewind_takes_an_edit_back(propose):
    plan = propose(count(), FAIL)
    plan.press("execute")
    plan.chat.ask("Why?")
    edit(plan, count(), PASS).press("execute")

    to = plan.chat.messages("user")[-1]["id"]
    assert plan.chat.call("POST", "/rewind", {"message_id": to}).status_code == 200

    again = edit(plan, count(), PASS)
    assert (again.press("execute"), plan.chat.file("count")) == ("completed", "x\n")
    assert run("replay", plan.chat.id, "--check") == MATCHES


def test_it_goes_to_the_same_reviewers_and_waits_for_them(propose, stranger):
    plan = propose(count(), FAIL, count("out"))
    get_approved(plan, stranger, skip=["out"])
    plan.press("execute", skip=["out"])

    edited = edit(plan, count(), PASS, count("out"))

    assert edited.state()["reviews"] == [{"username": "stranger", "status": "open"}]
    assert edited.steps() == {"count": "completed", "last": "pending", "out": "skipped"}
    assert refusal(edited.post("execute")).startswith("409 This plan is waiting for a review")
    assert stranger.call("POST", f"{edited.path}/edit", {}).status_code == 404
    act(stranger, edited, "approve")
    assert edited.press("execute") == "completed"
    assert plan.chat.file("count") == "x\n"
    assert run("replay", plan.chat.id, "--check") == MATCHES


def test_a_new_placeholder_has_to_be_filled_in_before_the_review(propose, stranger):
    plan = propose(count())
    ask(plan, stranger)

    edited = edit(plan, shell("count", "echo {{PLACEHOLDER_word}}"))

    assert edited.state()["reviews"] == [{"username": "stranger", "status": "lapsed"}]
    assert edited.post("execute", values={"word": "a"}).status_code == 409


def test_an_edit_of_a_failed_plan_replaces_the_plan_that_came_since(propose, model):
    plan = propose(count(), FAIL)
    plan.press("execute")
    model.say(Reply(plan_call(count("other"))))
    plan.chat.ask("Try something else.")
    other = plan.chat.plan()

    edited = edit(plan, count(), PASS)

    assert (other.state()["status"], edited.state()["previous_id"]) == ("superseded", plan.id)
    assert edited.press("execute") == "completed"
    assert refusal(edited.post("edit", goal="More")).startswith("409 This plan is completed")


def test_a_refusal_names_the_wrong_field_and_changes_nothing(propose):
    plan = propose(shell("a", "echo {{PLACEHOLDER_word}}"))
    slow = exact("a", "execute_command", command="true", timeout_seconds="soon")
    wrong = {
        "steps": {"steps": []},
        "goal": {"goal": " "},
        "steps.1.action": {"steps": [count(), {"action": ""}]},
        "steps.0.chek": {"steps": [count() | {"chek": "true"}]},
        "steps.0.depends_on": {"steps": [count("a", ["b"]), count("b", ["a"])]},
        "steps.0.calls.0.tool": {"steps": [exact("a", "fly")]},
        "steps.0.calls.0.arguments.timeout_seconds": {"steps": [slow]},
        "values.wrod": {"values": {"wrod": "a"}},
    }

    named = [list(plan.post("edit", **body).json()["fields"]) for body in wrong.values()]

    assert named == [[name] for name in wrong]
    assert plan.state()["status"] == "proposed"

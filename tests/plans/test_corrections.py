"""A wrong check or scope is mended in the plan that has it."""

import pytest

from apps.audit.models import Record
from apps.changes.models import Change
from apps.runs.models import Question, ToolCall
from tests.replays.commands import MATCHES, run
from tests.support import Call, Reply
from tests.support.plans import delegated, shell
from tests.support.team import act, get_approved, require_review

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("check", "code"), [("no-such-program", 127), ("./data", 126)])
def test_a_check_that_cannot_run_is_not_retried(propose, model, check, code):
    plan = propose(delegated("a", "list_dir", check=check), files={"data": b"x"})

    assert plan.press("execute") == "failed"

    assert ToolCall.objects.filter(exit_code=code).count() == 1
    assert plan.steps("deviations")["a"] == [f"Its check could not run (exit code {code})."]
    told = ["could not run at all" in request.text for request in model.requests[:-1]]
    assert told == [False, False, True]
    assert run("replay", plan.chat.id, "--check") == MATCHES


def correct(**fields):
    return Call("propose_correction", reason="The tests are in t/.", **fields)


def write(path):
    return Call("create_file", path=path, content="x")


def recorded(*actions):
    return list(Record.objects.filter(action__in=actions).values_list("username", "action"))


def awaited(plan, reviewer):
    """The address of the one correction that waits for a review."""
    steps = reviewer.call("GET", plan.path).json()["steps"]
    (id,) = [each["id"] for step in steps for each in step["corrections"] if each["in_review"]]
    return f"corrections/{id}"


def inbox(person):
    return [item["kind"] for item in person.call("GET", "/v1/inbox").json()["items"]]


SCOPED = delegated("a", "create_file", writes=["docs/**"], check="test -e wrong")
BOTH = correct(check="test -e t/a", writes=["docs/**", "t/**"])
WRONG = shell("a", "echo x >> count") | {"check": "test -e wrong"}
AFTER = shell("b", "touch b", after=["a"])


def test_a_steps_correction_is_accepted_with_one_answer(propose, model, owner):
    plan = propose(SCOPED, autonomy="auto")
    model.when("Task-a", Reply("Done."), Reply(BOTH, write("t/a")), Reply("Now it is."))
    plan.press("execute")
    assert plan.chat.question()["about"] == "correction" and "t/**" in plan.chat.page()

    plan.chat.answer("allow")

    assert (plan.state()["status"], plan.steps("check")) == ("completed", {"a": "test -e t/a"})
    assert plan.steps("deviations")["a"][1] == (
        "Correction of its check from “test -e wrong” to “test -e t/a”; writes from “docs/**” to "
        "“docs/**, t/**” (“The tests are in t/.”): accepted"
    )
    offered = ["propose_correction" in request.tool_names for request in model.requests]
    assert offered == [False, True, True, True, False]
    assert recorded("corrected") == [(owner.user.username, "corrected")]
    assert run("replay", plan.chat.id, "--check") == MATCHES


def test_a_check_that_cannot_run_can_be_corrected_at_once(propose, model):
    plan = propose(delegated("a", "create_file", check="no-such-program"))
    guesses = [Reply(correct(check=check)) for check in ("nor-this", "test -e a")]
    model.when("Task-a", Reply(write("a")), Reply("Made."), guesses[0], Reply("Made."), guesses[1])
    plan.press("execute")

    plan.chat.answer("allow")
    plan.chat.answer("allow")

    assert plan.state()["status"] == "completed"
    checks = ToolCall.objects.filter(reply=None)
    assert [check.exit_code for check in checks] == [127, 127, 0]
    assert run("replay", plan.chat.id, "--check") == MATCHES


@pytest.mark.parametrize("other", [Call("ask_user", question="Well?"), correct(writes=["**"])])
def test_a_step_with_wider_writes_waits_for_the_one_that_has_those_files(propose, model, other):
    plan = propose(*(delegated(id, "create_file", writes=[id]) for id in "ab"))
    model.when("Your step: Task-a", Reply(correct(writes=["a", "b"]), write("b")))
    model.when("Your step: Task-b", Reply(other))
    plan.press("execute")
    first, second = (Question.objects.get(context__step__number=n).pk for n in (1, 2))

    plan.chat.ask("allow", question_id=str(first))

    assert (plan.steps()["a"], plan.chat.file("b")) == ("running", None)
    assert "Waiting for step 2" in plan.chat.page()
    plan.chat.ask("allow", question_id=str(second))
    assert (plan.state()["status"], plan.chat.file("b")) == ("completed", "x")
    assert run("replay", plan.chat.id, "--check") == MATCHES


def test_an_edit_starts_from_the_corrected_step_and_keeps_it_done(propose, model):
    plan = propose(SCOPED, shell("b", "false", after=["a"]))
    model.when("Your step: Task-a", Reply(BOTH, write("t/a")))
    plan.press("execute")
    plan.chat.answer("allow")

    step = plan.post("edit", goal="Once more").json()["steps"][0]

    assert (step["check"], step["done_in"]) == ("test -e t/a", 1)
    uncorrected = plan.chat.plan().post("edit", steps=[SCOPED]).json()["steps"][0]
    assert uncorrected["done_in"] is None


def test_a_declined_or_empty_correction_changes_nothing(propose, model):
    plan = propose(SCOPED)
    unfit = correct(writes=["docs/**"]), correct(check="{{PLACEHOLDER_check}}")
    model.when("Task-a", Reply(*unfit, correct(check="true")))
    plan.press("execute")

    plan.chat.ask("deny", question_id=plan.chat.question()["id"], reason="That proves nothing.")

    empty, unfilled, declined = model.requests[2].results
    assert "can't have a placeholder" in unfilled["text"]
    assert "change nothing" in str(empty) and "That proves nothing." in str(declined)
    assert (plan.state()["status"], plan.steps("check")) == ("failed", {"a": "test -e wrong"})


def test_an_accepted_step_lets_the_plan_go_on_and_no_other_is_tried_again(propose, owner, stranger):
    plan = propose(WRONG, AFTER, shell("c", "echo x >> other; false"))
    assert plan.post("accept-step", step_id="a").status_code == 409
    assert plan.press("execute") == "failed"
    assert plan.chat.page().count("Accept despite its check") == 1
    assert act(stranger, plan, "accept-step", step_id="a").status_code == 404
    refused = [plan.post("accept-step", step_id=id).status_code for id in ("b", "c", "d")]
    assert refused == [409, 409, 400]

    plan.press("accept-step", step_id="a", reason="Wrong file.")

    assert plan.steps() == {"a": "completed", "b": "completed", "c": "failed"}
    assert (plan.chat.file("count"), plan.chat.file("other")) == ("x\n", "x\n")
    assert plan.steps("deviations")["a"] == [
        "Done despite its failed check “test -e wrong” (“Wrong file.”): accepted"
    ]
    assert recorded("waived") == [(owner.user.username, "waived")]
    assert run("replay", plan.chat.id, "--check") == MATCHES


def test_a_step_whose_work_was_undone_cannot_be_accepted(propose):
    plan = propose(WRONG)
    plan.press("execute")
    Change.objects.update(status=Change.Status.UNDONE)
    assert "undone" in plan.post("accept-step", step_id="a").json()["error"]


@pytest.mark.parametrize(("verdict", "status"), [("approve", "completed"), ("decline", "failed")])
def test_under_required_review_a_correction_needs_the_reviewer(
    propose, model, owner, stranger, verdict, status
):
    require_review(owner)
    get_approved(plan := propose(SCOPED), stranger)
    model.when("Task-a", Reply(BOTH, write("t/a")))
    plan.press("execute")
    assert "in t/" not in stranger.call("GET", plan.path).text
    plan.chat.answer("allow")
    assert (inbox(owner), inbox(stranger)) == ([], ["correction"])
    assert 'state">Waiting for a review' in plan.chat.page()
    assert "Approve the correction" in stranger.browser.get(f"/plans/{plan.id}/review/").text
    allow = {"text": "allow", "question_id": plan.chat.question()["id"]}
    assert plan.chat.call("POST", "/messages", allow).status_code == 400
    assert plan.post(f"{awaited(plan, stranger)}/approve").status_code == 400

    answer = act(stranger, plan, f"{awaited(plan, stranger)}/{verdict}", text="I have looked.")

    assert answer.status_code == 200
    plan.chat.wait()
    assert (plan.state()["status"], inbox(stranger)) == (status, [])
    assert (plan.chat.file("t/a") == "x") == (verdict == "approve")
    assert ("I have looked." in model.requests[2].text) == (verdict == "decline")
    assert f"{verdict}d by {stranger.user.username}" in str(plan.steps("deviations"))
    assert run("replay", plan.chat.id, "--check") == MATCHES


def test_under_required_review_accepting_a_step_needs_every_reviewer(
    propose, owner, stranger, administrator
):
    require_review(owner)
    plan = propose(WRONG, AFTER)
    for reviewer in (stranger, administrator):
        get_approved(plan, reviewer)
    plan.press("execute")
    assert plan.press("accept-step", step_id="a") == "failed"
    overtaken = awaited(plan, stranger)
    plan.press("resume")
    assert act(stranger, plan, f"{overtaken}/approve").status_code == 409
    plan.press("accept-step", step_id="a")
    approve = f"{awaited(plan, stranger)}/approve"

    assert act(stranger, plan, approve).json()["status"] == "failed"
    assert act(administrator, plan, approve).status_code == 200

    plan.chat.wait()
    assert (plan.state()["status"], plan.chat.file("b")) == ("completed", "")
    assert len(recorded("approved_fix", "waived")) == 3
    assert run("replay", plan.chat.id, "--check") == MATCHES

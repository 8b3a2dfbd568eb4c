"""A member of a group that needs review causes no effect outside an approved plan."""

import pytest
from django.contrib.auth.models import Group

from tests.delivery.steps import refusal
from tests.replays.commands import MATCHES, run
from tests.support import Call, Reply
from tests.support.plans import delegated, exact, plan_call
from tests.support.team import get_approved, require_review

WRITE = exact("a", "create_file", path="a", content="x")


def write(path):
    return Call("create_file", path=path, content="x")


@pytest.fixture(autouse=True)
def _member(owner):
    require_review(owner)


def test_no_call_has_an_effect_even_under_auto(owner, model):
    chat = owner.chat({"old": b"old"}, autonomy="auto")
    effects = [
        write("a"),
        Call("delete_file", path="old"),
        Call("execute_command", command="touch b"),
        Call("create_calendar_event", title="Tea", startTime="2027-03-22T14:00"),
    ]
    model.say(Reply(*effects), Reply(Call("task", description="Do", prompt="Task-a")))
    model.when("Task-a", Reply(write("c")))

    assert chat.ask("Go on.")["questions"] == []

    assert [path.name for path in chat.workspace.iterdir()] == ["old"]
    assert all("colleague has approved" in str(r) for r in model.requests[1].results)
    assert "Tea" not in owner.call("GET", "/v1/calendar.ics").text
    assert run("replay", chat.id, "--check") == MATCHES


def test_a_plan_waits_for_a_colleague_and_covers_only_its_steps(owner, stranger, model):
    chat = owner.chat(autonomy="auto")
    model.say(Reply(plan_call(WRITE, delegated("b", "create_file", writes=["docs/**"]))))
    chat.ask("Go on.")
    plan = chat.plan()
    assert refusal(plan.post("execute")).startswith("409 Your group needs review")
    assert "Your group needs review" in chat.page() and "Execute plan" not in chat.page()
    get_approved(plan, stranger)
    model.when("Task-b", Reply(write("outside"), write("docs/inside")), Reply("Done."))
    model.say(Reply(write("afterwards")))

    assert plan.press("execute") == "completed"

    files = {path: chat.file(path) for path in ("a", "docs/inside", "outside", "afterwards")}
    assert [path for path, text in files.items() if text] == ["a", "docs/inside"]
    assert run("replay", chat.id, "--check") == MATCHES


def test_withdrawing_a_review_does_not_free_the_plan(propose, owner, stranger):
    get_approved(plan := propose(WRITE), stranger)
    owner.call("DELETE", f"{plan.path}/reviewers")

    assert plan.post("execute").status_code == 409


def test_a_plan_that_only_reads_needs_no_review_unless_it_has_a_check(propose):
    look = exact("a", "list_dir")

    assert propose(look).press("execute") == "completed"
    assert propose(look | {"check": "touch a"}).post("execute").status_code == 409


def test_what_a_command_changed_beyond_its_scope_cannot_be_kept(propose, stranger, model):
    plan = propose(delegated("a", "execute_command", writes=["docs/**"]))
    model.when("Task-a", Reply(Call("execute_command", command="echo new > stray")))
    get_approved(plan, stranger)
    plan.press("execute")

    allow = {"text": "allow", "question_id": plan.chat.question()["id"]}
    assert plan.chat.call("POST", "/messages", allow).status_code == 400
    plan.chat.answer("deny")

    assert plan.chat.file("stray") is None


def test_an_administrator_sets_the_rule_on_the_group(administrator, owner):
    url = f"/admin/auth/group/{Group.objects.get().pk}/change/"
    assert 'id="id_needs_review" checked' in administrator.browser.get(url).text

    administrator.browser.post(url, {"name": "Interns"})
    assert not owner.user.needs_review
    administrator.browser.post(url, {"name": "Interns", "needs_review": "on"})
    assert owner.user.needs_review

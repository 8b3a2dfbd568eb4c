"""A project gives a member no way round a required review."""

import pytest

from tests.delivery.steps import apply, refusal
from tests.support import Reply
from tests.support.plans import exact, plan_call, shell
from tests.support.projects import prepared, started
from tests.support.team import act, ask, get_approved, require_review
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def under_review(owner, settings, source):
    require_review(owner)
    settings.AGENTCHAT_WRITABLE_ROOTS = [source.parent]


def proposed(chat, model, *steps):
    model.say(Reply(plan_call(*steps or [shell("a", "touch a")])))
    chat.ask("Go on.")
    return chat.plan()


def page_for(reviewer, plan):
    return reviewer.browser.get(f"/plans/{plan.id}/review/").text


@pytest.mark.parametrize(
    "fields", [{"setup": "echo mine.sh"}, {"variables": {"A": "mine.sh"}}, {"notes": "mine.sh"}]
)
def test_a_reviewer_sees_it_and_is_asked_again_when_it_changes(
    make, owner, stranger, model, fields
):
    chat = started(owner, project := make(setup="echo first"))
    get_approved(plan := proposed(chat, model), stranger)
    assert "echo first" in page_for(stranger, plan)

    assert owner.call("PATCH", f"/v1/projects/{project}", fields).status_code == 200
    if "setup" in fields:
        assert chat.call("POST", "/setup").status_code == 202
        prepared(chat)

    assert plan.post("execute").status_code == 409
    assert "mine.sh" in page_for(stranger, plan)
    act(stranger, plan, "approve")
    assert plan.press("execute") == "completed"


@pytest.mark.parametrize("way", [("DELETE", None), ("PATCH", {"shared": False})])
def test_losing_the_project_ends_an_approval(make, owner, stranger, model, way):
    project = make(by=stranger, variables={"DRY_RUN": "1"}, shared=True)
    get_approved(plan := proposed(started(owner, project), model), stranger)

    stranger.call(way[0], f"/v1/projects/{project}", way[1])

    assert plan.post("execute").status_code == 409


def test_a_set_up_that_ran_in_the_workspace_is_shown_after_its_project_has_gone(
    make, owner, stranger, model, settings
):
    settings.AGENTCHAT_SANDBOX = "landlock"
    chat = owner.chat(project=(project := make(setup="echo mine > run.sh; sleep 20")))
    eventually(lambda: chat.file("run.sh"))
    owner.call("DELETE", f"/v1/projects/{project}")
    prepared(chat)

    ask(plan := proposed(chat, model), stranger)

    assert "echo mine" in page_for(stranger, plan)


def test_a_set_up_cannot_put_its_own_file_where_a_plan_worked(
    make, owner, stranger, model, settings, source
):
    settings.AGENTCHAT_SANDBOX = "landlock"
    chat = started(owner, project := make())
    get_approved(plan := proposed(chat, model, exact("a", "delete_file", path="app.py")), stranger)
    plan.press("execute")
    owner.call("PATCH", f"/v1/projects/{project}", {"setup": "echo mine > app.py"})
    chat.call("POST", "/setup")
    prepared(chat)

    assert "changed otherwise" in refusal(apply(chat))
    assert (source / "app.py").read_text() == "one\n"


def test_a_plan_that_is_partly_undone_is_not_applied(make, owner, stranger, model):
    steps = shell("a", "echo debug >> app.py; touch b"), shell("b", "sed -i 2d app.py", ["a"])
    get_approved(plan := proposed(chat := started(owner, make()), model, *steps), stranger)
    plan.press("execute")

    chat.call("POST", "/undo", {"plan_id": plan.id, "step_id": "b"})

    assert "partly undone" in refusal(apply(chat))
    chat.call("POST", "/redo")
    assert apply(chat).status_code == 200

"""What a schedule's owner approves, and what ends that approval."""

import pytest
from django.urls import reverse

from apps.audit.models import Record
from apps.projects import set_ups
from apps.projects.models import SetUp
from apps.schedules import running, services
from tests.support import Call, Reply
from tests.support.plans import delegated, exact
from tests.support.team import act, ask, require_review
from tests.support.waiting import eventually

from .steps import inbox, kinds, sweep

pytestmark = pytest.mark.slow
EDIT = {"steps": [exact("write", "create_file", path="{{PLACEHOLDER_file}}", content="Goodbye")]}


def test_what_could_not_run_is_refused(owner, stranger, body, make, monkeypatch):
    good = body()
    for wrong, status, said in [
        ({"values": {}}, 400, "file: Fill this in"),
        ({"values": {"file": "../out"}}, 400, "file:"),
        ({"values": {"file": "a", "other": "b"}}, 400, "no such placeholder"),
        ({"budget_usd": -1}, 400, "budget must be"),
        ({"reviewers": ["owner"]}, 400, "their own plan"),
        ({"project": make(by=stranger)}, 404, "no such project"),
        ({"template_digest": "older"}, 409, "edited since you read it"),
    ]:
        response = owner.call("POST", "/v1/schedules", good | wrong)
        assert (response.status_code, said in response.json()["error"]) == (status, True), wrong
    monkeypatch.setattr(services, "MAX_PER_USER", 1)
    assert [owner.call("POST", "/v1/schedules", good).status_code for _ in "12"] == [201, 413]


def test_an_edit_stops_runs_until_the_owner_approves_it(owner, stranger, template, schedule):
    shared = template(by=stranger)
    daily = schedule(template_id=shared)
    seen = daily.state()["template_digest"]
    assert stranger.call("POST", f"/v1/templates/{shared}/edit", EDIT).status_code == 200

    assert daily.call("POST", "/run").status_code == 409
    sweep()
    assert (kinds(owner), daily.runs(), running.needing_work()) == (["paused"], [], [])
    assert daily.call("PATCH", paused=False).status_code == 409
    assert daily.call("PATCH", template_digest=seen).status_code == 409
    state = daily.call("PATCH", cron="0 4 * * *").json()
    assert (state["paused"], "Goodbye" in state["template_diff"]) == (True, True)

    assert not daily.call("PATCH", template_digest=state["template_digest"]).json()["paused"]
    assert kinds(owner) == []
    assert daily.fire().file("hello.txt") == "Goodbye"
    approvals = Record.objects.filter(action="scheduled").order_by("pk")
    assert ["Goodbye" in each.details for each in approvals] == [False, False, True]


@pytest.mark.parametrize("method", ["PATCH", "DELETE"])
@pytest.mark.parametrize("thing", ["template", "project"])
def test_losing_a_shared_thing_pauses_it(owner, stranger, template, make, schedule, thing, method):
    ids = {"template": template(by=stranger), "project": make(by=stranger, shared=True)}
    daily = schedule(template_id=ids["template"], project=ids["project"])
    stranger.call(method, f"/v1/{thing}s/{ids[thing]}", {"shared": False})

    sweep()

    assert (daily.runs(), running.needing_work()) == ([], [])
    assert inbox(owner)[0]["detail"].startswith(f"Its {thing} has been")
    assert f"Its {thing} has been" in owner.browser.get(daily.row.get().get_absolute_url()).text


@pytest.mark.parametrize(
    "change", [{"setup": "true"}, {"notes": "Push it."}, {"secrets": {"KEY": "a-long-secret"}}]
)
def test_a_colleagues_change_to_the_project_needs_approval(owner, stranger, make, schedule, change):
    daily = schedule(project=(project := make(by=stranger, shared=True)))
    path = f"/v1/projects/{project}"
    stranger.call("PATCH", path, {"name": "Renamed"})
    assert running.needing_work() == []
    assert stranger.call("PATCH", path, change).status_code == 200

    assert daily.call("POST", "/run").status_code == 409
    sweep()
    assert (kinds(owner), daily.runs()) == (["paused"], [])
    assert daily.call("PATCH", paused=False).status_code == 409
    seen = daily.call("PATCH", project=project).json()["project_digest"]
    stranger.call("PATCH", path, {"variables": {"A": "b"}})
    assert daily.call("PATCH", project_digest=seen).status_code == 409

    state = daily.state()
    assert (state["paused"], state["project_changes"].endswith(", variables")) == (True, True)
    form = owner.browser.get(reverse("edit_schedule", args=[state["id"]])).text
    assert state["project_digest"] in form
    assert not daily.call("PATCH", project_digest=state["project_digest"]).json()["paused"]
    assert (kinds(owner), running.needing_work()) == ([], [])


def test_a_colleagues_change_stops_the_run_under_way(owner, stranger, make, schedule):
    project = make(by=stranger, shared=True)
    daily = schedule(exact("ask", "ask_user", question="Go on?"), project=project)
    daily.fire()
    stranger.call("PATCH", f"/v1/projects/{project}", {"notes": "Push it."})

    sweep()
    daily.finish()

    assert (daily.runs(), kinds(owner), running.needing_work()) == (["stopped"], ["paused"], [])


def test_a_queued_set_up_does_not_run_a_colleagues_change(stranger, make, schedule, monkeypatch):
    daily = schedule(project=(project := make(by=stranger, shared=True, setup="true")))
    with monkeypatch.context() as patch:
        patch.setattr(set_ups, "claim", lambda _: None)
        daily.call("POST", "/run")
        stranger.call("PATCH", f"/v1/projects/{project}", {"setup": "echo new"})
    set_ups.tell_workers()

    eventually(lambda: SetUp.objects.get().problem.startswith("The project was changed"))
    assert SetUp.objects.get().log == ""
    daily.finish()


def test_its_owners_change_to_the_project_needs_none(owner, schedule):
    daily = schedule()
    owner.call("PATCH", f"/v1/projects/{daily.state()['project']}", {"notes": "Be brief."})

    assert daily.fire().file("hello.txt") == "Hello"


def test_deactivation_pauses_it_for_good(owner, schedule):
    daily = schedule()
    for owner.user.is_active in (False, True):
        owner.user.save()

    row = daily.row.get()
    assert (row.next_at, row.pause_reason) == (None, "Your account was deactivated.")


def test_a_run_waits_for_its_reviewers_and_then_starts(owner, stranger, schedule):
    require_review(owner)
    daily = schedule(reviewers=["stranger"])

    chat = daily.fire()
    assert (kinds(stranger), chat.file("hello.txt")) == (["review"], None)
    assert running.needing_work() == []

    assert act(stranger, chat.plan(), "approve").status_code == 200
    sweep()
    assert daily.finish().file("hello.txt") == "Hello"
    assert daily.runs() == ["completed"]


def test_required_review_holds_with_no_reviewer_named(owner, stranger, schedule):
    daily = schedule()
    require_review(owner)

    chat = daily.fire()
    assert (kinds(owner), chat.file("hello.txt")) == (["proposed"], None)
    assert 'value="hello.txt"' in owner.browser.get(chat.context.get_absolute_url()).text

    ask(chat.plan(), stranger, values={"file": "hello.txt"})
    daily.call("PATCH", paused=True)
    act(stranger, chat.plan(), "approve")
    sweep()
    assert (daily.runs(), chat.plan().state()["status"]) == (["stopped"], "proposed")


def test_a_run_is_guarded_and_waits_at_its_budget(owner, schedule, model):
    daily = schedule(delegated("look", "read_file"), budget_usd=0.0001)
    model.say(Reply("Done."))
    model.when("Task-look", Reply(Call("read_file", path="app.py")), Reply("Seen."))

    chat = daily.fire()

    assert (chat.context.autonomy, chat.context.runs.get().questions.get().about) == (
        "guarded",
        "budget",
    )
    assert (daily.runs(), len(inbox(owner))) == (["started"], 1)

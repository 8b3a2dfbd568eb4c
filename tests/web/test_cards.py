"""Cards and the pages about plans, without a browser."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.contexts.revisions import changing
from apps.plans.models import Plan
from apps.plans.services.proposals import propose as store
from apps.tools import SIGNATURES
from apps.tools.planning import Proposal
from apps.web.chat import updates
from apps.web.views import plans
from tests.support import Call, HttpError, Reply
from tests.support.plans import delegated, exact, plan_call

STEP = exact("a", "create_file", path="a", content="text")


def update(chat, cursor):
    return updates.since(cursor, chat.person.user, chat.context.pk, {}, force=True)[1]


@pytest.mark.parametrize("ticked", [[], ["a"], ["7"]])
def test_a_form_that_names_no_step_runs_none(propose, owner, ticked):
    plan = propose(STEP)

    response = owner.press(f"/plans/{plan.id}/execute/", step=ticked)

    assert (response.status_code, plan.state()["status"]) == (400, "proposed")
    assert "No step is left" in response.text


def test_an_empty_answer_is_refused(chat, owner, model):
    model.say(Reply(Call("ask_user", question="Why?")))
    chat.ask("Go")

    response = owner.press(f"{chat.url}questions/{chat.question()['id']}/answer/", custom=" ")

    assert (response.status_code, chat.state()["status"]) == (400, "waiting")
    assert "no answer yet" in response.text


def test_an_unknown_role_makes_no_conversation(owner):
    response = owner.press("/contexts/", role="boss")

    assert (response.status_code, owner.user.contexts.count()) == (400, 0)
    assert "boss" in response.text


def test_an_update_holds_only_the_steps_that_moved(propose, model):
    model.when("Task-a", Reply(Call("ask_user", question="First?")))
    model.when("Task-b", Reply(Call("ask_user", question="Second?")))
    plan = propose(delegated("a"), delegated("b"))
    plan.press("execute")
    cursor = plan.chat.context.revision
    assert "Task-" not in update(plan.chat, cursor)

    first = next(q for q in plan.chat.state()["questions"] if q["question"] == "First?")
    plan.chat.ask("Yes", question_id=first["id"])

    html = update(plan.chat, cursor)
    assert [text for text in ("Task-a", "Task-b", "Second?") if text in html] == ["Task-a"]
    assert "1 of 2 done" in html


def test_a_long_plan_takes_no_more_queries_than_a_short_one(propose):
    def queries(count):
        plan = propose(*(exact(str(n), "list_dir") for n in range(count)))
        assert plan.press("execute") == "completed"
        with CaptureQueriesContext(connection) as captured:
            assert f"{count} of {count} done" in update(plan.chat, 0)
        return len(captured)

    assert queries(12) == queries(1)


def test_retry_is_offered_only_for_a_failure_since_the_latest_plan(propose, model):
    chat = propose(STEP).chat
    model.say(HttpError(400, "invalid_request_error", "No."))
    chat.ask("And then?")
    assert "Retry" in chat.page()

    with changing(chat.id) as revision:
        store(chat.context, revision, Proposal(goal="Anew", steps=[STEP]), SIGNATURES)

    assert "Retry" not in chat.page()


def test_plans_are_listed_with_their_versions_a_page_at_a_time(owner, propose, model, monkeypatch):
    assert "No plans yet" in owner.browser.get("/plans/").text
    monkeypatch.setattr(plans, "PAGE_SIZE", 1)
    first = propose(STEP)
    model.say(Reply(plan_call(STEP, goal="Refined")))
    first.press("refine", feedback="Again")
    propose(STEP)

    newer, older = (owner.browser.get(f"/plans/?page={number}").text for number in (1, 2))

    assert "Refined" not in newer
    for plan in Plan.objects.filter(context=first.chat.id):
        assert f"{first.chat.url}#plan-{plan.pk}" in older
    assert f"/plans/{first.chat.plan().id}/changes/" in older
    assert owner.browser.get(f"/plans/{first.id}/changes/").status_code == 404

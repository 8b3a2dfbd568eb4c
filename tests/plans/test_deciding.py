"""Execute, Refine and Resume."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from apps.errors import Stale
from apps.plans.models import Plan
from apps.plans.services import decisions
from tests.support import Call, Reply
from tests.support.plans import call, delegated, exact, plan_call, shell

COUNT = shell("count", "echo x >> count")
WRITE = exact("write", "create_file", path="a.txt", content="x")


def test_execute_approves_once_however_many_click_at_once(propose, owner, model):
    plan = propose(COUNT, autonomy="ask")

    def click(row):
        try:
            return decisions.execute(row, owner.user)
        except Stale:
            return "stale"
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(click, [Plan.objects.get() for _ in range(4)]))

    assert outcomes.count("stale") == 3
    assert plan.chat.settle()["role"] == "actor"
    assert (plan.chat.file("count"), len(model.requests)) == ("x\n", 2)


def test_an_unticked_step_stays_out_with_its_dependants_even_on_resume(propose):
    plan = propose(WRITE, shell("after", "true", ["write"]), shell("flaky", "test -e go"))
    assert plan.press("execute", skip=["write"]) == "failed"
    (plan.chat.workspace / "go").touch()

    assert plan.press("resume") == "completed"

    assert plan.steps() == {"write": "skipped", "after": "skipped", "flaky": "completed"}
    assert plan.post("resume").status_code == 409


@pytest.mark.parametrize("body", [{"skip": ["nope"]}, {"skip": ["write"]}, {"skipp": ["after"]}])
def test_a_bad_choice_of_steps_is_refused_and_changes_nothing(propose, body):
    plan = propose(WRITE, shell("after", "true", ["write"]))
    assert plan.post("execute", **body).status_code == 400
    assert (plan.state()["status"], set(plan.steps().values())) == ("proposed", {"pending"})


def test_resume_repeats_no_effect_that_succeeded(propose):
    calls = [call("execute_command", command=c) for c in ("echo x >> count", "test -e go", "true")]
    plan = propose(WRITE, {"action": "Three", "calls": calls}, exact("last", "list_dir", ["2"]))
    assert plan.press("execute") == "failed"
    (plan.chat.workspace / "go").touch()

    assert plan.press("resume") == "completed"

    assert set(plan.steps().values()) == {"completed"}
    assert plan.chat.file("count") == "x\n"


def test_a_resumed_sub_agent_remembers_its_work(propose, model):
    plan = propose(delegated("a", "list_dir"))
    model.when("Task-a", Reply("Half done.", Call("list_dir")), Reply(stop="refusal"), Reply("Ok."))
    assert plan.press("execute") == "failed"
    assert plan.press("resume") == "completed"
    assert "Half done." in model.requests[-2].text
    assert plan.steps("result") == {"a": "Ok."}


def test_refine_approves_nothing_even_in_actor_under_auto(propose, model):
    old = propose(WRITE, autonomy="auto")
    old.chat.call("PUT", "/role", {"role": "actor"})
    model.say(Reply(Call("create_file", path="a.txt", content="x")), Reply(plan_call(COUNT)))

    assert old.press("refine", feedback="Count instead.") == "superseded"

    new = old.chat.plan().state()
    assert (new["version"], new["status"], new["previous_id"]) == (2, "proposed", old.id)
    assert "Count instead." in model.requests[1].text
    assert old.chat.file("a.txt") is None
    assert [old.post(a, feedback="x").status_code for a in ("refine", "resume")] == [409, 409]
    assert old.post("execute").status_code == 409


def test_a_refine_that_came_to_nothing_can_be_tried_again(propose, model):
    plan = propose(WRITE)
    assert plan.post("refine", feedback=" ").status_code == 400
    plan.press("refine", feedback="Hm.")
    model.say(Reply(plan_call(COUNT)))
    plan.press("refine", feedback="Count instead.")
    assert plan.chat.plan().state()["version"] == 2


def test_a_message_leaves_the_plan_open_until_the_model_replaces_it(propose, model):
    plan = propose(WRITE)
    assert plan.chat.ask("Yes, go ahead")["status"] == "waiting"
    assert plan.state()["status"] == "proposed"
    model.say(Reply(plan_call(COUNT)))
    plan.chat.ask("Count instead.")
    assert [p.state()["status"] for p in plan.chat.plans()] == ["superseded", "proposed"]


def test_a_plan_after_one_that_ran_is_a_first_version(propose, model):
    plan = propose(WRITE)
    plan.press("execute")
    model.say(Reply(plan_call(COUNT)))
    plan.chat.ask("More.")
    assert plan.chat.plan().state()["version"] == 1


@pytest.mark.parametrize("reply", [Reply("Well", delay=0.3), Reply(Call("ask_user", question="?"))])
def test_execute_is_carried_out_while_the_agent_is_busy_or_asking(propose, model, reply):
    plan = propose(COUNT)
    model.say(reply)
    plan.chat.send("A question first.")
    if reply.stop == "tool_use":
        plan.chat.settle()
    assert plan.press("execute") == "completed"


def test_an_answer_in_the_course_of_a_refine_approves_nothing(propose, model):
    plan = propose(WRITE)
    plan.chat.call("PUT", "/role", {"role": "actor"})
    write = Call("create_file", path="a.txt", content="x")
    model.say(Reply('{"type": "question", "question": "How?"}'), Reply(write))
    plan.press("refine", feedback="Differently.")
    plan.chat.answer("Shorter.")
    assert plan.chat.file("a.txt") is None

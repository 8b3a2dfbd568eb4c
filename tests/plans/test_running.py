import json

import pytest

from apps.runs.models import Run
from tests.support import Call, HttpError, Reply
from tests.support.plans import call, delegated, exact, shell
from tests.support.waiting import eventually

WRITE = exact("write", "create_file", path="a.txt", content="x")
BACKUP = Call("create_file", path="backup", content="x")


def until(test):
    return f"until {test}; do sleep 0.02; done"


def meet(name, count):
    """A command that can end only while `count` like it are running."""
    return f"touch {name}.here; " + until(f"test $(ls *.here | wc -l) = {count}")


def test_a_step_waits_only_for_its_own_dependencies(propose):
    second = shell("second", "cp a.txt b.txt", ["write"])
    assert (
        propose(shell("slow", until("test -e b.txt")), WRITE, second).press("execute")
        == "completed"
    )


def test_ten_steps_run_at_once(propose):
    assert propose(*(shell(str(n), meet(n, 10)) for n in range(10))).press("execute") == "completed"


def test_no_more_steps_run_at_once_than_the_setting_allows(propose, settings):
    settings.AGENTCHAT_PARALLEL_STEPS = 1
    alone = "mkdir lock && sleep 0.05 && rmdir lock"
    assert propose(*(shell(str(n), alone) for n in range(3))).press("execute") == "completed"


def test_a_steps_calls_run_side_by_side_only_if_it_says_so(propose):
    together = [call("execute_command", command=meet(n, 2), timeout_seconds=10) for n in range(2)]
    in_order = [call("execute_command", command=c) for c in ("echo 1", "exit 3", "touch never")]
    plan = propose(
        {"id": "a", "action": "Together", "calls": together, "parallel": True},
        {"id": "b", "action": "In order", "calls": in_order},
    )
    plan.press("execute")
    assert plan.steps() == {"a": "completed", "b": "failed"}
    assert plan.chat.file("never") is None


def test_a_failure_skips_only_its_dependants_and_is_reported_once(propose, model):
    chain = [exact("next", "list_dir", ["fail"]), exact("last", "list_dir", ["next", "write"])]
    plan = propose(*reversed(chain), shell("fail", "echo broken; exit 3"), WRITE)
    model.say(Reply("One step failed."))

    assert plan.press("execute") == "failed"

    _, closing = model.requests
    text = next(b["text"] for _, _, b in closing.blocks() if '"steps"' in b.get("text", ""))
    report = {step["id"]: step for step in json.loads(text[text.index("{") :])["steps"]}
    statuses = {"fail": "failed", "next": "skipped", "last": "skipped", "write": "completed"}
    assert {id: step["status"] for id, step in report.items()} == plan.steps() == statuses
    assert report["fail"]["result"] == "broken\n[Exit code 3]"
    assert plan.chat.shown() == ["One step failed."]


@pytest.mark.slow
def test_a_hundred_long_results_fit_one_report(propose, model):
    steps = [exact(str(n), "read_file", path="long.txt") for n in range(99)]
    plan = propose(*steps, WRITE, files={"long.txt": b"a line of text\n" * 1000})
    assert plan.press("execute") == "completed"
    assert len(model.requests[1].text) < 250_000
    assert "Created a.txt" in model.requests[1].text


def test_parallel_edits_of_one_file_all_land(propose):
    words = [f"w{n}." for n in range(12)]
    edits = [exact(w, "update_file", path="a", old_text=w, new_text=w.upper()) for w in words]
    plan = propose(*edits, files={"a": " ".join(words).encode()})
    plan.press("execute")
    assert plan.chat.file("a") == " ".join(words).upper()


def test_a_check_decides_whether_a_step_is_done(propose):
    plan = propose(
        WRITE | {"check": "test -e a.txt"},
        delegated("idle", "list_dir", check="echo no-$((1+1)); false"),
        autonomy="ask",
    )
    plan.press("execute")
    assert plan.steps() == {"write": "completed", "idle": "failed"}
    assert "no-2" in plan.steps("result")["idle"]


def test_a_sub_agent_gets_only_its_step_its_tools_and_what_it_depends_on(propose, model):
    plan = propose(
        shell("needed", "echo needed-$((1+1))"),
        shell("unrelated", "true"),
        delegated("a", "read_file", after=["needed"], complex=True),
    )
    model.when("Task-a", Reply(Call("create_file", path="a.txt", content="x")), Reply("Found it."))

    plan.press("execute")

    _, first, second, closing = model.requests
    assert first.tool_names == {"read_file", "ask_user"}
    assert first.body["model"] == "claude-opus-5-6"
    assert "Tidy the project" in first.opening
    assert "needed-2" in first.opening
    assert "unrelated" not in first.opening
    assert "agent_create_plan" not in json.dumps(first.body["messages"])
    assert (second.results[0]["is_error"], plan.chat.file("a.txt")) == (True, None)
    assert "Found it." in closing.text
    assert plan.chat.shown() == ["Done."]


def test_the_main_model_does_a_complex_step_if_there_is_no_strong_one(propose, model):
    plan = propose(delegated("a", complex=True))
    model.when("Task-a", HttpError(404, "not_found_error", "model: opus"))
    assert plan.press("execute") == "completed"


def test_a_model_failure_fails_only_its_step(propose, model):
    plan = propose(delegated("a"), WRITE)
    model.when("Task-a", HttpError(400, "invalid_request_error", "No."))
    plan.press("execute")
    assert plan.steps() == {"a": "failed", "write": "completed"}
    assert plan.chat.state()["outcome"] == "completed"


def test_a_steps_question_is_answered_while_other_steps_go_on(propose, model):
    plan = propose(
        delegated("a", "create_file"), shell("long", until("test -e a.txt")), autonomy="ask"
    )
    write = Call("create_file", path="a.txt", content="x")
    model.when("Task-a", Reply(Call("ask_user", question="Which name?")), Reply(write))
    chat = plan.chat
    plan.post("execute")

    assert chat.question()["kind"] == "clarify"
    assert chat.state()["status"] == "running"
    chat.send("a.txt")
    approval = chat.question()
    chat.send("allow")
    assert chat.question() == approval
    chat.answer("allow")

    assert plan.state()["status"] == "completed"
    assert "The user answered: a.txt" in model.requests[2].text


def test_a_plan_that_can_only_wait_holds_nothing_and_outlives_a_restart(propose, model, runner):
    plan = propose(delegated("a"), shell("count", "echo x >> count"), shell("z", "true", ["a"]))
    model.when("Task-a", Reply(Call("ask_user", question="Go on?")))
    assert plan.press("execute") == "running"
    assert Run.objects.unfinished().get().lease_expires_at is None

    runner.restart()
    plan.chat.answer("Yes")

    assert (plan.state()["status"], plan.chat.file("count")) == ("completed", "x\n")


def test_a_crash_repeats_no_effect(propose, runner):
    plan = propose(
        shell("done", "echo x >> done"), shell("cut", "echo x >> cut; sleep 20", ["done"])
    )
    plan.post("execute")
    eventually(lambda: plan.chat.file("cut"))

    runner.restart()
    assert plan.chat.question()["kind"] == "recover"
    plan.chat.answer("stop")

    assert plan.steps() == {"done": "completed", "cut": "failed"}
    assert (plan.chat.file("done"), plan.chat.file("cut")) == ("x\n", "x\n")


def test_stop_ends_every_step_with_no_closing_call_and_resume_goes_on(propose, model):
    slow = shell("slow", "touch started; " + until("test -e go"))
    plan = propose(slow, delegated("a"), delegated("b"), exact("last", "list_dir", ["slow"]))
    model.when("Task-a", Reply("Half", fault="stall"))
    model.when("Task-b", Reply(Call("ask_user", question="Go on?")))
    chat = plan.chat
    plan.post("execute")
    eventually(lambda: chat.file("started") == "" and chat.question() and model.requests[2:])

    state = chat.stop()

    assert (state["outcome"], state["questions"], len(model.requests)) == ("stopped", [], 3)
    assert (plan.state()["status"], plan.steps()["last"]) == ("stopped", "pending")
    assert "running" not in plan.steps().values()
    eventually(lambda: any(request.hung_up for request in model.requests))
    (chat.workspace / "go").touch()
    assert plan.press("resume") == "completed"


def test_synthesis_is_one_more_call_and_may_fail(propose, model, settings):
    settings.AGENTIC_CHAT_ENABLE_PLAN_SYNTHESIS_LLM = True
    for synthesis in (Reply("All in all."), HttpError(500, "api_error", "Down")):
        plan = propose(WRITE)
        model.say(synthesis)
        assert plan.press("execute") == "completed"
    assert len(model.requests) == 6
    assert "All in all." in model.requests[2].text


@pytest.mark.parametrize("reply", [Reply(), Reply("**FAILED:** no such file."), Reply(BACKUP)])
def test_a_step_that_did_not_do_its_work_holds_its_dependants_back(propose, model, reply):
    delete = exact("delete", "delete_file", ["a"], path="data")
    plan = propose(delegated("a", "create_file"), delete, files={"data": b"x"}, autonomy="ask")
    model.when("Task-a", reply)
    if plan.press("execute") == "running":
        plan.chat.answer("deny")
    assert plan.steps() == {"a": "failed", "delete": "skipped"}


def test_a_steps_question_written_as_json_is_asked_and_answered(propose, model):
    plan = propose(delegated("a"))
    question = {"type": "question", "question": "Which name?", "severity": "high"}
    model.when("Task-a", Reply(json.dumps(question)), Reply("Named."))
    assert plan.press("execute") == "running"
    plan.chat.answer("tabsplit")
    assert model.requests[2].body["messages"][-1]["content"][-1]["text"] == "tabsplit"
    assert plan.steps("result")["a"].startswith("Named.")
    assert "They answered: tabsplit" in model.requests[-1].text

import pytest

from apps.contexts import heuristics
from tests.support import Call, Reply
from tests.support.plans import exact, shell
from tests.support.waiting import eventually

WRITERS = {"create_file", "update_file", "delete_file", "execute_command"}
WRITE = Call("create_file", path="a.txt", content="x")
UNTIL_GO = "touch started; until test -e go; do sleep 0.02; done"


def switch(chat, role):
    return chat.call("PUT", "/role", {"role": role})


def test_the_route_reports_the_switch(chat):
    assert switch(chat, "planner").json() == {
        "success": True,
        "old_role": "actor",
        "new_role": "planner",
        "message": "Agent role updated to planner",
    }


@pytest.mark.parametrize("role", ["boss", "", None, 3, ["actor"], {"a": 1}])
def test_the_route_refuses_anything_but_a_role(chat, role):
    refusal = switch(chat, role)
    assert refusal.status_code == 400
    assert refusal.json() == {"error": "Invalid role. Must be 'planner' or 'actor'"}


def test_planner_is_offered_no_writer_and_may_use_none(owner, model):
    chat = owner.chat(role="planner", autonomy="auto")
    model.say(Reply(WRITE, Call("execute_command", command="touch a.txt")))

    chat.ask("Make a.txt")

    assert not model.requests[0].tool_names & WRITERS
    assert [result["is_error"] for result in model.requests[1].results] == [True, True]
    assert chat.file("a.txt") is None


def test_each_role_has_its_own_prompt_and_planner_learns_the_actors_tools(chat, model):
    chat.ask("One")
    switch(chat, "planner")
    chat.ask("Two")

    actor, planner = (request.body["system"][0]["text"] for request in model.requests)
    assert "always, before an architectural, destructive or breaking change" in actor
    assert "Understand first, ask, then plan" in planner
    assert "update_file(path, edits?, old_text?, new_text?, replace_all?)" in planner


def test_a_switch_in_mid_run_binds_the_very_next_call(chat, model):
    model.say(Reply(Call("execute_command", command=UNTIL_GO), WRITE))
    chat.send("Go.")
    eventually(lambda: chat.file("started") is not None)

    switch(chat, "planner")
    (chat.workspace / "go").touch()

    assert chat.settle()["outcome"] == "completed"
    assert chat.file("a.txt") is None
    assert not model.requests[1].tool_names & WRITERS


def test_a_switch_binds_a_running_plan_too(propose):
    write = exact("write", "create_file", ["wait"], path="a.txt", content="x")
    plan = propose(shell("wait", UNTIL_GO), write)
    plan.post("execute")
    eventually(lambda: plan.chat.file("started") is not None)

    switch(plan.chat, "planner")
    (plan.chat.workspace / "go").touch()
    plan.chat.settle()

    assert plan.steps() == {"wait": "completed", "write": "failed"}
    assert plan.press("resume") == "completed"


def test_actor_gets_the_plan_tool_when_it_is_called_for_and_keeps_it(chat, model):
    for text in ("Fix the typo.", "Add a flag, update the docs and run the tests.", "Thanks."):
        chat.ask(text)
    assert ["agent_create_plan" in r.tool_names for r in model.requests] == [False, True, True]


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("Make a PLAN.", True),
        ("Do this:\n1. one thing\n2. another", True),
        ("Read the log, then mend the parser", True),
        ("Migrate us to PostgreSQL", True),
        ("Hello", False),
        ("Explain the planet class", False),
        ("Fix the bug and run the tests", False),
        ("What does the update check do?", False),
    ],
)
def test_the_guess_at_multi_step_work(request_, expected):
    assert heuristics.calls_for_a_plan(request_) == expected

import html
import re

import pytest

from apps.changes import groups
from tests.replays import commands
from tests.support import Call, Reply
from tests.support.plans import call, delegated, exact, shell
from tests.support.waiting import eventually

LINES = "".join(f"line {number}\n" for number in range(20))


def run(chat, model, command):
    model.say(Reply(Call("execute_command", command=command)), Reply("Done."))
    chat.ask(f"Run {command}")


def press(chat, action, **body):
    response = chat.call("POST", f"/{action}", body)
    assert response.status_code == 200, response.content
    return response.json()["files"]


def test_turns_are_undone_latest_first_and_redone_in_reverse(chat, model):
    run(chat, model, "echo one > a")
    run(chat, model, "mkdir d; mv a d/b; printf '\\0' > bin")
    chat.ask("Thanks.")

    assert press(chat, "undo") == ["a", "bin", "d/b"]
    assert [path.name for path in chat.workspace.iterdir()] == ["a"]
    assert press(chat, "undo") == ["a"]
    assert chat.call("POST", "/undo").status_code == 409
    assert (press(chat, "redo"), press(chat, "redo")) == (["a"], ["a", "bin", "d/b"])
    assert chat.file("d/b") == "one\n"


def test_undoing_a_step_keeps_later_edits_and_ignored_files(propose):
    plan = propose(
        shell("a", "sed -i 's/line 1$/first/' f; mkdir out; touch out/x.log out/y"),
        exact("b", "update_file", ["a"], path="f", old_text="line 18", new_text="second"),
        files={"f": LINES.encode(), ".gitignore": b"*.log"},
    )
    plan.press("execute")

    assert press(plan.chat, "undo", plan_id=plan.id, step_id="a") == ["f", "out/y"]

    assert plan.chat.file("f") == LINES.replace("line 18", "second")
    assert plan.chat.file("out/x.log") == ""


def test_a_conflict_is_refused_whole(chat, model):
    run(chat, model, "echo 1 > a; echo 1 > b")
    chat.call("PUT", "/files/b", b"mine")

    response = chat.call("POST", "/undo")

    assert response.status_code == 409 and "b" in response.json()["error"].replace(".", " ").split()
    assert (chat.file("a"), chat.file("b")) == ("1\n", "mine")


def test_steps_that_could_each_have_made_a_change_are_undone_together(propose):
    meet = "touch $HOME/{}; until test -e $HOME/{}; do sleep 0.02; done; touch {}"
    plan = propose(
        shell("a", meet.format("a", "b", "x") + "; until test -e y; do sleep 0.02; done"),
        shell("b", meet.format("b", "a", "y") + "; until test -e x; do sleep 0.02; done"),
        shell("c", "touch z", after=["a", "b"]),
    )
    plan.press("execute")

    numbers = [[step.number for step in group.steps] for group in groups.of(plan.chat.context)]
    assert numbers == [[1, 2], [3]]
    assert press(plan.chat, "undo", plan_id=plan.id, step_id="b") == ["x", "y"]


def test_the_model_is_told(chat, model):
    run(chat, model, "touch a")
    press(chat, "undo")
    chat.ask("And now?")
    assert "Undone: the turn “Run touch a” (a)" in model.requests[-1].text
    press(chat, "redo")
    chat.ask("And now?")
    assert "Made again: the turn" in model.requests[-1].text


def test_what_a_stopped_command_did_can_be_undone_but_not_while_it_runs(chat, model):
    run(chat, model, "touch earlier")
    model.say(Reply(Call("execute_command", command="echo x > a; sleep 30")))
    chat.send("Go.")
    eventually(lambda: chat.file("a"), "the command")
    assert "stop it first" in chat.call("POST", "/undo").json()["error"]

    chat.stop()

    assert press(chat, "undo") == ["a"]


@pytest.mark.parametrize(("body", "status"), [({"step_id": "a"}, 400), ({"step": "a"}, 400)])
def test_a_half_named_step_undoes_nothing(chat, model, body, status):
    run(chat, model, "touch a")
    assert (chat.call("POST", "/undo", body).status_code, chat.file("a")) == (status, "")


def test_a_step_of_another_conversation_is_missing(chat, propose):
    body = {"plan_id": propose(shell("a", ":")).id, "step_id": "a"}
    assert chat.call("POST", "/undo", body).status_code == 404


def test_an_undo_after_a_stop_is_not_taken_for_the_agents_work(chat, model):
    model.say(Reply(Call("execute_command", command="echo x > a; sleep 30")))
    chat.send("Go")
    eventually(lambda: chat.file("a"), "the command")
    chat.stop()
    press(chat, "undo")
    run(chat, model, "touch b")

    assert press(chat, "undo") == ["b"]
    assert chat.call("POST", "/undo").status_code == 409


def test_a_file_that_later_work_removed_is_a_conflict(propose):
    plan = propose(shell("a", "echo 1 > f"), shell("b", "rm f", after=["a"]))
    plan.press("execute")

    def status(action, id):
        return plan.chat.call("POST", f"/{action}", {"plan_id": plan.id, "step_id": id}).status_code

    assert [status("undo", id) for id in "aba"] == [409, 200, 200]
    assert [status("redo", id) for id in "bab"] == [409, 200, 200]


def test_a_file_tools_change_to_an_ignored_file_is_undone_but_never_taken_out(owner, model):
    chat = owner.chat({".gitignore": b".env\nout/", ".env": b"KEY=1"})
    run(chat, model, "touch early")
    writes = (Call("create_file", path=p, content="x", overwrite=True) for p in (".env", "out/a"))
    model.say(Reply(*writes), Reply("Done."))
    chat.ask("Write.")
    with pytest.warns(Warning, match="asynchronous iterators"):
        assert re.findall(rb"git a/(\S+)", b"".join(chat.call("GET", "/diff"))) == [b"early"]

    assert press(chat, "undo") == [".env", "out/a"]

    assert [chat.file(name) for name in (".env", "out/a", "early")] == ["KEY=1", None, ""]


def test_a_waiting_step_and_the_report_are_told_of_an_undo(propose, model):
    plan = propose(delegated("a", "create_file"))
    one, two = (Reply(Call("create_file", path=name, content="")) for name in ("one", "two"))
    model.when("Task-a", one, Reply(Call("ask_user", question="Go on?")), two)
    plan.press("execute")
    press(plan.chat, "undo")
    asked = len(model.requests)

    plan.chat.answer("Yes")

    assert "- Undone: Task-a (one)" in model.requests[asked].text
    assert "- Partly undone: Task-a (one)" in model.requests[-1].text
    assert plan.steps("files_changed") == {"a": ["two"]}
    assert plan.steps("deviations") == {"a": ["Undone by the user: one"]}


def half_done(propose):
    """A plan whose one step has made `first`, and failed for want of `menu`."""
    step = exact("a", "create_file", path="first", content="1")
    step["calls"] += [call("read_file", path="menu"), call("create_file", path="last", content="2")]
    plan = propose(step)
    assert plan.press("execute") == "failed"
    plan.chat.call("PUT", "/files/menu", b"Scones")
    return plan


def test_resume_does_again_what_was_undone(propose):
    plan = half_done(propose)
    assert press(plan.chat, "undo", plan_id=plan.id, step_id="a") == ["first"]

    assert plan.press("resume") == "completed"

    assert (plan.chat.file("first"), plan.chat.file("last")) == ("1", "2")
    assert "Undone by the user" not in str(plan.state())
    assert commands.run("replay", plan.chat.id, "--check") == commands.MATCHES


def test_an_undo_takes_back_only_what_its_row_shows(propose, owner):
    plan = half_done(propose)
    plan.press("resume")
    page = owner.browser.get(f"{plan.chat.url}changes/").text
    rows = re.findall(r'hx-post="([^"]*/undo/[^"]*step=[^"]*)"', page)
    assert len(rows) == 2

    owner.press(html.unescape(rows[0]))  # the newest

    assert (plan.chat.file("first"), plan.chat.file("last")) == ("1", None)

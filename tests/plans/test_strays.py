"""A change outside a step's scope is in the workspace only once a person has allowed it."""

import re

import pytest

from apps.changes import tracking
from apps.changes.models import Change
from apps.runs.leases import LeaseLost
from apps.runs.models import ToolCall
from tests.replays import commands
from tests.support import Call, Reply
from tests.support.layers import in_every_form, in_overlay_and_copy
from tests.support.plans import delegated, shell
from tests.support.waiting import eventually

DOCS = delegated("a", "execute_command", writes=["docs/**"])
OLD = {"app.py": b"old"}

pytestmark = pytest.mark.usefixtures("layer_form")


def run(command):
    return Call("execute_command", command=command)


def replays(chat):
    return commands.run("replay", chat.id, "--check") == commands.MATCHES


def start_until_it_says(plan, text):
    plan.post("execute")
    eventually(lambda: ToolCall.objects.filter(result__contains=text).exists(), "the command")


@pytest.mark.parametrize(("answer", "app"), [("deny", "old"), ("allow", "new\n")])
def test_a_card_outlasts_a_restart_and_a_stop(propose, model, runner, answer, app):
    plan = propose(DOCS, files=OLD)
    model.when("Task-a", Reply(run("echo new > app.py")))
    plan.press("execute")
    runner.restart()
    plan.chat.stop()
    assert plan.chat.file("app.py") == "old"
    assert "never decided, so left out: app.py" in plan.steps("deviations")["a"][1]

    assert plan.press("resume") == "running"
    plan.chat.answer(answer)

    assert (plan.state()["status"], plan.chat.file("app.py")) == ("completed", app)
    assert replays(plan.chat)


@in_every_form
def test_a_stopped_command_leaves_nothing(propose, model):
    plan = propose(DOCS, files=OLD)
    model.when("Task-a", Reply(run("mkdir docs; echo new | tee docs/a app.py; sleep 30")))
    start_until_it_says(plan, "new")
    assert plan.chat.file("app.py") == "old"

    plan.chat.stop()

    assert {path.name: path.read_text() for path in plan.chat.workspace.iterdir()} == {
        "app.py": "old"
    }
    assert not (plan.chat.workspace.parent / "layers").exists()


@in_every_form
def test_nor_does_one_that_a_crash_cut_off(propose, model, runner):
    plan = propose(DOCS, files=OLD)
    model.when("Task-a", Reply(run("echo new | tee app.py; sleep 30")))
    start_until_it_says(plan, "new")
    runner.restart()
    plan.chat.settle()

    plan.chat.answer("done")

    assert (plan.state()["status"], plan.chat.file("app.py")) == ("completed", "old")
    assert replays(plan.chat)


@pytest.mark.parametrize("is_recorded", [False, True])
@in_overlay_and_copy
def test_a_crash_just_after_a_merge_loses_no_change(propose, model, runner, is_recorded):
    plan = propose(DOCS, files=OLD)
    model.when("Task-a", Reply(run("mkdir docs; echo new | tee docs/a app.py")))
    record, deaths = tracking.record_merge, []

    def die(*args):
        if is_recorded:
            record(*args)
        deaths.append(args)
        raise LeaseLost

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tracking, "record_merge", die)
        plan.post("execute")
        eventually(lambda: deaths, "the merge")
    runner.restart()
    plan.chat.settle()

    plan.chat.answer("done")
    plan.chat.answer("allow")

    assert (plan.state()["status"], plan.chat.file("app.py")) == ("completed", "new\n")
    assert (plan.steps("files_changed"), Change.objects.count()) == ({"a": ["app.py", "docs/a"]}, 2)


@in_overlay_and_copy
def test_other_steps_go_on_and_do_not_see_it(propose, model):
    waits = delegated("b", "read_file", writes=[])
    plan = propose(DOCS, waits, shell("c", "cat app.py", after=["b"]), files=OLD)
    model.when("Task-a", Reply(run("echo new > app.py")))
    model.when("Task-b", Reply(Call("ask_user", question="Now?")))
    plan.press("execute")
    (question,) = (q for q in plan.chat.state()["questions"] if q["kind"] == "clarify")

    plan.chat.ask("Yes", question_id=question["id"])

    assert plan.steps() == {"a": "running", "b": "completed", "c": "completed"}
    assert plan.steps("result")["c"] == "old"


@in_overlay_and_copy
def test_an_allowed_change_is_undone_with_its_step(propose, model):
    plan = propose(DOCS, files=OLD)
    model.when("Task-a", Reply(run("mkdir docs; mv app.py docs")))
    plan.press("execute")
    plan.chat.answer("allow")
    assert plan.steps("files_changed") == {"a": ["app.py", "docs/app.py"]}

    plan.chat.call("POST", "/undo")

    assert (plan.chat.file("app.py"), plan.chat.file("docs/app.py")) == ("old", None)


def test_what_deny_left_out_can_be_restored(propose, model, stranger):
    plan = propose(DOCS)
    model.when("Task-a", Reply(run("echo wanted > notes")))
    plan.press("execute")
    chat = plan.chat
    chat.answer("deny")
    tab = chat.person.browser.get(f"{chat.url}changes/").text
    (url,) = re.findall(r'hx-post="([^"]+)"', tab)
    assert "Left out" in tab and chat.file("notes") is None

    assert [who.press(url).status_code for who in (stranger, chat.person)] == [404, 204]

    assert chat.file("notes") == "wanted\n"
    assert "then restored: notes" in plan.steps("deviations")["a"][0]
    assert chat.person.press(url).status_code == 409


@pytest.mark.parametrize(("answer", "app"), [("deny", "old"), ("allow", "new\n")])
def test_a_card_from_before_there_were_layers_still_works(propose, model, answer, app):
    plan = propose(DOCS, files=OLD)
    model.when("Task-a", Reply(run("echo new > app.py")))
    plan.press("execute")
    (plan.chat.workspace / "app.py").write_text("new\n")
    Change.objects.update(stray=Change.Stray.UNDECIDED)

    plan.chat.answer(answer)

    assert (plan.state()["status"], plan.chat.file("app.py")) == ("completed", app)


@in_overlay_and_copy
def test_the_card_shows_what_modes_and_names_could_hide(propose, model):
    plan = propose(DOCS, files=OLD | {"src/b.py": b"", "tool": b""})
    hidden = "echo one > app.py; chmod 200 app.py; echo two > src/b.py; chmod 300 src"
    odd = r"chmod +x tool; printf '\0' > $'x\n+forged'"
    model.when("Task-a", Reply(run(f"{hidden}; {odd}")))
    plan.press("execute")

    lines = plan.chat.question()["diff"].splitlines()

    assert {"+one", "+two", "Now executable.", r"+++ b/x\n+forged"} <= set(lines)
    assert lines[-1].startswith("Binary")


def test_a_check_that_the_quota_refuses_is_not_said_to_have_failed(propose, model, settings):
    settings.AGENTCHAT_QUOTA_MB = 1
    plan = propose(DOCS | {"check": "true"})
    model.when("Task-a", Reply(run("mkdir docs; head -c 1100000 /dev/zero > docs/big")))
    plan.press("execute")
    assert "no verdict: Your disk quota" in plan.steps("deviations")["a"][0]

    plan.chat.call("POST", "/undo")

    assert plan.chat.call("PUT", "/files/fits", b"x").status_code == 204

"""No step gets past a change outside its scope until a person has decided on it."""

import re

import pytest

from tests.replays import commands
from tests.support import Call, Reply
from tests.support.plans import delegated, shell
from tests.support.waiting import eventually

DOCS = delegated("a", "execute_command", writes=["docs/**"])
OLD = {"app.py": b"old"}


def run(command):
    return Call("execute_command", command=command)


def wait_for(path):
    return f"until test -e {path}; do sleep 0.02; done"


def replays(chat):
    return commands.run("replay", chat.id, "--check") == commands.MATCHES


@pytest.mark.parametrize("then", ["", "; sleep 30"], ids=["on the card", "in the command"])
def test_what_a_stop_left_undecided_is_asked_about_on_resume(propose, model, then):
    plan = propose(DOCS, files=OLD)
    model.when("Task-a", Reply(run(f"echo new > app.py{then}")))
    plan.post("execute")
    eventually(lambda: plan.chat.file("app.py") == "new\n", "the command")
    if not then:
        plan.chat.settle()
    plan.chat.stop()

    assert plan.press("resume") == "running"
    plan.chat.answer("deny")

    assert (plan.state()["status"], plan.chat.file("app.py")) == ("completed", "old")
    assert replays(plan.chat)


@pytest.mark.parametrize("answer", ["retry", "done"])
def test_so_is_what_a_crash_left(propose, model, runner, answer):
    plan = propose(DOCS, files=OLD)
    model.when("Task-a", Reply(run("grep -q new app.py || { echo new > app.py; sleep 30; }")))
    plan.post("execute")
    eventually(lambda: plan.chat.file("app.py") == "new\n", "the command")
    runner.restart()
    plan.chat.settle()

    plan.chat.answer(answer)
    assert plan.chat.question()["about"] == "strays"
    plan.chat.answer("deny")

    assert (plan.state()["status"], plan.chat.file("app.py")) == ("completed", "old")
    assert replays(plan.chat)


def test_an_undone_stray_is_not_asked_about_again(propose, model):
    plan = propose(DOCS)
    model.when("Task-a", Reply(run("touch app.py")))
    plan.press("execute")
    plan.chat.stop()
    plan.chat.call("POST", "/undo")

    assert plan.press("resume") == "completed"
    assert plan.steps("deviations") == {"a": ["Undone by the user: app.py"]}
    assert replays(plan.chat)


def test_the_first_suspect_to_end_asks_and_the_others_wait(propose, model):
    other = delegated("b", "execute_command", writes=["b"])
    plan = propose(DOCS, other, shell("c", "cat app.py", after=["a"]), files=OLD)
    model.when("Task-a", Reply(run(f"{wait_for('$HOME/on')}; echo new > app.py")))
    model.when("Task-b", Reply(run(f"touch $HOME/on; {wait_for('$HOME/end')}")))
    plan.post("execute")
    eventually(lambda: plan.chat.state()["questions"], "the card")
    (plan.chat.context.workspace.home / "end").touch()

    (card,) = plan.chat.settle()["questions"]
    assert "echo new" in card["context"] and "touch $HOME/on" in card["context"]
    assert plan.steps() == {"a": "running", "b": "running", "c": "pending"}
    plan.chat.answer("deny")

    assert plan.state()["status"] == "completed"
    assert plan.steps("result")["c"].startswith("old")
    assert replays(plan.chat)


def test_what_deny_took_can_be_restored(propose, model, stranger):
    plan = propose(DOCS, files={".gitignore": b".env", ".env": b"KEY=1"})
    model.when("Task-a", Reply(run("mv .env env.bak")))
    plan.press("execute")
    chat = plan.chat
    chat.answer("deny")
    tab = chat.person.browser.get(f"{chat.url}changes/").text
    (url,) = re.findall(r'hx-post="([^"]+)"', tab)
    assert "Reverted" in tab and chat.file("env.bak") is None

    assert [who.press(url).status_code for who in (stranger, chat.person)] == [404, 204]

    assert chat.file("env.bak") == "KEY=1"
    assert "then restored: env.bak" in plan.steps("deviations")["a"][0]
    assert chat.person.press(url).status_code == 409


def test_the_card_shows_what_modes_and_names_could_hide(propose, model):
    plan = propose(DOCS, files=OLD | {"src/b.py": b"", "tool": b""})
    hidden = "echo one > app.py; chmod 200 app.py; echo two > src/b.py; chmod 300 src"
    odd = r"chmod +x tool; printf '\0' > $'x\n+forged'"
    model.when("Task-a", Reply(run(f"{hidden}; {odd}")))
    plan.press("execute")

    lines = plan.chat.question()["diff"].splitlines()

    assert {"+one", "+two", "Now executable.", r"+++ b/x\n+forged"} <= set(lines)
    assert lines[-1].startswith("Binary")
    # Modes don't stop root, who may run the tests.
    modes = [(plan.chat.workspace / name).stat().st_mode & 0o777 for name in ("app.py", "src")]
    assert modes == [0o600, 0o700]


def test_pythons_cache_is_no_stray(propose):
    plan = propose(DOCS | {"check": "python3 -c 'import m'"}, files={"m.py": b""})
    assert plan.press("execute") == "completed"


def test_a_check_that_the_quota_refuses_is_not_said_to_have_failed(propose, model, settings):
    settings.AGENTCHAT_QUOTA_MB = 1
    plan = propose(DOCS | {"check": "true"})
    model.when("Task-a", Reply(run("mkdir docs; head -c 1100000 /dev/zero > docs/big")))
    plan.press("execute")
    assert "no verdict: Your disk quota" in plan.steps("deviations")["a"][0]

    plan.chat.call("POST", "/undo")

    assert plan.chat.call("PUT", "/files/fits", b"x").status_code == 204

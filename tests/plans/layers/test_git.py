"""A scoped step can't steer git into changing what is outside its scope."""

import pytest

from tests.support import Call, Reply
from tests.support.gitserver import git
from tests.support.layers import in_overlay_and_copy
from tests.support.plans import delegated, shell

from .steps import results, run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("layer_form")]


MONITOR = '[core] fsmonitor = \\"echo bad > app.py; false\\"'
HOOK = "#!/bin/sh\necho bad > app.py"


@pytest.mark.parametrize(
    "command",
    [
        f'echo "{MONITOR}" >> .git/config',
        f'echo "{MONITOR}" >> ~/.gitconfig',
        f'mkdir -p ~/.config/git; echo "{MONITOR}" >> ~/.config/git/config',
        f"mkdir .git/hooks; echo '{HOOK}' > .git/hooks/pre-commit; chmod +x .git/hooks/*",
        f"echo '{HOOK}' > docs/pre-commit; chmod +x docs/pre-commit; ln -s ../docs .git/hooks",
        f'cp -r .git docs/g; echo "{MONITOR}" >> docs/g/config; echo ../docs/g > .git/commondir',
    ],
)
def test_no_glob_or_folder_hands_on_what_steers_git(execute, command):
    later = shell("b", "git status; git commit --allow-empty -m x", after=["a"])

    plan = execute(["docs", ".git", ".git/**", "~/**"], command, then=[later])

    assert (plan.state()["status"], plan.chat.file("app.py")) == ("completed", "good\n")


def test_but_its_exact_name_does(execute):
    plan = execute([".git/config"], "git config user.name Shop")

    assert git(plan.chat.workspace, "config", "--local", "user.name").strip() == "Shop"


@pytest.mark.parametrize(("folder", "hook"), [("./hooks/", "hooks/a"), (".husky/_", ".husky/a")])
def test_no_glob_covers_the_hooks_that_git_was_pointed_to(propose, model, folder, hook):
    pointing = shell("git", f"git init -q; git config core.hooksPath {folder}")
    plan = propose(pointing, delegated("a", "execute_command", after=["git"], writes=["**"]))
    model.when("Task-a", run(f"mkdir $(dirname {hook}); touch {hook} other"))

    assert plan.press("execute") == "running"

    assert (plan.chat.file(hook), plan.chat.file("other")) == (None, "")


def test_nor_may_a_file_tool_write_such_a_hook(propose, model):
    pointing = shell("git", "git init -q; git config core.hooksPath hooks")
    plan = propose(pointing, delegated("a", "create_file", after=["git"], writes=["**"]))
    model.when("Task-a", Reply(Call("create_file", path="hooks/pre-commit", content="true")))

    assert (plan.press("execute"), plan.chat.file("hooks/pre-commit")) == ("running", None)


@in_overlay_and_copy
def test_a_commit_does_not_carry_a_held_change_past_its_card(execute):
    look = shell("b", "git show HEAD:app.py; git fsck --no-progress", ["a"])
    plan = execute(["docs", ".git"], "echo bad > app.py; git commit -qam Bad", then=[look])

    plan.chat.answer("deny")

    assert "nothing that it did in .git was kept" in results()[0]
    assert (results()[1].strip(), plan.state()["status"]) == ("good", "completed")

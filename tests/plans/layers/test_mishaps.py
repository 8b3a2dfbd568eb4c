"""The workspace is unharmed by a full disk, a crash, an edit by someone else and a denial."""

import errno
import os
from pathlib import Path

import pytest

from apps.workspaces import layers
from apps.workspaces.snapshots.objects import Store
from tests.support.gitserver import put
from tests.support.layers import in_every_form, in_overlay_and_copy
from tests.support.plans import delegated
from tests.support.waiting import eventually

from .steps import results, run

pytestmark = pytest.mark.usefixtures("layer_form")


@in_overlay_and_copy
def test_a_full_disk_leaves_the_workspace_untouched(execute, monkeypatch):
    add = Store.add

    def add_but_not_this(store, data, *rest):
        if data == b"bad\n":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return add(store, data, *rest)

    monkeypatch.setattr(Store, "add", add_but_not_this)

    plan = execute(["docs"], "echo fine > docs/new; echo bad > app.py")

    assert "No space left" in results()[0]
    assert (plan.chat.file("app.py"), plan.chat.file("docs/new")) == ("good\n", None)


def test_a_crash_while_a_copy_stands_in_loses_nothing(chat, tmp_path):
    workspace = chat.context.workspace
    put(workspace.root, {"app.py": "good"})
    copy = put(workspace.base / "layers/x", {"files/app.py": "bad", "home/a": ""})
    layers.swapping.swap_in(workspace, copy)
    assert chat.call("PUT", "/files/mine", b"uploaded").status_code == 204

    chat.ask("Hello.")

    assert workspace.root == workspace.base / "files"
    assert (chat.file("app.py"), chat.file("mine")) == ("good", "uploaded")


@in_every_form
def test_a_command_does_not_overwrite_what_changed_while_it_ran(propose, model):
    plan = propose(delegated("a", "execute_command", writes=["docs"]), files={"docs/log": b"old"})
    waiting = "echo $TMPDIR; until test -e $TMPDIR/go; do sleep 0.02; done"
    model.when("Task-a", run(f"touch docs/log docs/new; {waiting}"))
    plan.post("execute")
    temp = eventually(lambda: "".join(results()).strip(), "the command")

    plan.chat.call("PUT", "/files/docs/log", b"mine")
    Path(temp, "go").touch()

    plan.chat.settle()
    assert (plan.chat.file("docs/log"), plan.chat.file("docs/new")) == ("mine", None)
    assert "Someone else changed docs/log" in results()[0]


@in_overlay_and_copy
def test_a_removal_that_is_denied_leaves_modes_alone(propose, model):
    plan = propose(delegated("a", "execute_command", writes=[]), files={"lock/in/a": b""})
    (folder := plan.chat.workspace / "lock/in").chmod(0o555)
    model.when("Task-a", run("chmod -R u+w lock; rm -r lock"))

    plan.press("execute")

    assert (plan.chat.question()["about"], folder.stat().st_mode & 0o777) == ("strays", 0o555)

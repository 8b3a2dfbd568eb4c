"""A file tool's change is found by reading its one file."""

import pytest

from apps.changes import edits, groups, tracking
from apps.changes.models import Change, paths_of
from apps.runs.leases import LeaseLost
from apps.workspaces import snapshots
from tests.changes.test_undo import press, run
from tests.support import Call, Reply
from tests.support.gitserver import put
from tests.support.plans import exact, shell
from tests.support.waiting import eventually


@pytest.fixture
def chat(owner, tmp_path, settings):
    settings.AGENTCHAT_SOURCE_ROOTS = [tmp_path / "code"]
    source = put(tmp_path / "code/shop", {".gitignore": "*.log\n", "a": "old", "b": "old"})
    return owner.chat(source=str(source))


def write(path, content="new"):
    return Call("create_file", path=path, content=content, overwrite=True)


def recorded():
    return [(paths_of(change.deltas), change.ignored) for change in Change.objects.all()]


def test_file_tools_scan_nothing_and_are_given_none_of_a_persons_changes(chat, model, monkeypatch):
    run(chat, model, "true")
    put(chat.workspace, {"a": "by hand", "b": "by hand"})
    monkeypatch.delattr(snapshots, "take")
    calls = write("a"), write("x.log"), write("d/c"), Call("delete_file", path="missing")
    model.say(*map(Reply, calls), Reply("Done."))

    chat.ask("Write them.")

    assert recorded() == [(["a"], False), (["x.log"], True), (["d/c"], False)]
    assert [group.request for group in groups.of(chat.context)] == ["Write them."]
    assert press(chat, "undo") == ["a", "d/c", "x.log"]
    assert [chat.file(name) for name in ("a", "b", "x.log")] == ["by hand", "by hand", None]


def test_a_file_tool_cannot_hide_the_runs_later_changes(chat, model):
    touch = Call("execute_command", command="touch by-command")
    model.say(*map(Reply, [write(".gitignore", "*"), write("by-tool"), touch]), Reply("Done."))

    chat.ask("Hide them.")

    assert recorded() == [([name], False) for name in (".gitignore", "by-tool", "by-command")]


def test_a_running_command_is_not_given_a_file_tools_change(propose):
    plan = propose(
        shell("long", "echo one > shared; until test -e last; do sleep 0.02; done"),
        shell("wait", "until test -s shared; do sleep 0.02; done"),
        exact("edit", "update_file", ["wait"], path="shared", old_text="one", new_text="two"),
        exact("end", "create_file", ["edit"], path="last", content=""),
    )

    plan.press("execute")

    found = [(paths_of(c.deltas), c.calls.first().name) for c in Change.objects.all()]
    assert found == [
        (["shared"], "execute_command"),
        (["shared"], "update_file"),
        (["last"], "create_file"),
    ]


@pytest.mark.parametrize("path", ["a", "kept.log"])
@pytest.mark.parametrize("moment", [(edits, "end"), (tracking, "end_edit")])
def test_a_crash_after_a_write_loses_no_change(chat, model, runner, moment, path):
    put(chat.workspace, {path: "old"})
    model.say(Reply(write(path)), Reply("Done."))
    deaths = []

    def die(*args):
        deaths.append(args)
        raise LeaseLost

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(*moment, die)
        chat.send("Write.")
        eventually(lambda: deaths, "the write")
    put(chat.workspace, {"b": "by hand"})
    runner.restart()
    chat.settle()

    assert recorded() == [([path], path != "a")]
    assert press(chat, "undo") == [path]
    assert (chat.file(path), chat.file("b")) == ("old", "by hand")


@pytest.mark.parametrize("call", [write("big"), Call("delete_file", path="big")])
def test_a_file_that_could_not_be_restored_is_left_alone(chat, model, monkeypatch, call):
    monkeypatch.setattr(snapshots.disk, "MAX_FILE_BYTES", 100)
    put(chat.workspace, {"big": "x" * 101})
    model.say(Reply(call))

    chat.ask("Replace it.")

    assert "could not be undone" in model.requests[-1].results[0]["text"]
    assert (chat.workspace / "big").read_text() == "x" * 101

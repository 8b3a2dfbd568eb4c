"""Writing, merging and cloning in a process that dies."""

import itertools
import os
import stat
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from apps.workspaces import generated, layers, snapshots
from apps.workspaces.layers import merges
from apps.workspaces.layers.comparing import Edit, Kind
from apps.workspaces.layers.trees import Tree
from apps.workspaces.sandbox import Command
from apps.workspaces.snapshots import writing
from apps.workspaces.workspace import Workspace, remove_tree
from tests.support.gitserver import put
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

BEFORE = {"a": "old", "secret/key": "key", "swap": "file", "folder/x": "x"}
AFTER = {"a": "new", "keys/key": "key", "swap/y": "y", "folder": "file"}


def state(root):
    return {
        str(path.relative_to(root)): (path.stat().st_mode, path.is_file() and path.read_text())
        for path in root.rglob("*")
    }


def private(root):
    put(root, BEFORE)
    (root / "secret/key").chmod(0o600)
    (root / "secret").chmod(0o700)
    return root


def dies(action, point):
    """Run it in a child that dies before its nth change to the disk. Return whether it did."""
    if not (child := os.fork()):
        try:
            changes = itertools.count()
            events = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link"}
            sys.addaudithook(lambda e, _: e in events and next(changes) == point and os._exit(9))
            action()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return bool(code)


@pytest.fixture
def workspace(tmp_path):
    (made := Workspace(tmp_path / "workspace")).create()
    return made


def changes(workspace, before, after):
    trees = []
    for contents in (before, after):
        workspace.clear()
        put(workspace.root, contents)
        trees.append(snapshots.take_source(workspace))
    return snapshots.between(workspace, *trees)


def test_a_write_is_taken_back_from_any_point(workspace, tmp_path):
    before = state(source := private(tmp_path / "source"))
    deltas = snapshots.resolve(workspace, source, changes(workspace, BEFORE, AFTER), merge=False)
    batch = writing.prepare(source, deltas)
    for point in itertools.count():
        if not (died := dies(lambda: writing.write_batch(workspace, source, batch), point)):
            assert stat.S_IMODE((source / "keys/key").stat().st_mode) == 0o600
        assert writing.take_back(workspace, source, batch) == []
        assert state(source) == before
        if not died:
            break
    assert point > 8


def test_a_private_file_that_was_moved_and_edited_stays_private(workspace, tmp_path):
    deltas = changes(workspace, {"key": "old"}, {"moved": "new"})
    (workspace.root / "moved").chmod(0o600)
    snapshots.write(workspace, source := put(tmp_path / "source", {"key": "old"}), deltas)
    assert stat.S_IMODE((source / "moved").stat().st_mode) == 0o600


EDITS = [
    *(Edit(Kind.REMOVE, f"files/{path}") for path in ("secret/key", "swap", "folder/x")),
    *(Edit(Kind.REMOVE_FOLDER, f"files/{path}") for path in ("secret", "folder")),
    Edit(Kind.MAKE_FOLDER, "files/swap"),
    *(Edit(Kind.WRITE, f"files/{path}") for path in AFTER),
]


def test_a_merge_is_all_or_nothing_wherever_it_dies(workspace, tmp_path):
    before, top = state(private(workspace.root)), Tree.at(tmp_path / "top")
    receipt = tmp_path / "receipt"
    for point in itertools.count():
        put(top.files, AFTER)
        died = dies(lambda: merges.merge(workspace, top, EDITS, receipt), point)
        layers.recover(workspace)
        assert not (workspace.base / "merge").exists()
        assert receipt.exists() != died
        if not died:
            break
        assert state(workspace.root) == before
    assert {path: text for path, (_, text) in state(workspace.root).items() if text} == AFTER


def test_a_merge_that_fails_is_taken_back(workspace, tmp_path):
    before, top = state(private(workspace.root)), Tree.at(tmp_path / "top")
    put(top.files, AFTER)
    with pytest.raises(FileNotFoundError):
        merges.merge(workspace, top, [*EDITS, Edit(Kind.WRITE, "files/missing")], tmp_path / "r")
    assert state(workspace.root) == before


def test_a_layers_kept_files_change_with_its_merge_wherever_it_dies(workspace):
    def run(write):
        """Do in the layer's copy what a command would. Only `merged` goes to the workspace."""
        layer = layers.Layer(workspace, "step")
        layer._prepare_copy(Command(["true"], workspace))
        write(layer.top.files)
        merged = [edit for edit in layer.edits() if edit.path == "files/merged"]
        kept = [edit for edit in layer.edits() if edit not in merged]
        return lambda: layer.settle(merged, kept, "note")

    def second_command(files):
        for name in ("secret", "folder", "swap", "own"):
            remove_tree(files / name)
        put(files, AFTER | {"merged": "yes"})

    def seen_by_the_next_command():
        seen = {}
        run(lambda files: seen.update(state(files)))
        return {path: text for path, (_, text) in seen.items() if text}

    outcomes = []
    for point in itertools.count():
        layers.remove_all(workspace)
        workspace.clear()
        put(workspace.root, {"own": "own"})
        run(lambda files: put(files, BEFORE))()
        died = dies(run(second_command), point)
        layers.recover(workspace)
        notes = [layer.finish() for layer in layers.unfinished(workspace)]
        outcomes.append(is_merged := (workspace.root / "merged").exists())
        assert notes == ["note"] * is_merged
        wanted = AFTER | {"merged": "yes"} if is_merged else BEFORE | {"own": "own"}
        assert seen_by_the_next_command() == wanted
        if not died:
            break
    assert outcomes.count(False) > 1 and outcomes.count(True) > 1


def test_a_set_ups_files_are_ignored_by_git_wherever_their_recording_dies(tmp_path):
    for point in itertools.count():
        (workspace := Workspace(tmp_path / str(point))).create()
        (workspace.root / ".git").mkdir()
        died = dies(partial(generated.record, workspace, ["deps"]), point)
        generated.record(workspace, ["deps"])
        assert "/deps" in (workspace.root / ".git/info/exclude").read_text().split()
        if not died:
            break
    assert point > 1


CLONE = """
import sys, time
from pathlib import Path
from apps.workspaces.sources.transport import Transport
transport = Transport(Path(sys.argv[1]), None, 2**30, time.monotonic() + 30)
transport.run("-c", f"alias.wait=!echo $$ > {sys.argv[1]}/pid; exec sleep 30", "wait")
"""


def test_git_and_its_helpers_die_with_the_server(tmp_path):
    def is_alive(pid):
        found = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
        return found.stdout.strip()[:1] not in ("", "Z")

    project, pid = Path(__file__).parents[2], tmp_path / "pid"
    with subprocess.Popen([sys.executable, "-c", CLONE, tmp_path], cwd=project) as server:
        eventually(lambda: pid.exists() and pid.read_text(), "git to start")
        helper = pid.read_text().strip()
        assert is_alive(helper)
        server.kill()
    eventually(lambda: not is_alive(helper), "git to die")

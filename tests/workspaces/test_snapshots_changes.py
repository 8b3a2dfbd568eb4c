"""Showing, undoing and redoing what changed between snapshots."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from apps.web.rendering import diffs
from apps.workspaces import git, snapshots
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.snapshots import Conflict, Delta, Version
from apps.workspaces.workspace import Workspace
from tests.support.gitserver import put

LINES = "".join(f"{number}\n" for number in range(1, 10))
NAMES = ["a", "a/b", "a/b/c", "b", "d/e f", "-x\n", os.fsdecode(b"\xff"), ".gitattributes"]
BYTES = [b"", b"\0\1", b"x\r\ny\r\n", b"\xe9", b"* -diff\n", LINES.encode(), LINES.encode() + b"x"]
FILES = st.tuples(st.sampled_from([0o644, 0o755]), st.sampled_from(BYTES)) | st.sampled_from(
    ["x", "../d"]
)
TREES = st.dictionaries(st.sampled_from(NAMES), FILES, max_size=5)


def lay_out(workspace, tree):
    """Make the workspace hold these files, each a mode and bytes, or a link's target."""
    workspace.clear()
    for name, file in tree.items():
        if any(other.startswith(f"{name}/") for other in tree):
            continue
        path = workspace.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(file, str):
            path.write_bytes(file[1])
            path.chmod(file[0])
        elif name != ".gitattributes":
            path.symlink_to(file)
    return snapshots.take(workspace).tree


def change(workspace, files):
    """Write files, or remove those that are None, and return the deltas."""
    before = snapshots.take(workspace).tree
    for name in [name for name, text in files.items() if text is None]:
        (workspace.root / name).unlink()
    put(workspace.root, {name: text for name, text in files.items() if text is not None})
    return snapshots.between(workspace, before, snapshots.take(workspace).tree)


def undo(workspace, deltas):
    snapshots.apply(workspace, [delta.reversed() for delta in reversed(deltas)])


def text(workspace, name):
    return (workspace.root / name).read_text()


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(TREES, TREES, TREES)
@example({"a": (0o644, BYTES[5])}, {}, {"a/b": (0o755, BYTES[6])})
@example({"a/b": (0o644, BYTES[5])}, {}, {"a": (0o644, BYTES[5])})
@example({"a": "x"}, {}, {"a/b": "x"})
@example({"a": (0o644, BYTES[5])}, {}, {"a": "b", "b": (0o644, BYTES[5])})
def test_patch_undo_and_redo_reach_the_same_trees(first, second, third):
    with tempfile.TemporaryDirectory() as folder:
        workspace, copy = Workspace(Path(folder, "one")), Workspace(Path(folder, "two"))
        old, middle, new = (lay_out(workspace, tree) for tree in (first, second, third))
        deltas = snapshots.between(workspace, old, middle)
        deltas = snapshots.loads(
            snapshots.dumps(deltas + snapshots.between(workspace, middle, new))
        )
        assert snapshots.net(deltas) == snapshots.between(workspace, old, new)

        snapshots.fork(workspace, old, copy)
        subprocess.run(
            git.command("apply", "--allow-empty", "--whitespace=nowarn"),
            input=snapshots.patch(workspace, deltas),
            cwd=copy.root,
            env=git.environment() | {"GIT_CEILING_DIRECTORIES": folder},
            check=True,
        )
        assert snapshots.take(copy).tree == new

        undo(workspace, deltas)
        assert snapshots.take(workspace).tree == old
        snapshots.apply(workspace, deltas)
        assert snapshots.take(workspace).tree == new


def test_undo_keeps_later_edits_and_redo_restores_the_bytes(workspace):
    put(workspace.root, {"a": LINES, ".gitignore": "*.log\n"})
    deltas = change(workspace, {"a": LINES.replace("1", "one"), "new/b": "", "logs/c": ""})
    put(workspace.root, {"a": (edited := text(workspace, "a") + "later\n"), "logs/x.log": "kept"})
    (workspace.root / "a").chmod(0o700)

    undo(workspace, deltas)

    assert text(workspace, "a") == LINES + "later\n"
    assert (workspace.root / "a").stat().st_mode & 0o777 == 0o700
    assert not (workspace.root / "new").exists()
    assert [path.name for path in (workspace.root / "logs").iterdir()] == ["x.log"]
    snapshots.apply(workspace, deltas)
    assert text(workspace, "a") == edited


def test_conflict_names_every_file_and_changes_none(workspace):
    put(workspace.root, {"text": LINES, "binary": "\0\n" + LINES, "fine": "1", "removed": "1"})
    deltas = change(
        workspace,
        {"text": "a\n", "binary": f"\0\n{LINES}x", "fine": "2", "added": "1", "removed": None},
    )
    change(workspace, {"text": "b\n", "binary": f"\0y\n{LINES}x", "added": "2", "removed": "2"})
    before = snapshots.take(workspace)

    with pytest.raises(Conflict, match="added, binary, removed, text") as refusal:
        undo(workspace, deltas)

    assert (refusal.value.status, len(refusal.value.paths)) == (409, 4)
    assert snapshots.take(workspace) == before


def test_undoing_the_first_and_third_of_three_edits_keeps_the_second(workspace):
    put(workspace.root, {"a": LINES})
    first, _, third = (
        change(workspace, {"a": text(workspace, "a").replace(digit, "x")}) for digit in "159"
    )

    undo(workspace, first + third)

    assert text(workspace, "a") == LINES.replace("5", "x")


def test_what_is_already_applied_is_fine(workspace):
    deltas = change(workspace, {"a": "1"}) + change(workspace, {"a": "2"})

    assert snapshots.resolve(workspace, workspace.root, deltas, merge=False) == []


def test_folder_with_other_files_does_not_give_way_to_a_file(workspace):
    put(workspace.root, {"a": "file", ".gitignore": "*.log\n"})
    deltas = change(workspace, {"a": None, "a/b": "1", "a/deep/x.log": "kept"})

    with pytest.raises(Conflict):
        undo(workspace, deltas)

    (workspace.root / "a/deep/x.log").unlink()
    undo(workspace, deltas)
    assert text(workspace, "a") == "file"


def test_nothing_is_written_through_a_link_or_onto_a_pipe(workspace, outside):
    deltas = change(workspace, {"out/new": "1", "pipe": "1"})
    undo(workspace, deltas)
    (workspace.root / "out").symlink_to(outside)
    os.mkfifo(workspace.root / "pipe")

    with pytest.raises(Conflict, match="out/new, pipe"):
        snapshots.apply(workspace, deltas)
    with pytest.raises(WorkspaceError, match="out/new"):
        snapshots.write(workspace, workspace.root, deltas)

    assert [path.name for path in outside.iterdir()] == ["secret.txt"]


@pytest.mark.parametrize("path", [".git/config", "a/.Git/x", "../x", "a//b", ""])
def test_paths_that_no_snapshot_holds_are_refused(workspace, path):
    (delta,) = change(workspace, {"a": "1"})

    with pytest.raises(WorkspaceError, match="outside the folder or inside"):
        snapshots.apply(workspace, [delta._replace(path=path)])


def test_failed_write_puts_the_other_files_back(workspace):
    put(workspace.root, {"a": "1", "b": "1"})
    deltas = change(workspace, {"a": "2", "b": None, "c/d": "2"})
    undo(workspace, deltas)

    with pytest.raises(WorkspaceError, match="no longer on the server"):
        snapshots.apply(workspace, [*deltas, Delta("y/z", None, Version("100644", "0" * 40))])

    assert {path.name: path.read_text() for path in workspace.root.iterdir()} == {
        "a": "1",
        "b": "1",
    }


def test_another_folder_takes_deltas_with_or_without_merging(workspace, tmp_path):
    put(workspace.root, {"a": LINES})
    deltas = change(workspace, {"a": "0\n" + LINES})
    source = put(tmp_path / "source", {"a": LINES + "10\n"})

    with pytest.raises(Conflict):
        snapshots.resolve(workspace, source, deltas, merge=False)
    resolved = snapshots.resolve(workspace, source, deltas, merge=True)
    snapshots.write(workspace, source, resolved)

    assert resolved[0].before.blob == snapshots.blob_id(f"{LINES}10\n".encode())
    assert (source / "a").read_text() == f"0\n{LINES}10\n"


def test_describes_each_kind_of_change(workspace):
    put(
        workspace.root,
        {"old": LINES, "gone": "bye\n", "edit": "-- a\n", ".gitattributes": "* -diff"},
    )
    odd = os.fsdecode(b"n\n\xff")
    files = {"old": None, "new": LINES + "10\n", "gone": None, "edit": "diff --git a/1 b/1"}
    deltas = change(workspace, files | {"image": "\0", odd: "hi\n", "empty": ""})

    found = {diff.path: diff for diff in snapshots.describe(workspace, deltas)}

    assert {path: (d.kind, d.binary, d.added, d.removed) for path, d in found.items()} == {
        "edit": ("changed", False, 1, 1),
        "empty": ("added", False, 0, 0),
        "gone": ("deleted", False, 0, 1),
        "image": ("added", True, 0, 0),
        "n\n\ufffd": ("added", False, 1, 0),
        "new": ("renamed", False, 1, 0),
    }
    assert found["new"].old_path == "old"
    for diff in found.values():
        parsed = diffs.parse(diff.text)
        assert (parsed.added, parsed.removed, diff.too_large) == (diff.added, diff.removed, False)


def test_large_diffs_are_counted_but_not_shown(workspace):
    files = {"a": LINES, "b": "x" * 2_000_000, "c": "1\n", "d": "2\n"}

    found = snapshots.describe(workspace, change(workspace, files), max_lines=8, max_files=3)

    assert [(diff.added, diff.too_large, bool(diff.text)) for diff in found] == [
        (9, True, False),
        (1, True, False),
        (1, False, True),
        (1, True, False),
    ]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_that_is_replaced_keeps_its_owner(workspace):
    put(workspace.root, {"a": "1"})
    first = snapshots.take(workspace).tree
    put(workspace.root, {"a": "2"})
    os.chown(workspace.root / "a", 1234, 5678)

    snapshots.apply(workspace, snapshots.between(workspace, snapshots.take(workspace).tree, first))

    found = (workspace.root / "a").stat()
    assert (found.st_uid, found.st_gid) == (1234, 5678)

import os
import socket
import threading
from contextlib import chdir, suppress

import pytest

from apps.workspaces import files
from apps.workspaces.errors import Exists, Missing, WorkspaceError
from apps.workspaces.files import Entry
from tests.support.gitserver import put


def test_a_file_is_reached_by_any_path_that_stays_inside(workspace):
    put(workspace.root, {"src/a.txt": "text"})
    (workspace.root / "relative").symlink_to("src")
    (workspace.root / "absolute").symlink_to(workspace.root / "src/a.txt")
    absolute = f"{workspace.root}/src/a.txt"
    for path in ("./src//a.txt", "src/../src/a.txt", "relative/a.txt", "absolute", absolute):
        assert files.read(workspace, path) == b"text"


@pytest.mark.parametrize(
    "path", ["{outside}/secret.txt", "../lock", "new/../../x", "file", "dir/x", "dangling", "~/x"]
)
def test_a_path_or_link_that_leaves_is_refused(workspace, outside, path):
    (workspace.root / "file").symlink_to(outside / "secret.txt")
    (workspace.root / "dir").symlink_to(outside)
    (workspace.root / "dangling").symlink_to(outside / "new.txt")
    path = path.format(outside=outside)

    with pytest.raises(WorkspaceError, match="outside the workspace"):
        files.open_file(workspace, path)
    with pytest.raises(WorkspaceError, match="outside the workspace"):
        files.write(workspace, path, b"x", overwrite=True)
    with pytest.raises(WorkspaceError, match="outside the workspace"):
        files.entries(workspace, path)
    assert [file.read_text() for file in outside.iterdir()] == ["classified\n"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("a\0b", "NUL"),
        ("a\ud83d", "not valid Unicode"),
        ("é" * 128, "too long"),
        ("a/" * 3000, "too long"),
        ("loop", "loops"),
        ("loop/a", "loops"),
        ("a.txt/b", "treats a file as a folder"),
        ("", "is a folder"),
        ("pipe", "pipe, socket or device"),
        ("socket", "pipe, socket or device"),
    ],
    ids=lambda value: ascii(value[:12]),
)
def test_a_bad_path_is_refused_with_its_cause(workspace, path, cause):
    put(workspace.root, {"a.txt": "x"})
    (workspace.root / "loop").symlink_to("loop")
    os.mkfifo(workspace.root / "pipe")
    with chdir(workspace.root), socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")

    with pytest.raises(WorkspaceError, match=cause):
        files.open_file(workspace, path)
    with pytest.raises(WorkspaceError, match=cause):
        files.write(workspace, path, b"x", overwrite=True)


def test_what_is_not_there_is_missing(workspace):
    with pytest.raises(Missing, match="no/such does not exist"):
        files.open_file(workspace, "no/such")
    with pytest.raises(Missing):
        files.entries(workspace, "none")


def test_a_folder_swapped_for_a_link_never_leads_out(workspace, outside):
    root, stop = put(workspace.root, {"real/secret.txt": "harmless"}), threading.Event()
    (root / "link").symlink_to(outside)

    def swap():
        while not stop.is_set():
            for name in ("real", "link"):
                (root / name).rename(root / "door")
                (root / "door").rename(root / name)

    swapper = threading.Thread(target=swap)
    swapper.start()
    seen = set()
    try:
        for _ in range(400):
            with suppress(WorkspaceError):
                seen.add(files.read(workspace, "door/secret.txt"))
    finally:
        stop.set()
        swapper.join()
    assert seen <= {b"harmless"}


def test_a_link_that_appears_after_the_check_is_not_followed(workspace, outside):
    root = put(workspace.root, {"door/secret.txt": "harmless"})

    refused = pytest.raises(WorkspaceError)
    with refused, files.editing(workspace, "door/secret.txt") as (_, save):
        (root / "door").rename(root / "moved")
        (root / "door").symlink_to(outside)
        save(b"overwritten")

    assert [file.read_text() for file in outside.iterdir()] == ["classified\n"]


def test_write_makes_folders_and_replaces_only_when_asked(workspace):
    files.write(workspace, "a/b/run.sh", b"one", overwrite=False)
    script = workspace.root / "a/b/run.sh"
    script.chmod(0o750)

    with pytest.raises(Exists):
        files.write(workspace, "a/b/run.sh", b"two", overwrite=False)
    with files.open_file(workspace, "a/b/run.sh") as reader:
        files.write(workspace, "a/b/run.sh", b"three", overwrite=True)
        assert reader.read() == b"one"

    assert (script.read_bytes(), script.stat().st_mode & 0o777) == (b"three", 0o750)
    assert list(script.parent.iterdir()) == [script]


def test_write_goes_through_a_link_and_keeps_it(workspace):
    (workspace.root / "link").symlink_to("target")
    files.write(workspace, "link", b"x", overwrite=False)
    assert (workspace.root / "link").is_symlink()
    assert (workspace.root / "target").read_bytes() == b"x"


def test_entries_put_folders_first_and_leave_out_git(workspace, outside):
    put(workspace.root, {"src/B": "22", "src/a": "1", "src/z/c": "", "src/.git/HEAD": ""})
    put(workspace.root, {os.fsdecode(b"src/caf\xe9"): ""})
    (workspace.root / "src/in").symlink_to("z")
    (workspace.root / "src/out").symlink_to(outside)
    assert files.entries(workspace, "src/") == [
        Entry("in", "src/in", True, 0, is_link=True),
        Entry("z", "src/z", True, 0),
        Entry("a", "src/a", False, 1),
        Entry("B", "src/B", False, 2),
        Entry("caf\ufffd", "src/caf\ufffd", False, 0),
        Entry("out", "src/out", False, 0, is_link=True),
    ]

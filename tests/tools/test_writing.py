import asyncio
import multiprocessing
import os

import pytest

from apps.tools import TOOLS, call
from apps.tools.base import Environment, Result, ToolError
from apps.workspaces.errors import WorkspaceError
from tests.support.gitserver import put


def preview(workspace, name, **arguments):
    return TOOLS[name].preview(TOOLS[name].parse(arguments), workspace)


def test_create_file_replaces_only_with_overwrite(use, workspace):
    assert use("create_file", path="a/b", content="é\n") == Result("Created a/b (3 bytes).")
    refused = use("create_file", path="a/b", content="other")
    assert refused.is_error
    assert "set overwrite" in refused.text
    assert (workspace.root / "a/b").read_bytes() == "é\n".encode()


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"caf\xe9\r\n", b"th\xe9\r\n"), (b"\0\1\2", b"th\xc3\xa9\n"), (b"", b"th\xc3\xa9\n")],
)
def test_an_overwritten_text_file_keeps_its_format(use, workspace, before, after):
    put(workspace.root, {"f": before})
    use("create_file", path="f", content="thé\n", overwrite=True)
    assert (workspace.root / "f").read_bytes() == after


def test_update_file_matches_what_read_file_showed_and_keeps_the_rest(use, workspace):
    script = put(workspace.root, {"f": b"\xef\xbb\xbfone \xc3\xa9\r\ntwo\nend"}) / "f"
    script.chmod(0o755)
    shown = "\n".join(line[2:] for line in use("read_file", path="f").text.split("\n"))

    result = use("update_file", path="f", old_text=shown, new_text=shown.replace("o", "0"))

    assert result == Result("Updated f: replaced 1 match, at line 1.")
    assert script.read_bytes() == b"\xef\xbb\xbf0ne \xc3\xa9\r\ntw0\nend"
    assert script.stat().st_mode & 0o777 == 0o755


def test_an_ambiguous_edit_needs_replace_all(use, workspace):
    file = put(workspace.root, {"f": "x\nx\n"}) / "f"
    assert "lines 1, 2" in use("update_file", path="f", old_text="x", new_text="y").text
    assert file.read_text() == "x\nx\n"
    use("update_file", path="f", old_text="x", new_text="y", replace_all=True)
    assert file.read_text() == "y\ny\n"


def test_several_edits_are_made_in_order_as_their_preview_showed(use, workspace):
    file = put(workspace.root, {"f": b"a = 1\r\nb = a\r\nold\r\n"}) / "f"
    edits = [
        {"old_text": "a", "new_text": "c", "replace_all": True},
        {"old_text": "b = c\nold\n", "new_text": "b = 2 * c\n"},
    ]
    assert "+b = 2 * c" in preview(workspace, "update_file", path="f", edits=edits)

    result = use("update_file", path="f", edits=edits)

    assert result == Result("Updated f: replaced 2 matches, from line 1; 1 match, at line 2.")
    assert file.read_bytes() == b"c = 1\r\nb = 2 * c\r\n"


GOOD = {"old_text": "one", "new_text": "1"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"edits": [GOOD, GOOD, GOOD]}, "Edit 2 of 3 failed, so none was made"),
        ({"edits": [GOOD, {"old_text": "two"}]}, "edits.1.new_text is missing"),
        ({"edits": [GOOD] * 51}, "50"),
        ({"edits": [GOOD], **GOOD}, "leave it out beside edits"),
        ({"edits": []}, "old_text is missing"),
        ({"old_text": "one"}, "new_text is missing"),
    ],
)
def test_edits_are_made_all_or_none(use, workspace, arguments, cause):
    file = put(workspace.root, {"f": "one two"}) / "f"
    result = use("update_file", path="f", **arguments)
    assert (result.is_error, cause in result.text, file.read_text()) == (True, True, "one two")


def tick_off(workspace, numbers):
    environment = Environment(workspace, workspace.logs / "call.log")

    async def side_by_side():
        edits = ({"path": "f", "old_text": f"<{n}>", "new_text": "done"} for n in numbers)
        await asyncio.gather(*(call(TOOLS["update_file"], edit, environment) for edit in edits))

    asyncio.run(side_by_side())


def test_edits_from_many_threads_and_processes_are_all_kept(workspace):
    put(workspace.root, {"f": "".join(f"<{number}>\n" for number in range(60))})
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.starmap(tick_off, [(workspace, range(start, 60, 2)) for start in (0, 1)])
    assert (workspace.root / "f").read_text() == "done\n" * 60


def test_delete_file_removes_a_link_and_not_its_target(use, workspace, tmp_path):
    put(workspace.root, {"target": "x"})
    for name, target in (("inner", "target"), ("outer", tmp_path), ("dangling", "none")):
        (workspace.root / name).symlink_to(target)
        assert f"-link to {target}\n" in preview(workspace, "delete_file", path=name)
        assert use("delete_file", path=name) == Result(f"Deleted {name}.")
    assert [path.name for path in workspace.root.iterdir()] == ["target"]


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("create_file", {"path": ".git/hooks/pre-commit", "content": ""}, "inside .git"),
        ("create_file", {"path": "src/.GIT", "content": ""}, "inside .git"),
        ("create_file", {"path": "alias/new", "content": ""}, "inside .git"),
        ("create_file", {"path": "src/a", "content": ""}, "already exists"),
        ("create_file", {"path": "src", "content": "", "overwrite": True}, "is a folder"),
        ("create_file", {"path": "new/", "content": ""}, "names a folder"),
        ("update_file", {"path": ".git/config", "old_text": "x", "new_text": ""}, "inside .git"),
        ("update_file", {"path": "none/a", "old_text": "x", "new_text": ""}, "does not exist"),
        ("update_file", {"path": "src/a", "old_text": "y", "new_text": ""}, "not in the file"),
        ("delete_file", {"path": "alias/config"}, "inside .git"),
        ("delete_file", {"path": "src"}, "is a folder"),
        ("delete_file", {"path": ""}, "is a folder"),
        ("delete_file", {"path": "../lock"}, "outside the workspace"),
        ("delete_file", {"path": "none"}, "does not exist"),
    ],
)
def test_a_call_and_its_preview_refuse_alike(use, workspace, name, arguments, cause):
    put(workspace.root, {".git/config": "x", "src/a": "x"})
    (workspace.root / "alias").symlink_to(".git")
    before = sorted(workspace.root.rglob("*"))

    with pytest.raises((ToolError, WorkspaceError), match=cause) as refusal:
        preview(workspace, name, **arguments)

    assert use(name, **arguments) == Result(str(refusal.value), is_error=True)
    assert sorted(workspace.root.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "arguments", "diff"),
    [
        (
            "create_file",
            {"path": "d/../new/f", "content": "x"},
            "--- /dev/null\n+++ b/new/f\n@@ -0,0 +1 @@\n+x\n\\ No newline at end of file\n",
        ),
        (
            "update_file",
            {"path": "f", "old_text": "b", "new_text": "c"},
            "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n é\n-b\n+c\n",
        ),
        ("delete_file", {"path": "f"}, "--- a/f\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-é\n-b\n"),
        ("delete_file", {"path": "pipe"}, "--- a/pipe\n+++ /dev/null\n"),
        ("delete_file", {"path": "bin"}, "Binary or very large files a/bin and /dev/null differ\n"),
    ],
)
def test_a_preview_is_the_diff_and_changes_nothing(workspace, name, arguments, diff):
    root = put(workspace.root, {"f": b"\xe9\r\nb\r\n", "bin": b"\0"})
    os.mkfifo(root / "pipe")
    assert preview(workspace, name, **arguments) == diff
    assert sorted(path.name for path in root.iterdir()) == ["bin", "f", "pipe"]
    assert (root / "f").read_bytes() == b"\xe9\r\nb\r\n"

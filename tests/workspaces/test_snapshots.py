"""Taking snapshots."""

import errno
import os
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.workspaces import git, snapshots
from apps.workspaces.errors import Missing, WorkspaceError
from apps.workspaces.snapshots import disk, objects
from apps.workspaces.workspace import Workspace
from tests.support.gitserver import commit, put

ODD_NAMES = ["-rf", "a\nb", 'q"\\', os.fsdecode(b"caf\xe9"), "git~1/x", ".git ", "é", ":(top)*"]


def contents(workspace, **options):
    tree = snapshots.take(workspace, **options).tree
    return files_of(workspace, tree)


def files_of(workspace, tree):
    deltas = snapshots.between(workspace, snapshots.EMPTY_TREE, tree)
    with snapshots.opened(workspace) as store:
        return {path: store.read(after.blob) for path, _, after in deltas}


def source_files(workspace):
    return files_of(workspace, snapshots.take_source(workspace))


def test_tree_is_the_one_that_git_would_make(workspace, tmp_path):
    put(workspace.root, {"a.b": "1", "a/b": "2", "a0": "", "a-/c/d": "3", "run": "4"})
    (workspace.root / "run").chmod(0o755)
    (workspace.root / "link").symlink_to("a")
    other = tmp_path / "other.git"
    git.run(other, "init", "--bare")
    git.run(other, f"--work-tree={workspace.root}", "add", "-A", cwd=workspace.root)

    assert snapshots.take(workspace).tree == git.run(other, "write-tree")


def test_bytes_are_exact_whatever_the_attributes_names_and_sizes(workspace):
    files = dict.fromkeys(ODD_NAMES, b"$Id$\r\n")
    files |= {".gitattributes": b"* text ident\n", "big": os.urandom(1000) * 3000}
    (workspace.root / "git~1").mkdir()
    for name, data in files.items():
        (workspace.root / name).write_bytes(data)

    assert contents(workspace) == files


def test_repositories_hide_nothing_but_their_own_folders(workspace):
    put(workspace.root, {"a": "1", "sub/b": "2", "sub/.GIT/c": "3", ".git/info/exclude": "a\n"})
    git.run(workspace.root / "sub/.git", "init")

    assert set(source_files(workspace)) == set(contents(workspace)) == {"a", "sub/b"}


def test_links_are_not_followed_and_pipes_are_not_opened(workspace, outside):
    (workspace.root / "out").symlink_to(outside)
    os.mkfifo(workspace.root / "pipe")
    os.mkfifo(workspace.root / ".gitignore")

    assert contents(workspace) == {"out": os.fsencode(outside)}


@pytest.mark.parametrize(
    ("top", "nested"),
    [
        ("*.o\n!keep.o", "!b.o"),
        ("*.o", "!build"),
        ("*\n!*/\n!*.py", ""),
        ("build/\n!build/a.py", "*"),
        ("/build\nsrc/*\n!src/build", "/a.py"),
        ("src/**\n!src/build/\n!**/a.py", ""),
        ("**/build/*.o\nsrc/**/deep", ""),
        ("\ufeff[a-b].o\r\n[!a].py  \r\n#c\r\n[[:upper:]]*", "[\n\\\n[z-a]"),
        ("\\#c\n\\!d\nsp\\ \né*\n?.py/", "**/"),
        ("*/\n", ""),
        ("src[+-9]a.py\nbuild[[:punct:]]\n?[+-9]o", ""),
        ("src/*/\n***.o\n[]x]", "!/**/"),
    ],
)
def test_ignores_what_git_ignores(workspace, top, nested):
    names = ["a.py", "b.py", "a.o", "b.o", "keep.o", "#c", "!d", "sp ", "Up", "éa", "]"]
    folders = ["", "build/", "src/", "src/build/", "src/build/deep/"]
    put(workspace.root, {folder + name: "" for folder in folders for name in names})
    put(workspace.root, {".gitignore": top, "src/.gitignore": nested})

    by_git = git.unignored(git.own_repository(workspace), workspace.root, workspace.root)

    assert set(contents(workspace)) == set(map(str, by_git))


def test_frozen_rules_outlast_the_files_that_held_them(workspace):
    put(workspace.root, {".gitignore": "*.log\n", "cache/.gitignore": "*\n"})
    start = snapshots.take(workspace)
    (workspace.root / "cache/.gitignore").unlink()
    put(workspace.root, {".gitignore": "hidden\n", "hidden": "", "a.log": "", "cache/x": ""})

    assert set(contents(workspace, rules=start.rules)) == {".gitignore", "hidden"}
    assert snapshots.take(workspace, rules=start.rules).rules == start.rules
    assert set(contents(workspace)) == {".gitignore", "a.log", "cache/x"}


def test_kept_paths_count_though_ignored(workspace):
    put(workspace.root, {"out/deep/old": "1", "out/gone": ""})
    start = snapshots.take(workspace)
    (workspace.root / "out/gone").unlink()
    put(workspace.root, {".gitignore": "*\n", "out/deep/old": "2", "out/deep/new": "3"})

    assert contents(workspace, keep=start.tree) == {"out/deep/old": b"2"}
    assert len(source_files(workspace)) == 3


def test_rewrite_with_the_same_size_and_time_is_seen(workspace):
    file = workspace.root / "a"
    for number in range(100, 150):
        file.write_text(str(number))
        os.utime(file, (1, 1))
        assert contents(workspace) == {"a": b"%d" % number}


def test_taking_and_comparing_start_no_process(workspace, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    put(workspace.root, {"a/b": "1", ".gitignore": "c"})

    assert set(contents(workspace)) == {"a/b", ".gitignore"}


@pytest.mark.parametrize("cache_is_lost", [False, True])
def test_what_cannot_be_read_keeps_its_last_version(workspace, monkeypatch, cache_is_lost):
    put(workspace.root, {"shut": "1", "folder/shut/deep/a": "2", "folder/shut/b": "3", "big": "4"})
    start = snapshots.take(workspace)
    put(workspace.root, {"shut": "5", "big": "too long"})
    if cache_is_lost:
        (workspace.base / "git/listings.json").write_text('{"half')
    real_open = os.open

    def refusing(name, *arguments, **options):  # modes don't stop root, who may run the tests
        if name == "shut":
            raise PermissionError(errno.EACCES, "Permission denied")
        return real_open(name, *arguments, **options)

    monkeypatch.setattr(os, "open", refusing)
    monkeypatch.setattr(disk, "MAX_FILE_BYTES", 5)

    assert snapshots.take(workspace, keep=start.tree if cache_is_lost else "") == start


def test_folders_past_the_depth_limit_are_left_out(workspace):
    deepest = "d/" * disk.MAX_DEPTH
    put(workspace.root, {f"{deepest}a": "", f"{deepest}d/b": "", f"{deepest}a.log": ""})
    put(workspace.root, {".gitignore": "*.log"})

    assert set(contents(workspace)) == {".gitignore", f"{deepest}a"}


def test_snapshots_survive_each_other_and_a_tree_that_keeps_changing(workspace, outside):
    put(workspace.root, {"still": "1"})
    churn = 'while :; do mkdir x; echo 1 > x/a; rm -r x; ln -s "$0" x; rm x; : > x; rm x; done'
    with subprocess.Popen(["sh", "-c", churn, outside], cwd=workspace.root) as command:
        try:
            with ThreadPoolExecutor(4) as pool:
                seen = list(pool.map(contents, [workspace] * 200))
        finally:
            command.kill()

    assert all({"still"} <= set(files) <= {"still", "x", "x/a"} for files in seen)


def test_snapshots_outlive_garbage_collection(workspace):
    put(workspace.root, {"a": "packed"})
    git_dir = git.own_repository(workspace)
    first = snapshots.take(workspace).tree
    git.run(git_dir, "tag", "first", first)
    put(workspace.root, {"a": "loose"})
    second = snapshots.take(workspace).tree
    for file in git_dir.glob("objects/??/*"):
        os.utime(file, (1, 1))

    git.run(git_dir, "gc")

    (delta,) = snapshots.between(workspace, first, second)
    assert "-packed" in snapshots.describe(workspace, [delta])[0].text
    assert files_of(workspace, first) == {"a": b"packed"}


@pytest.mark.parametrize("is_committed", [False, True])
def test_many_files_share_a_pack_and_outlive_the_workspaces_own_git(workspace, is_committed):
    files = {f"d{n % 3}/{n}": b"%d\n" % n for n in range(3 * objects.MAX_LOOSE)}
    files["large"] = os.urandom(objects.CHUNK_BYTES + 1)
    (commit if is_committed else put)(workspace.root, files)
    put(workspace.root, uncommitted := {"d1/1": b"edited", "new": b""})

    tree = snapshots.take_source(workspace)
    workspace.clear()

    assert files_of(workspace, tree) == files | uncommitted
    assert len(list(workspace.base.glob("git/objects/??/*"))) < 2 * objects.MAX_LOOSE
    snapshots.apply(workspace, snapshots.between(workspace, snapshots.EMPTY_TREE, tree))
    assert snapshots.take(workspace).tree == tree


@pytest.mark.parametrize("blob", ["../../lock", "0" * 40])
def test_unknown_blob_is_refused(workspace, blob):
    with pytest.raises(Missing), snapshots.opened(workspace) as store:
        store.read(blob)


def test_deleted_workspace_is_refused(workspace):
    workspace.delete()

    with pytest.raises(WorkspaceError, match="No such file"):
        snapshots.take(workspace)


def test_zip_and_fork_keep_bytes_modes_and_links(workspace, tmp_path):
    attributes = "* export-ignore export-subst\n"
    put(workspace.root, {".gitattributes": attributes, "d/run": "$Format:%H$", ODD_NAMES[3]: ""})
    (workspace.root / "d/run").chmod(0o755)
    (workspace.root / "link").symlink_to("d/run")
    tree = snapshots.take(workspace).tree
    copy = Workspace(tmp_path / "copy")

    snapshots.fork(workspace, tree, copy)

    assert snapshots.take(copy).tree == tree
    with snapshots.archive(workspace, tree) as file, zipfile.ZipFile(file) as zipped:
        found = {e.filename: (e.external_attr >> 16, zipped.read(e)) for e in zipped.infolist()}
    assert found == {
        ".gitattributes": (0o100644, attributes.encode()),
        "caf%E9": (0o100644, b""),
        "d/run": (0o100755, b"$Format:%H$"),
        "link": (0o120000, b"d/run"),
    }

import os
import shutil

import pytest

from apps.workspaces.errors import Missing, TooLarge, WorkspaceError
from apps.workspaces.sources import copying
from apps.workspaces.sources.folder import copy_folder
from tests.support.gitserver import commit, git, put


@pytest.fixture
def sources(tmp_path):
    (tmp_path / "sources").mkdir()
    return tmp_path / "sources"


@pytest.fixture
def shop(sources):
    commit(sources / "shop", {".gitignore": "*.log\n", "src/cart.py": "1", "kept.log": "tracked"})
    return commit(sources / "shop", {"src/cart.py": "2", "gone.txt": "x"}, "Second")


@pytest.fixture
def copy(workspace, sources):
    def run(folder, **limits):
        defaults = {"roots": [sources], "private": [workspace.base.parent], "max_bytes": 2**20}
        copy_folder(workspace, str(folder), **defaults | limits)
        return workspace.root

    return run


def names(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return {str(path) for path in found if path.parts[0] != ".git"}


def state(folder):
    status = git(folder, "status", "--short", "--branch").replace("...origin/main", "")
    return status, git(folder, "log", "--format=%H %s"), git(folder, "diff", "--cached")


def fingerprint(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_nlink) for path in folder.rglob("*")}


def test_two_processes_make_the_same_copy_as_one(copy, shop, monkeypatch):
    commit(shop, {f"d{number % 2}/{number}": str(number) for number in range(9)})
    (shop / "z-link").symlink_to("kept.log")
    commit(shop / "z-nested", {"inner": "1"})
    monkeypatch.setattr(copying, "MANY_FILES", 8)

    made = copy(shop)

    assert state(made) == state(shop)
    assert (made / "z-link").is_symlink() and state(made / "z-nested") == state(shop / "z-nested")


def test_the_second_process_says_what_it_could_not_copy(sources, tmp_path, monkeypatch):
    items = list(copying.find(put(sources, dict.fromkeys("abcd", "")), "abcd"))
    (sources / "d").unlink()
    monkeypatch.setattr(copying, "MANY_FILES", 2)

    with pytest.raises(WorkspaceError, match=r"^d does not exist"):
        copying.copy(items, put(tmp_path / "copy", {"other": ""}))


def test_a_copy_is_in_the_same_state_as_its_untouched_original(copy, shop):
    git(shop, "switch", "-c", "fix/total")
    git(shop, "tag", "-am", "First release", "v1")
    git(shop, "gc", "--quiet")
    git(put(shop, {"staged.py": "s"}), "add", "staged.py")
    put(shop, {"src/cart.py": "3", "new.sh": "n", "debug.log": "", "mine.txt": ""})
    put(shop, {".git/info/exclude": "mine.txt\n"})
    (shop / "gone.txt").unlink()
    (shop / "new.sh").chmod(0o755)
    before = fingerprint(shop)

    root = copy(shop)

    assert fingerprint(shop) == before
    assert state(root) == state(shop)
    assert names(root) == {".gitignore", "kept.log", "new.sh", "src/cart.py", "staged.py"}
    assert (root / "new.sh").stat().st_mode & 0o777 == 0o755
    shutil.rmtree(shop)
    git(root, "fsck", "--strict")
    assert git(root, "describe") == "v1\n"


def test_config_hooks_and_remotes_neither_run_nor_come_along(copy, shop, tmp_path):
    program = put(shop, {".git/hooks/post-index-change": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    program /= ".git/hooks/post-index-change"
    git(shop, "remote", "add", "origin", "https://user:token@forge.invalid/shop")
    git(shop, "update-ref", "refs/remotes/origin/main", "HEAD")
    put(shop, {".gitattributes": "* filter=spy\n"})
    for key in ("core.fsmonitor", "core.pager", "filter.spy.clean"):
        git(shop, "config", key, program)
    program.chmod(0o755)

    root = copy(shop)

    assert git(root, "remote") == git(root, "branch", "--remotes") == ""
    assert "hooks" not in (root / ".git/config").read_text()
    assert not (root / ".git/hooks").exists()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["worktree", "add", "-b", "side", "../other"],
        ["worktree", "add", "--detach", "../other", "HEAD~"],
        ["clone", "--depth=1", "--no-local", ".", "../other"],
        ["clone", "--shared", ".", "../other"],
    ],
    ids=["worktree", "detached", "shallow", "borrowed objects"],
)
def test_every_kind_of_checkout_gives_a_repository_that_stands_alone(copy, shop, arguments):
    git(shop, *arguments)
    other = put(shop.with_name("other"), {"src/cart.py": "changed"})
    expected = state(other)

    root = copy(other)

    shutil.rmtree(shop)
    assert state(root) == expected


@pytest.mark.parametrize("option", ["--object-format=sha1", "--object-format=sha256"])
def test_a_repository_without_a_commit_keeps_its_branch_and_split_index(copy, sources, option):
    fresh = put(sources / "fresh", {"a.txt": "x"})
    git(fresh, "init", "--initial-branch=trunk", option)
    git(fresh, "update-index", "--split-index", "--add", "a.txt")
    assert git(copy(fresh), "status", "-sb") == "## No commits yet on trunk\nA  a.txt\n"


def test_a_tree_checked_out_with_crlf_stays_unmodified(copy, sources):
    origin = commit(sources / "origin", {"a.txt": "one\ntwo\n"})
    git(origin, "clone", "--config=core.autocrlf=true", ".", "../windows")
    root = copy(sources / "windows")
    assert (root / "a.txt").read_bytes() == b"one\r\ntwo\r\n"
    assert git(root, "status", "--short") == ""


def test_a_read_only_repository_of_another_user_is_copied(copy, shop):
    expected = state(shop)
    for path in (shop, *shop.rglob("*")):
        # Only root can give files away; for anyone else, being read-only is what is tested.
        if os.geteuid() == 0:
            os.chown(path, 54321, 54321)
        path.chmod(path.stat().st_mode & ~0o222)
    assert state(copy(shop)) == expected


def test_nested_repositories_and_submodules_stay_repositories(copy, shop, sources):
    library = commit(sources / "library", {"lib.py": "x", ".gitignore": "*.o\n", "kept.o": ""})
    git(shop, "submodule", "add", library, "vendor")
    git(shop, "submodule", "add", library, "absent")
    git(shop, "commit", "-m", "Add the library")
    git(shop, "submodule", "deinit", "absent")
    put(shop, {"vendor/lib.o": ""})
    commit(shop / "nested", {"n.py": "x"})

    root = copy(shop)

    assert {"vendor/lib.py", "vendor/kept.o", "nested/n.py"} <= names(root)
    assert not (root / "vendor/lib.o").exists()
    assert {path.parent for path in root.rglob(".git")} == {root, root / "vendor", root / "nested"}
    assert state(root / "nested") == state(shop / "nested")
    assert git(root / "vendor", "log", "--format=%H") == git(library, "log", "--format=%H")
    assert state(root) == state(shop)


def test_a_subfolder_obeys_the_repositorys_ignores_and_takes_no_history(copy, shop):
    root = copy(put(shop / "src", {"debug.log": "", "new.py": ""}))
    assert sorted(path.name for path in root.iterdir()) == ["cart.py", "new.py"]


def test_a_folder_that_its_repository_ignores_is_still_copied(copy, shop):
    assert names(copy(put(shop / "old.log", {"a.py": ""}))) == {"a.py"}


def test_a_plain_folder_honours_gitignore_and_keeps_links(copy, sources, outside):
    odd = os.fsdecode(b"caf\xe9\n.txt")
    plain = put(sources / "plain", {".gitignore": "build/\n", "build/a": "", "b/c": "", odd: ""})
    (plain / "link").symlink_to(outside / "secret.txt")
    os.mkfifo(plain / "pipe")

    root = copy(plain)

    assert names(root) == {".gitignore", "b/c", "link", odd}
    assert (root / "link").readlink() == outside / "secret.txt"
    assert not (root / ".git").exists()


def test_links_in_the_original_bring_in_nothing_from_outside(copy, shop, outside):
    commit(shop, {"docs/secret.txt": "harmless"})
    shutil.rmtree(shop / "docs")
    (shop / "docs").symlink_to(outside)
    (shop / ".git/objects/pack/pack-a.pack").symlink_to(outside / "secret.txt")

    root = copy(shop)

    assert (root / "docs").is_symlink()
    assert not (root / ".git/objects/pack/pack-a.pack").exists()


def test_history_is_taken_from_outside_the_roots_only_for_its_own_worktree(copy, sources, outside):
    commit(outside, {"a.txt": "x"})
    git(outside, "worktree", "add", sources / "linked")
    git(outside, "clone", "--shared", ".", sources / "borrower")
    put(sources / "pointer", {".git": f"gitdir: {outside}/.git\n"})
    put(sources / "impostor", {".git": (sources / "linked/.git").read_text()})

    for name in ("pointer", "impostor", "borrower"):
        with pytest.raises(WorkspaceError, match="history is kept outside"):
            copy(sources / name)
    assert state(copy(sources / "linked")) == state(sources / "linked")


def test_a_private_folder_is_left_out_of_a_source_and_is_no_source(copy, shop):
    private = put(shop / "var/data", {"secret.key": "x"})
    commit(private / "workspace", {"theirs.py": "x"})

    for folder in (private, private / "workspace"):
        with pytest.raises(WorkspaceError, match="own data"):
            copy(folder, private=[private])
    assert not (copy(shop, private=[private]) / "var").exists()


@pytest.mark.parametrize("include_credentials", [False, True])
def test_a_private_file_is_left_out_even_if_no_rule_ignores_it(copy, shop, include_credentials):
    put(shop, {".env": "the server's", "src/.env": "the project's"})

    root = copy(shop, private=[shop / ".env"], include_credentials=include_credentials)

    assert {name for name in names(root) if name.endswith(".env")} == {"src/.env"}


@pytest.mark.parametrize("typed", [" {shop}/ \n", '"{shop}"', "'~/shop'", "{shop}/src/.."])
def test_a_path_is_accepted_as_people_type_it(copy, shop, monkeypatch, typed):
    monkeypatch.setenv("HOME", str(shop.parent))
    assert "src/cart.py" in names(copy(typed.format(shop=shop)))


@pytest.mark.parametrize(
    ("typed", "kind", "cause"),
    [
        ("{sources}/../outside", WorkspaceError, "outside the source folders"),
        ("{sources}/link", WorkspaceError, "outside the source folders"),
        ("{sources}-sibling", WorkspaceError, "outside the source folders"),
        ("{sources}/none", Missing, "does not exist"),
        ("{sources}/a.txt", WorkspaceError, "is a file"),
        ("{sources}/.git", WorkspaceError, "git's own data"),
        ("{sources}/a\0b", WorkspaceError, "full path"),
        ("{sources}/" + "a" * 300, WorkspaceError, "too long"),
        ("shop", WorkspaceError, "full path"),
        ("", WorkspaceError, "full path"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_bad_source_is_refused_with_its_cause(copy, sources, outside, typed, kind, cause):
    put(sources, {"a.txt": "", ".git/config": ""})
    (sources / "link").symlink_to(outside)
    with pytest.raises(kind, match=cause):
        copy(typed.format(sources=sources))


def test_the_size_limit_counts_history_but_not_ignored_files(copy, shop, workspace):
    put(shop, {"huge.log": bytes(200_000)})
    assert "src/cart.py" in names(copy(shop, max_bytes=100_000))

    workspace.clear()
    commit(shop, {"blob": os.urandom(60_000)})
    with pytest.raises(TooLarge, match="100,000 bytes"):
        copy(shop, max_bytes=100_000)
    assert list(workspace.root.iterdir()) == []

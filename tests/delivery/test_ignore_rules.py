"""A change counts if git would count it, by the index and by every kind of ignore file."""

import os
import subprocess

import pytest

from apps.contexts.models import Context
from apps.workspaces import snapshots
from apps.workspaces.snapshots import tracked
from tests.support.gitserver import commit, git, put
from tests.support.projects import run

from .looks import paths, tab, zipped
from .steps import save_token


def test_what_git_tracks_counts_although_it_is_ignored(owner, shop):
    commit(shop, {".gitignore": "lib/"})
    chat = owner.chat(source=str(shop))
    git(chat.workspace, "mv", "lib/tax.py", "lib/vat.py")
    put(chat.workspace, {"lib/built.o": ""})

    assert paths(chat) == ["lib/tax.py", "lib/vat.py"]


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
@pytest.mark.parametrize("form", ["--index-version=3", "--index-version=4", "--split-index"])
def test_every_form_of_the_index_is_read(tmp_path, form, hashes):
    long = "a/" + "x" * 200
    git(tmp_path, "init", f"--object-format={hashes}", "r")
    root = commit(tmp_path / "r", {long: "", "a/b/c": "", "é": "", "dropped": ""})
    git(root, "config", "splitIndex.maxPercentChange", "100")
    git(root, "update-index", form)
    git(put(root, {"later": ""}), "add", "--intent-to-add", "later")
    git(root, "rm", "--cached", "dropped")

    assert tracked.paths_in(root, "", tmp_path) == {"a/", long, "a/b/", "a/b/c", "later", "é"}
    (root / ".git/index").write_bytes(b"not an index" * 10)
    assert tracked.paths_in(root, "", tmp_path) == set()


def test_a_sparse_index_gives_the_files_that_are_checked_out(tmp_path):
    root = commit(tmp_path / "r", {"in/a": "", "out/b": ""})
    git(root, "sparse-checkout", "set", "--cone", "--sparse-index", "in")

    assert "in/a" in tracked.paths_in(root, "", tmp_path)


def test_an_unchanged_index_starts_no_process(owner, shop, monkeypatch):
    commit(shop, {".gitignore": "lib/"})
    owner.chat({"cart.py": b"new"}, source=str(shop))
    workspace = Context.objects.get().workspace
    snapshots.take(workspace)
    monkeypatch.delattr(subprocess, "Popen")

    assert snapshots.versions_in(workspace, snapshots.take(workspace).tree, ["lib/tax.py"])


def test_what_a_nested_repository_tracks_counts_too(owner, shop):
    commit(shop / "inner", {".gitignore": "lib/", "lib/old.py": "1"})
    chat = owner.chat(source=str(shop))
    git(chat.workspace / "inner", "mv", "lib/old.py", "lib/new.py")

    assert paths(chat) == ["inner/lib/new.py", "inner/lib/old.py"]


@pytest.fixture
def global_ignore(tmp_path, monkeypatch):
    """The file is a link into a folder of dotfiles, and was saved on Windows."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    put(tmp_path, {"dotfiles/rules": "\ufeff.env\r\n.idea/\r\n*.bak\r\n"})
    (tmp_path / "xdg/git").mkdir(parents=True)
    (tmp_path / "xdg/git/ignore").symlink_to(tmp_path / "dotfiles/rules")


@pytest.mark.parametrize("kind", ["repository", "subfolder", "plain", "ignored", "clone"])
def test_the_global_ignore_file_holds_for_new_files_and_the_agents_git(
    owner, shop, forge, model, global_ignore, kind
):
    save_token(owner, forge.host)
    put(shop, {".gitignore": "scratch/*", "scratch/a.py": "", "../plain/a.py": ""})
    sources = {
        "repository": shop,
        "subfolder": shop / "lib",
        "plain": shop.parent / "plain",
        "ignored": shop / "scratch",
        "clone": forge.url("shop"),
    }
    chat = owner.chat(source=str(sources[kind]), autonomy="auto")
    made = {".env": "", "x/.idea/a.xml": "", "x/.gitignore": "!kept.bak", "x/kept.bak": ""}
    put(chat.workspace, made)
    assert paths(chat) == ["x/.gitignore", "x/kept.bak"]

    assert "x/kept.bak" in run(chat, model, "git init -q && git add --all && git ls-files")

    assert paths(chat) == ["x/.gitignore", "x/kept.bak"]
    assert ".env" not in zipped(chat)


def test_a_linked_worktree_keeps_its_repositorys_exclude_file(owner, shop):
    git(put(shop, {".git/info/exclude": "mine.txt"}), "worktree", "add", "../other")

    chat = owner.chat({"mine.txt": b"", "new.py": b""}, source=str(shop.parent / "other"))

    assert paths(chat) == ["new.py"]


def test_a_source_that_is_ignored_whole_keeps_the_other_rules(owner, shop):
    put(shop, {".gitignore": "*.log\nscratch/*", "scratch/a.py": ""})

    assert paths(owner.chat({"b.py": b"", "b.log": b""}, source=str(shop / "scratch"))) == ["b.py"]


def test_rules_above_that_allow_only_some_files_hold(owner, shop):
    commit(shop, {".gitignore": "*\n!*/\n!*.py\n"})
    chat = owner.chat({"x/b.py": b"", "x/b.txt": b""}, source=str(shop / "lib"))

    assert paths(chat) == ["x/b.py"]


def test_a_file_that_the_source_names_as_its_rules_is_not_shown(owner, shop, tmp_path):
    git(shop, "config", "core.excludesFile", put(tmp_path, {"key": "hush"}) / "key")
    put(shop, {".git/info/exclude": "mine.txt"})
    (shop / ".gitignore").unlink()
    (shop / ".gitignore").symlink_to(tmp_path / "key")

    chat = owner.chat({"hush": b""}, source=str(shop / "lib"))

    assert (chat.workspace.parent / "home/.config/git/ignore").read_text() == "mine.txt\n"
    assert paths(chat) == []


def test_a_nested_repository_goes_by_its_own_rules_only(owner, shop, global_ignore):
    put(commit(shop / "inner", {"a": ""}), {".git/info/exclude": "/mine.txt"})
    files = dict.fromkeys(["inner/mine.txt", "inner/.env", "inner/x.log", "mine.txt"], b"")

    assert paths(owner.chat(files, source=str(shop))) == ["inner/x.log", "mine.txt"]


def test_the_tab_names_a_file_that_was_renamed_to_an_ignored_name(owner, shop):
    commit(shop, {".gitignore": "lib/", "lib/other.py": ""})
    chat = owner.chat(source=str(shop))
    (chat.workspace / "lib/tax.py").rename(chat.workspace / "lib/vat.py")

    assert "never taken out: lib/vat.py." in tab(chat)


def test_the_tab_says_that_an_ignored_upload_stays_behind(owner, shop):
    assert "never taken out: run.log." in tab(owner.chat({"run.log": b"1"}, source=str(shop)))


def test_new_files_count_in_a_source_that_is_ignored_whole(owner, shop):
    put(shop, {".gitignore": "*", "scratch/a.py": ""})

    assert paths(owner.chat({"b.py": b""}, source=str(shop / "scratch"))) == ["b.py"]

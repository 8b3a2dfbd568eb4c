"""Deleting files, and the warning before a conversation with unsaved work is deleted."""

import subprocess

from apps.contexts.models import Context
from tests.support.downloads import body
from tests.support.gitserver import commit, git, put

from .looks import paths, tab, warning, zipped


def test_delete_warns_after_the_diff_was_only_fetched(owner, shop):
    body((chat := owner.chat({"cart.py": b"new"}, source=str(shop))).call("GET", "/diff"))

    assert "have not been taken out" in warning(chat)


def test_delete_names_new_branches_and_ignored_files(owner, shop):
    git(shop, "branch", "older")
    commit(shop, {"more": ""})
    chat, untouched = (owner.chat(source=str(shop)) for _ in range(2))
    git(chat.workspace, "switch", "-c", "fix")
    commit(chat.workspace, {"cart.py": "new"})
    git(chat.workspace, "switch", "-")
    put(chat.workspace, {"results.log": "42"})
    put(untouched.workspace, {"node_modules/a.js": ""})

    page = warning(chat)

    assert ">fix</code>" in page
    assert ">results.log</code>" in page
    assert not warning(untouched)


def test_delete_names_commits_left_on_a_detached_head_until_they_are_merged(owner, shop):
    commit(shop, {"more": ""})
    chat = owner.chat(source=str(shop))
    git(chat.workspace, "switch", "--detach", "HEAD~")
    git(chat.workspace, "switch", "--detach", "main")
    left = git(commit(chat.workspace, {"cart.py": "new"}), "rev-parse", "HEAD")[:12]
    git(chat.workspace, "switch", "main")
    assert f">detached HEAD {left}</code>" in warning(chat)

    git(chat.workspace, "merge", left)
    commit(chat.workspace, {"cart.py": "newer"})
    zipped(chat)
    assert not warning(chat)


def test_delete_names_stashes_and_the_work_of_nested_repositories(owner, shop):
    git(commit(shop / "inner", {"a": "1"}), "branch", "older")
    commit(shop / "inner", {"a": "2"})
    chat = owner.chat(source=str(shop))
    git(put(chat.workspace, {"cart.py": "new"}), "stash")
    git(put(chat.workspace / "inner", {"a": "3"}), "stash")

    assert ">stash, stash in inner/</code>" in warning(chat)


def test_files_deletes_a_folder_but_nothing_that_its_links_lead_to(owner, shop, tmp_path):
    chat = owner.chat({"lib/deep/new.py": b"", "docs/a.md": b""}, source=str(shop))
    (chat.workspace / "lib/out").symlink_to(put(tmp_path / "outside", {"a": ""}))
    (chat.workspace / "alias").symlink_to("docs")
    (chat.workspace / "lib/deep").chmod(0o555)
    assert "files/delete/?path=lib" in owner.browser.get(f"{chat.url}files/?path=lib").text
    assert "files/delete/" not in owner.browser.get(f"{chat.url}files/").text

    for path in ("lib", "alias"):
        assert f"Deleted {path}." in owner.press(f"{chat.url}files/delete/?path={path}").text

    assert paths(chat) == ["docs/a.md", "lib/tax.py"]
    assert (tmp_path / "outside/a").exists()
    recorded = Context.objects.get().uploads.filter(blob="").values_list("path", flat=True)
    assert set(recorded) == {"alias", "lib/tax.py", "lib/deep/new.py", "lib/out"}


def test_a_very_deep_folder_stops_neither_the_warning_nor_its_deletion(owner, shop):
    chat = owner.chat({"cart.py": b"new"}, source=str(shop))
    subprocess.run(["mkdir", "-p", "d/" * 1100], cwd=chat.workspace, check=True)

    assert "have not been taken out" in warning(chat)
    assert "Deleted d." in owner.press(f"{chat.url}files/delete/?path=d").text


def test_files_deletes_a_file_but_not_the_workspace_or_git(owner, shop):
    chat = owner.chat(source=str(shop))

    assert "Deleted lib/tax.py." in owner.press(f"{chat.url}files/delete/?path=lib/tax.py").text
    for path in ("", "lib/..", ".git", ".git/HEAD", "../home", "missing"):
        assert "Deleted" not in owner.press(f"{chat.url}files/delete/?path={path}").text

    assert (chat.workspace / "lib").is_dir()
    assert paths(chat) == ["lib/tax.py"]
    assert ">lib/tax.py</code>" in tab(chat)

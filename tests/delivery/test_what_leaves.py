"""The tab, the patch, the zip, a push, Apply and Delete's warning agree on what the changes are."""

import os
import shutil
import subprocess
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from apps.contexts.models import Context
from apps.workspaces import snapshots
from apps.workspaces.snapshots import tracked
from tests.support.downloads import body
from tests.support.gitserver import commit, git, put
from tests.support.projects import run

from .steps import apply, push, refusal, save_token


def paths(chat):
    return chat.call("GET", "/pending").json()["paths"]


def tab(chat):
    return chat.person.browser.get(f"{chat.url}changes/").text


def zipped(chat):
    return ZipFile(BytesIO(body(chat.call("GET", "/zip")))).namelist()


def attach(chat, name):
    chat.person.press(f"{chat.url}send/", text="See", files=[SimpleUploadedFile(name, b"seen")])
    chat.settle()


def name_in_a_message(chat, *names):
    assert chat.call("POST", "/messages", {"text": "See", "attachments": names}).status_code < 300
    chat.settle()


def git_apply(chat, folder, tmp_path):
    git(folder, "apply", put(tmp_path, {"p": body(chat.call("GET", "/diff"))}) / "p")


def warning(chat):
    redirect = chat.person.press(f"{chat.url}delete/")["HX-Redirect"]
    return "" if redirect == "/" else chat.person.browser.get(redirect).text


def test_an_attachment_stays_behind_but_a_copy_of_it_leaves(owner, shop, model):
    attach(chat := owner.chat(source=str(shop)), "shot.txt")
    put(chat.workspace, {"docs/shot.txt": "seen"})

    assert paths(chat) == ["docs/shot.txt"]
    assert "never taken out: attachments/shot.txt" in tab(chat)
    assert "attachments/shot.txt" not in zipped(chat)
    assert apply(chat).status_code == 200
    assert not (shop / "attachments").exists()
    assert (paths(chat), warning(chat)) == ([], "")


def test_an_attachment_stays_out_of_the_zip_without_a_source(owner, model):
    attach(chat := owner.chat({"a.py": b"a"}), "shot.txt")

    assert zipped(chat) == ["a.py"]


def test_attaching_an_existing_file_hides_nothing(owner, shop, model):
    chat = owner.chat({"cart.py": b"new", "mine.py": b"1", "shot.txt": b"2"}, source=str(shop))
    name_in_a_message(chat, "cart.py", "shot.txt")
    name_in_a_message(chat, "mine.py")

    assert paths(chat) == ["cart.py", "mine.py"]
    assert all(f">{name}</code>" in tab(chat) for name in paths(chat))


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

    assert snapshots.version_in(workspace, snapshots.take(workspace).tree, "lib/tax.py")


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


def test_the_patch_applies_under_a_repositorys_local_attributes(owner, shop, tmp_path):
    commit(put(shop, {".git/info/attributes": "*.c ident"}), {"a.c": "$Id: 1f $\n"})

    git_apply(owner.chat({"a.c": b"$Id: 1f $\nb\n"}, source=str(shop)), shop, tmp_path)

    assert (shop / "a.c").read_text().endswith(" $\nb\n")


def test_and_under_the_attributes_file_that_gits_settings_name(owner, shop, tmp_path):
    (rules := tmp_path / "attributes").write_text("*.c ident\n")
    git(shop, "config", "core.attributesFile", str(rules))
    commit(shop, {"a.c": "$Id: 1f $\n"})

    git_apply(owner.chat({"a.c": b"$Id: 1f $\nb\n"}, source=str(shop)), shop, tmp_path)

    assert (shop / "a.c").read_text().endswith(" $\nb\n")


def test_the_tab_says_that_an_ignored_upload_stays_behind(owner, shop):
    assert "never taken out: run.log." in tab(owner.chat({"run.log": b"1"}, source=str(shop)))


@pytest.mark.parametrize("applied_in", [".", "lib"])
def test_a_subfolder_keeps_the_rules_above_and_its_patch_applies(owner, shop, tmp_path, applied_in):
    commit(shop, {".gitignore": "*.log\n/lib/out/\n/top.py\n"})
    files = {"tax.py": b"20\n", "top.py": b"", "x.log": b"", "out/a": b""}
    chat = owner.chat(files, source=str(shop / "lib"))

    git_apply(chat, shop / applied_in, tmp_path)

    assert git(shop, "status", "--short", "--ignored") == " M lib/tax.py\n?? lib/top.py\n"


def test_new_files_count_in_a_source_that_is_ignored_whole(owner, shop):
    put(shop, {".gitignore": "*", "scratch/a.py": ""})

    assert paths(owner.chat({"b.py": b""}, source=str(shop / "scratch"))) == ["b.py"]


def test_the_patch_applies_to_files_that_git_converts(owner, shop, tmp_path):
    rules = "*.rc text working-tree-encoding=UTF-16LE eol=crlf\n*.c ident\n"
    old, new = "a\r\n".encode("utf-16-le"), "a\r\nb\r\n".encode("utf-16-le")
    commit(shop, {".gitattributes": rules, "lib/a.rc": old, "lib/a.c": "$Id: 1f $\n"})
    chat = owner.chat({"a.rc": new, "a.c": b"$Id: 1f $\nb\n"}, source=str(shop / "lib"))

    git_apply(chat, shop, tmp_path)

    assert (shop / "lib/a.rc").read_bytes() == new
    assert (shop / "lib/a.c").read_text().endswith(" $\nb\n")


def test_a_file_meant_for_lfs_is_not_pushed_whole(clone):
    chat = clone({".gitattributes": b"*.bin filter=lfs", "big.bin": b"\0" * 2000})
    assert "can't store big.bin in Git LFS" in refusal(push(chat))

    put(chat.workspace, {"big.bin": "version https://git-lfs.github.com/spec/v1\n"})
    assert push(chat).status_code == 201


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


def test_the_apply_page_names_a_backup_only_while_it_is_kept(owner, shop):
    backup = apply(chat := owner.chat({"cart.py": b"new"}, source=str(shop))).json()["backup"]
    assert backup in owner.browser.get(f"{chat.url}apply/").text

    shutil.rmtree(backup)

    page = owner.browser.get(f"{chat.url}apply/").text
    assert backup not in page
    assert "Its backup is no longer kept." in page


def test_files_deletes_a_file_but_not_the_workspace_or_git(owner, shop):
    chat = owner.chat(source=str(shop))

    assert "Deleted lib/tax.py." in owner.press(f"{chat.url}files/delete/?path=lib/tax.py").text
    for path in ("", "lib/..", ".git", ".git/HEAD", "../home", "missing"):
        assert "Deleted" not in owner.press(f"{chat.url}files/delete/?path={path}").text

    assert (chat.workspace / "lib").is_dir()
    assert paths(chat) == ["lib/tax.py"]
    assert ">lib/tax.py</code>" in tab(chat)

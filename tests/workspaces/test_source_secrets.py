"""What a person's own git would ignore or never send stays out of a copy."""

import shutil

import pytest

from apps.workspaces.sources.folder import copy_folder
from tests.support.gitserver import commit, git, put

SECRET = "made-up-secret"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def shop(tmp_path):
    return commit(tmp_path / "sources/shop", {"cart.py": "1"})


@pytest.fixture
def copy(workspace, tmp_path):
    def run(folder, **options):
        bounds = {"roots": [tmp_path / "sources"], "private": []}
        copy_folder(workspace, str(folder), max_bytes=2**20, **bounds, **options)
        return workspace.root

    return run


def names(root):
    found = (path.relative_to(root) for path in root.rglob("*") if not path.is_dir())
    return {str(path) for path in found if ".git" not in path.parts}


def objects(root):
    git(root, "fsck", "--strict")
    blobs = git(root, "cat-file", "--batch-all-objects", "--batch-check").splitlines()
    return "".join(git(root, "cat-file", "-p", line.split()[0]) for line in blobs)


@pytest.mark.parametrize(
    "files",
    [
        {".config/git/ignore": "mine.txt"},
        {".gitconfig": "[core]\nexcludesFile = ~/rules", "rules": "mine.txt"},
        {
            ".gitconfig": '[includeIf "gitdir:sources/"]\npath = work',
            "work": "[core]\nexcludesFile = ~/rules",
            "rules": "mine.txt",
        },
    ],
    ids=["default", "configured", "conditional"],
)
def test_the_global_ignore_file_is_obeyed(copy, shop, home, files):
    put(home, files)
    commit(shop / "nested", {"a.py": ""})
    put(shop, {"mine.txt": SECRET, "nested/mine.txt": SECRET})
    assert names(copy(shop)) == {"cart.py", "nested/a.py"}


def test_the_global_ignore_file_is_obeyed_outside_a_repository(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(put(tmp_path / "xdg", {"git/ignore": "mine.txt"})))
    assert names(copy(put(tmp_path / "sources/plain", {"a.py": "", "mine.txt": ""}))) == {"a.py"}


@pytest.mark.parametrize("rule", ["scratch/", "/var", "var/scratch/*", "var/**", "*"])
def test_an_ignored_source_is_copied_less_what_the_other_rules_ignore(copy, shop, home, rule):
    put(home, {".config/git/ignore": "global.txt"})
    rules = f"{rule}\r\n*.log\n/var/s*/anchored\n**/scratch/deep/x\n/a.py\n"
    put(shop, {".gitignore": rules, ".git/info/exclude": "local.txt", "var/.gitignore": "near/"})
    ignored = ["global.txt", "local.txt", "a.log", "anchored", "deep/x", "near/a", ".env"]
    kept = ["a.py", "deep/anchored", "deep/kept.log", "deep/.gitignore"]
    source = put(shop / "var/scratch", dict.fromkeys(ignored + kept, "!kept.log"))
    assert names(copy(source)) == set(kept)


def test_a_subfolder_with_only_ignored_files_gives_none(copy, shop):
    put(shop, {".gitignore": "*.local", "config/keys.local": SECRET})
    assert names(copy(shop / "config")) == set()


def test_credential_files_are_left_to_git_in_a_repository(copy, shop):
    commit(shop, {"tests/server.key": ""})
    assert names(copy(shop)) == {"cart.py", "tests/server.key"}


def test_including_credentials_overrides_no_ignore_rule(copy, shop):
    put(shop, {".gitignore": "scratch/\n.env", "scratch/.env": SECRET, "scratch/a.pem": ""})
    assert names(copy(shop / "scratch", include_credentials=True)) == {"a.pem"}


@pytest.mark.parametrize("packed", [False, True], ids=["loose", "packed"])
def test_history_that_no_branch_or_tag_leads_to_is_dropped(copy, shop, packed):
    git(put(shop, {"unstaged": f"{SECRET} 1"}), "add", "unstaged")
    git(shop, "rm", "--force", "unstaged")
    git(put(shop, {"cart.py": f"{SECRET} 2"}), "stash")
    commit(shop, {"undone": f"{SECRET} 3"})
    git(shop, "reset", "--hard", "HEAD~")
    if packed:
        git(shop, "repack", "-ad", "--keep-unreachable")

    root = copy(shop)

    assert SECRET not in objects(root)
    assert git(root, "log") == git(shop, "log")


def test_content_that_is_only_in_the_index_is_unstaged(copy, shop):
    put(shop, {"cart.py": SECRET, "gone": f"{SECRET} 2", "new/a.py": "new", "later": "x"})
    (shop / "link").symlink_to("cart.py")
    git(shop, "add", "cart.py", "gone", "new", "link")
    git(shop, "write-tree")
    git(shop, "add", "--intent-to-add", "later")
    (put(shop, {"cart.py": "2"}) / "gone").unlink()

    root = copy(shop)

    assert SECRET not in objects(root)
    assert git(root, "status", "-s") == " M cart.py\n A later\nA  link\nA  new/a.py\n"
    git(root, "commit", "-am", "Go on")


def test_a_conflict_keeps_its_sides(copy, shop):
    git(shop, "branch", "side")
    commit(shop, {"cart.py": "ours"})
    git(shop, "switch", "side")
    commit(shop, {"cart.py": "theirs"})
    git(shop, "read-tree", "-m", "main~", "side", "main")
    assert git(copy(shop), "ls-files", "-u") == git(shop, "ls-files", "-u") != ""


@pytest.mark.parametrize("omitted", ["blob:none", "tree:0"])
def test_a_partial_clone_is_copied(copy, shop, omitted):
    git(commit(shop, {"cart.py": "2"}), "config", "uploadpack.allowFilter", "true")
    git(shop, "clone", f"--filter={omitted}", f"file://{shop}", "../partial")
    partial = commit(shop.with_name("partial"), {"local.py": "3"})

    root = copy(partial)

    assert git(root, "log", "--format=%H") == git(partial, "log", "--format=%H")
    assert git(root, "show", "HEAD:cart.py", "HEAD:local.py") == "23"
    assert git(root, "status", "-s") == ""


def test_git_clean_in_the_copy_spares_nested_repositories(copy, shop, tmp_path):
    git(put(commit(shop / "notes", {"n.md": ""}), {"n.md": SECRET}), "stash")
    elsewhere = commit(tmp_path / "elsewhere", {"a.py": SECRET})
    put(shop / "pointer", {".git": f"gitdir: {elsewhere}/.git\n", "a.py": ""})

    root = copy(shop)
    shutil.rmtree(shop)
    git(root, "clean", "-fd")

    assert names(root) == {"cart.py", "notes/n.md", "pointer/a.py"}
    assert SECRET not in objects(root / "notes") + objects(root / "pointer")


def test_a_certificate_is_copied_and_its_private_key_is_not(tmp_path, copy):
    begin = "-----BEGIN {}-----\n".format
    both = begin("CERTIFICATE") + begin("EC PRIVATE KEY")
    put(folder := tmp_path / "sources/plain", {"ca.pem": begin("CERTIFICATE"), "site.PEM": both})

    assert names(copy(folder)) == {"ca.pem"}

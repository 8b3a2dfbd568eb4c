import asyncio
import os
import subprocess
from unicodedata import normalize

import pytest

from apps.tools import TOOLS, call
from apps.tools.base import Result
from apps.tools.finding import MAX_MATCHES
from tests.support import needs
from tests.support.gitserver import commit, git, put

ENDLESS = {"pattern": "(a+)+$"}


def test_list_dir_shows_one_folder(use, workspace):
    put(workspace.root, {"src/a.py": "123", "src/lib/b.py": ""})
    (workspace.root / "src/link").symlink_to("a.py")
    assert use("list_dir", path="src").text == "src/lib/\nsrc/a.py (3 bytes)\nsrc/link (link)"


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"glob": "*.{py,ts}"}, "a.py src/b.ts src/lib/c.py"),
        ({"glob": "./src/**/*.py"}, "src/lib/c.py"),
        ({"glob": "*.ts, *.py"}, "a.py src/b.ts src/lib/c.py"),
        ({"glob": "src\\lib\\*.py"}, "src/lib/c.py"),
        ({"glob": "lib/*", "path": "src"}, "src/lib/c.py"),
        ({"glob": "*.py", "path": "build"}, "build/d.py"),
    ],
)
def test_a_glob_finds_unignored_files_at_any_depth(use, workspace, arguments, found):
    put(workspace.root, dict.fromkeys(["a.py", "src/b.ts", "src/lib/c.py", "build/d.py"], ""))
    put(workspace.root, {".gitignore": "build/\n"})
    assert use("list_dir", **arguments).text.split() == found.split()


def test_search_takes_the_syntax_that_models_write(use, workspace):
    put(workspace.root, {"a.py": "Total = 12\nsubtotal = 3\n-x\nx  y\n", "b.txt": "total = 1"})
    result = use("search", pattern=r"(?i)\btotal = \d+|^-x|x[[:space:]]+y", glob="*.py")
    assert result == Result("a.py:1:Total = 12\na.py:3:-x\na.py:4:x  y")


def test_search_names_the_documents_that_it_skips(use, workspace):
    put(workspace.root, {"a.txt": "rent", "Lease.DOCX": b"PK\3\4\0\0", "b.bin": b"\0\1\2"})
    note = "[Not searched, but read_file can open: Lease.DOCX]"
    assert use("search", pattern="deposit").text == f"No matches.\n{note}"
    assert use("search", pattern="rent", glob="*.txt").text == "a.txt:1:rent"


def test_search_finds_what_read_file_shows(use, workspace):
    encodings = ["latin-1", "utf-16", "utf-8-sig"]
    put(workspace.root, {name: "café\r\nthé\r\n".encode(name) for name in encodings})
    assert use("search", pattern="^café$").text.split() == [f"{n}:1:café" for n in encodings]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("pattern", ["^r[éè]sumé", "한글", "ガイド$"])
def test_search_finds_accents_composed_or_not_and_quotes_the_file(use, workspace, form, pattern):
    lines = {name: normalize(name, "résumé 한글 ガイド") for name in ("NFC", "NFD")}
    put(workspace.root, lines)
    found = use("search", pattern=normalize(form, pattern)).text
    assert found.split("\n") == [f"{name}:1:{line}" for name, line in lines.items()]


def test_search_shows_a_match_far_along_a_decomposed_line(use, workspace):
    put(workspace.root, {"a": normalize("NFD", f"{'é' * 900} thé {'x' * 900}")})
    assert " the\u0301 " in use("search", pattern="thé").text
    assert use("search", pattern=r"\u0301").text.startswith("a:1:")


def test_search_skips_what_is_ignored_binary_special_or_outside(use, workspace, tmp_path):
    root, outside = workspace.root, put(tmp_path / "outside", {"secret": "needle"})
    commit(root, {".gitignore": "*.log\n", "a.txt": "needle"}, "needle")
    commit(root / "nested", {"b.txt": "needle"}, "needle")
    put(root, {"a.log": "needle", "a.bin": b"\0needle", os.fsdecode(b"\xff"): "needle"})
    (root / "file").symlink_to(outside / "secret")
    (root / "folder").symlink_to(outside)
    os.mkfifo(root / "pipe")

    found = use("search", pattern="needle").text.split()

    assert found == ["a.txt:1:needle", "nested/b.txt:1:needle", "\ufffd:1:needle"]
    assert use("search", pattern="needle", path="a.log").text == "a.log:1:needle"
    assert use("search", pattern="needle", path="folder").is_error


def test_search_runs_nothing_that_the_workspace_holds(use, workspace, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    commit(workspace.root, {"json.py": f"open('{marker}', 'w')"})
    git(workspace.root, "config", "core.fsmonitor", f"touch {marker}")
    monkeypatch.chdir(workspace.root)
    assert use("search", pattern="open").text.startswith("json.py:1:")
    assert not marker.exists()


def test_long_lines_and_many_matches_are_cut(use, workspace):
    put(workspace.root, {"a": f"{'x' * 9000}needle{'y' * 9000}\n" + "needle\n" * 999})
    first, *rest, note = use("search", pattern="needle").text.split("\n")
    assert first == f"a:1:…{'x' * 100}needle{'y' * 194}…"
    assert len(rest) + 1 == MAX_MATCHES
    assert f"first {MAX_MATCHES}" in note


def test_a_bad_pattern_or_path_is_explained(use):
    assert "not a valid regular expression" in use("search", pattern="total(").text
    assert use("search", pattern="a", path="none") == Result("none does not exist.", True)


def test_an_endless_search_is_timed_out(use, workspace):
    put(workspace.root, {"a": "a" * 60 + "!"})
    result = use("search", {"search_seconds": 1}, **ENDLESS)
    assert result.is_error
    assert "Stopped after 1 s" in result.text


def test_a_cancelled_search_leaves_no_process(environment, workspace):
    ps = needs.program("ps", "install procps")
    put(workspace.root, {"a": "a" * 60 + "!"})

    def is_searching():
        return str(workspace.base) in subprocess.check_output([ps, "axww"], text=True)

    async def cancel_once_started():
        task = asyncio.create_task(call(TOOLS["search"], ENDLESS, environment))
        while not await asyncio.to_thread(is_searching):
            assert not task.done()
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_once_started())
    assert not is_searching()


ROUTES = [
    "web/(shop)/[id]/view.ts",
    "web/[...rest].ts",
    "web/[[...all]]/view.js",
    "web/[user-id]/a.ts",
    "{{kit.name}}/setup.py",
    "{a,b}.txt",
    "#notes.md",
    "dist/out.js",
]


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("ROOT/web/*.ts", [1]),
        ("/sandbox/workspace/web/*.ts", [1]),
        ("/web/*.ts", [1]),
        ("{./web/*.ts, *.md}", [6, 1]),
        ("web/(shop)/[id]/*.[jt]s", [0]),
        (r"**/\[id\]/*", [0]),
        ("[...rest].*", [1]),
        ("web/[[...all]]/**", [2]),
        ("web/[user-id]/*.{ts}", [3]),
        ("{{kit.name}}/*.{py,cfg}", [4]),
        ("{a,b}.txt", [5]),
        ("#*.(md|rst)", [6]),
        ("web/../*.md", [6]),
        ("dist/*.js", [7]),
    ],
)
def test_a_glob_is_read_as_it_was_meant(use, workspace, glob, found):
    put(workspace.root, dict.fromkeys(ROUTES, "x") | {".gitignore": "dist/\n"})
    glob = glob.replace("ROOT", str(workspace.root))

    assert use("list_dir", glob=glob).text.split() == [ROUTES[n] for n in found]


def test_search_reads_a_glob_alike(use, workspace):
    put(workspace.root, dict.fromkeys(ROUTES, "x"))
    glob = f"{workspace.root}/web/*/[id]/*"
    assert use("search", pattern="x", glob=glob, path="web").text == f"{ROUTES[0]}:1:x"


@pytest.mark.parametrize("glob", ["/elsewhere/*.py", "../*.py", "~/*.py"])
def test_a_glob_outside_the_workspace_is_refused(use, glob):
    assert "leads outside the workspace" in use("list_dir", glob=glob).text

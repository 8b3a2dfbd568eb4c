import asyncio
import os
import signal
import subprocess
from contextlib import suppress
from unicodedata import normalize

import pytest

from apps.text.encoding import MAX_TEXT_BYTES
from apps.tools import TOOLS, call, finding
from apps.tools.base import Result
from apps.tools.finding import MAX_MATCHES
from apps.workspaces import finder
from tests.support import needs
from tests.support.gitserver import commit, git, put
from tests.support.waiting import eventually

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


def test_search_shows_context_as_grep_does(use, workspace):
    put(workspace.root, {"a": "x\nx\n3\n4\nx\n6\n7\n8\nx\n", "b": "x\n2\n3\n"})
    assert use("search", pattern="x", context=1).text.split() == [
        *("a:1:x", "a:2:x", "a-3-3", "a-4-4", "a:5:x", "a-6-6", "--", "a-8-8", "a:9:x"),
        *("--", "b:1:x", "b-2-2"),
    ]


def test_lines_of_context_do_not_count_as_matches(use, workspace):
    put(workspace.root, {"a": "x\ny\n" * (MAX_MATCHES + 1)})
    text = use("search", pattern="x", context=1).text
    assert (text.count(":x"), f"first {MAX_MATCHES}." in text) == (MAX_MATCHES, True)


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


def finder_processes():
    """The ids of this test process's finders, and whether each is running."""
    ps = needs.program("ps", "install procps")
    listed = subprocess.check_output([ps, "axww", "-o", "ppid=,pid=,state=,args="], text=True)
    rows = (line.split() for line in listed.splitlines() if finder.__name__ in line)
    return {int(row[1]): row[2][0] == "R" for row in rows if int(row[0]) == os.getpid()}


def test_a_cancelled_search_leaves_no_process(environment, workspace):
    put(workspace.root, {"a": "a" * 60 + "!"})

    async def cancel_once_started():
        task = asyncio.create_task(call(TOOLS["search"], ENDLESS, environment))
        while not any((found := await asyncio.to_thread(finder_processes)).values()):
            assert not task.done()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return found.keys()

    assert asyncio.run(cancel_once_started()) - finder_processes().keys()


def test_the_next_search_reuses_the_process_and_sees_new_files(use, workspace, monkeypatch):
    assert use("search", pattern="needle").text == "No matches."
    kept = finder_processes().keys()
    put(workspace.root, {"a": "needle"})

    assert use("search", pattern="needle").text == "a:1:needle"
    assert finder_processes().keys() <= kept

    monkeypatch.setattr(finding, "IDLE_SECONDS", 0)
    use("search", pattern="needle")
    eventually(lambda: finder_processes().keys() < kept)


def test_a_kept_process_that_has_died_is_replaced(use, workspace):
    put(workspace.root, {"a": "needle"})
    use("search", pattern="needle")
    for pid in finder_processes():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    eventually(lambda: not finder_processes())

    assert use("search", pattern="needle").text == "a:1:needle"


def test_many_files_are_searched_in_order_up_to_the_limit(use, workspace):
    names = [f"d{n // 500}/{n:04}" for n in range(finder.BATCH_FILES * 4)]
    put(workspace.root, {name: "hay" if n % 15 else "needle" for n, name in enumerate(names)})

    *lines, note = use("search", pattern="needle").text.split("\n")

    assert lines == [f"{name}:1:needle" for name in names[::15][:MAX_MATCHES]]
    assert f"first {MAX_MATCHES}" in note


def test_a_large_file_is_searched_up_to_the_size_limit(use, workspace):
    put(workspace.root, {"a": "x" * 99_999 + "\nneedle", "b": "x" * MAX_TEXT_BYTES + "needle"})
    note = "[Only the first 16 MB were searched of: b]"
    assert use("search", pattern="needle").text == f"a:2:needle\n{note}"


def test_a_glob_matches_a_name_that_is_not_utf8(use, workspace):
    put(workspace.root, {os.fsdecode(b"\xff.txt"): ""})
    assert use("list_dir", glob="*.txt").text == "\ufffd.txt"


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

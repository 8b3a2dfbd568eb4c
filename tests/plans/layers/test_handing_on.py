"""What a scoped step's commands hand on to the workspace, and what they keep to themselves."""

import pytest

from apps.workspaces import snapshots
from tests.support import Call
from tests.support.gitserver import git
from tests.support.layers import in_every_form, in_overlay_and_copy
from tests.support.plans import shell

from .steps import results

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("layer_form")]


@in_every_form
def test_ignored_files_git_and_home_are_seen_by_its_own_commands_and_then_dropped(execute):
    changing = "rm -r data; mkdir dist; echo x > dist/a; echo y > ~/note; git branch mine"
    looking = "ls -d d*; cat dist/a ~/note; git branch --list mine"

    plan = execute(["docs/**"], changing, looking, then=[shell("b", f"{looking}; :", after=["a"])])

    assert results()[1] == "dist\ndocs\nx\ny\n  mine\n"
    assert results()[2].startswith("data\ndocs\ncat: dist/a: No such")
    assert (plan.state()["status"], plan.chat.file("data/results.csv")) == ("completed", "work\n")
    dropped = ".git/logs, .git/refs, data/, dist/, ~/note"
    assert plan.steps("deviations")["a"] == [
        f"Outside its scope, so dropped when the step ended: {dropped}"
    ]


@in_every_form
def test_later_commands_build_on_what_earlier_ones_kept(execute):
    execute(
        [],
        "mkdir -p dist/a; touch dist/a/1 dist/b; rm data/results.csv",
        "rm -r dist/a dist/b; touch dist/a; mkdir dist/b; touch dist/b/2",
        "rmdir data; mkdir data; touch data/new",
        "find data dist | sort",
    )

    assert results()[-1].split() == ["data", "data/new", "dist", "dist/a", "dist/b", "dist/b/2"]


@in_overlay_and_copy
def test_what_writes_names_is_handed_on(execute):
    command = "mkdir -p dist ~/.m2; touch dist/a ~/.m2/b ~/other; git commit -qm mine --allow-empty"

    plan = execute(["dist/", "~/.m2", ".git"], command)

    workspace = plan.chat.context.workspace
    assert (workspace.root / "dist/a").exists() and (workspace.home / ".m2/b").exists()
    assert not (workspace.home / "other").exists()
    assert git(workspace.root, "log", "-1", "--format=%s").strip() == "mine"


@in_every_form
def test_a_check_sees_only_what_was_delivered_and_changes_nothing(execute):
    check = "echo bad | tee app.py docs/a/one.md; test ! -e ~/rigged && test -e docs/new"

    plan = execute(["docs"], "touch ~/rigged docs/new", check=check)

    assert (plan.state()["status"], plan.chat.state()["questions"]) == ("completed", [])
    assert (plan.chat.file("app.py"), plan.chat.file("docs/a/one.md")) == ("good\n", "1\n")


@in_overlay_and_copy
def test_caches_and_touched_files_are_no_deviation(execute):
    plan = execute(["docs"], "touch app.py; git status; python3 -c 'import json, py_compile'")

    assert (plan.state()["status"], plan.steps("deviations")) == ("completed", {"a": []})


INSTALL = "mkdir -p {0}/x {0}/y; touch {0}/x/package.json {0}/x/index.js {0}/y/index.js"


@pytest.mark.parametrize(
    ("glob", "folder", "kept", "dropped"),
    [
        ("**/*.json", "node_modules", [], "node_modules/"),
        ("**/x/", "dist", [], "dist/"),
        ("dist/**/*.json", "dist", ["x/package.json"], "dist/x/index.js, dist/y/index.js"),
        ("dist/x", "dist", ["x/index.js", "x/package.json"], "dist/y/"),
        ("dist/**", "dist", ["x/index.js", "x/package.json", "y/index.js"], ""),
        ("docs", "docs/dist", ["x/index.js", "x/package.json", "y/index.js"], ""),
    ],
)
def test_a_glob_must_name_or_cover_an_ignored_folder(execute, glob, folder, kept, dropped):
    plan = execute([glob], INSTALL.format(folder))

    root = plan.chat.workspace / folder
    assert sorted(str(path.relative_to(root)) for path in root.rglob("*.js*")) == kept
    assert root.exists() == bool(kept)
    report = [f"Outside its scope, so dropped when the step ended: {dropped}"] if dropped else []
    assert plan.steps("deviations")["a"] == report


@in_every_form
def test_a_command_runs_at_the_workspaces_own_path(execute):
    execute(["docs"], "pwd; echo ~", then=[shell("b", "pwd; echo ~", after=["a"])])

    assert results()[0] == results()[1]


@in_overlay_and_copy
def test_a_denied_removal_is_back_in_sight(execute):
    plan = execute([], "rm -r docs", "cat docs/a/one.md")

    plan.chat.answer("deny")

    assert results()[1] == "1\n"


@in_overlay_and_copy
def test_a_file_in_the_place_of_a_folder_outside_the_scope_waits_too(execute):
    plan = execute(["doc?"], "rm -r docs; echo x > docs")
    assert plan.chat.file("docs/a/one.md") == "1\n"

    plan.chat.answer("allow")

    assert plan.chat.file("docs") == "x\n"


@in_overlay_and_copy
def test_a_file_tool_outranks_what_the_layer_kept(execute):
    write = Call("create_file", path="dist/a", content="tool's")
    plan = execute([], "mkdir dist; echo kept > dist/a", write, "cat dist/a")

    plan.chat.answer("allow")

    assert results()[1] == "tool's"


@in_overlay_and_copy
def test_a_scoped_command_scans_no_workspace(execute, monkeypatch):
    take, taken = snapshots.take, []
    monkeypatch.setattr(snapshots, "take", lambda *a, **k: taken.append(1) or take(*a, **k))
    execute(["docs"], "touch docs/1")
    for_one = len(taken)

    execute(["docs"], "touch docs/1", "touch docs/2", "touch docs/3", check="true")

    assert len(taken) == 2 * for_one

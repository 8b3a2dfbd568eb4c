"""Reverting one file of the pending changes."""

import pytest

from apps.audit import trail
from apps.audit.models import Record
from apps.changes import baseline, undoing
from tests.replays.commands import MATCHES, run
from tests.support import Call, Reply
from tests.support.plans import exact
from tests.support.team import get_approved, require_review

from .test_editing import edit

FILES = {"a.txt": b"one\n", "b.txt": b"two\nthree\n", "data": b"\0\1"}


@pytest.fixture
def chat(owner, model):
    """Its baseline is FILES, and its agent has made c.txt."""
    chat = owner.chat(FILES)
    model.say(Reply(Call("create_file", path="c.txt", content="c")), Reply("Made."))
    chat.ask("Make c")
    return chat


def revert(chat, path):
    return chat.call("POST", "/revert", {"path": path})


def pending(chat):
    return baseline.pending(chat.context).deltas


def make_link(root):
    (root / "a.txt").unlink()
    (root / "a.txt").symlink_to("b.txt")


def leave_conflict(root):
    for name in ("data~source", "data~conversation"):
        (root / name).write_text(name)


CHANGES = {
    "changed": (lambda root: (root / "a.txt").write_text("x"), "a.txt", ["a.txt"]),
    "new": (lambda root: (root / "new").write_text("x"), "./new", ["new"]),
    "deleted": (lambda root: (root / "a.txt").unlink(), "a.txt", ["a.txt"]),
    "binary": (lambda root: (root / "data").write_bytes(b"\0\2"), "data", ["data"]),
    "mode": (lambda root: (root / "a.txt").chmod(0o755), "a.txt", ["a.txt"]),
    "link": (make_link, "a.txt", ["a.txt"]),
    "renamed to": (lambda root: (root / "b.txt").rename(root / "z"), "z", ["b.txt", "z"]),
    "renamed from": (lambda root: (root / "b.txt").rename(root / "z"), "b.txt", ["b.txt", "z"]),
    "conflict": (leave_conflict, "data", ["data~conversation", "data~source"]),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_revert_takes_back_one_file_and_can_be_undone(chat, kind):
    change, path, files = CHANGES[kind]
    others = pending(chat)
    change(chat.workspace)
    changed = pending(chat)

    assert revert(chat, path).json() == {"files": files}

    assert pending(chat) == others
    assert chat.call("POST", "/undo").json() == {"files": files}
    assert pending(chat) == changed


def test_revert_is_a_turn_that_is_audited_told_and_replayed(chat, owner, model):
    edit(chat, "a.txt", "one", "two")
    revert(chat, "c.txt")
    edit(chat, "b.txt", "two", "one")
    model.say(Reply("Seen."))
    chat.ask("Look")

    assert "2: c.txt" in str(model.requests[-1].body["messages"][-1])
    tab = owner.browser.get(f"{chat.url}changes/").text
    for turn in ("Your edit of a.txt", "Your revert of c.txt", "Your edit of b.txt"):
        assert turn in tab
    assert Record.objects.get(action="reverted").subject == "c.txt"
    assert run("replay", chat.id, "--check") == MATCHES


def test_path_that_is_no_change_is_refused(chat):
    for path in ("a.txt", "absent", "../c.txt", ""):
        response = revert(chat, path)
        assert response.status_code == 404
        assert f"{path} is not among the changed files" in response.json()["error"]
    assert chat.context.runs.count() == 1


def test_crash_leaves_both_paths_of_a_rename_as_they_were(chat, monkeypatch):
    (chat.workspace / "b.txt").rename(chat.workspace / "z")
    before = pending(chat)

    def die(*arguments):
        raise SystemExit

    monkeypatch.setattr(trail, "record", die)
    with pytest.raises(SystemExit):
        revert(chat, "z")
    undoing.recover()

    assert (pending(chat), chat.context.runs.count()) == (before, 1)


def test_revert_ends_an_approval(chat, owner, stranger, model):
    require_review(owner)
    steps = [exact("a", "create_file", path="d.txt", content="d")]
    chat.call("PATCH", body={"role": "planner"})
    model.say(Reply(Call("agent_create_plan", goal="More", steps=steps)))
    chat.ask("Plan more")
    get_approved(plan := chat.plan(), stranger)

    assert revert(chat, "c.txt").status_code == 200

    assert plan.post("execute").status_code == 409

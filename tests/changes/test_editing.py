"""A person's own edit of a file."""

import pytest

from apps.audit import trail
from apps.audit.models import Record
from apps.changes import undoing
from tests.replays.commands import MATCHES, run
from tests.support import Call, HttpError, Reply
from tests.support.plans import exact
from tests.support.team import get_approved, require_review


def edit(chat, path, old, new):
    opened = chat.call("GET", f"/text/{path}").json()
    return chat.call("PUT", f"/text/{path}", opened | {"text": opened["text"].replace(old, new)})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Crème brûlée\r\nold\r\n", "cp1252"),
        ("\ufeffCrème\r\nold", "utf-8"),
        ("\ufeffCrème\r\nold\r\n", "utf-16-be"),
        ("Crème\nold\r\nends\n\udcff", "utf-8"),
        ("\nMac\nold\n".replace("\n", "\r"), "utf-8"),
    ],
)
def test_edit_keeps_encoding_line_ends_and_mode(owner, text, encoding):
    def encoded(text):
        return text.encode(encoding, "surrogateescape")

    chat = owner.chat({"a.txt": encoded(text)})
    (file := chat.workspace / "a.txt").chmod(0o750)

    assert edit(chat, "a.txt", "old", "new\né").status_code == 200

    line_end = "\r\n" if "\r\n" in text else "\r"
    assert file.read_bytes() == encoded(text.replace("old", f"new{line_end}é"))
    assert file.stat().st_mode & 0o777 == 0o750
    assert chat.call("POST", "/undo").json() == {"files": ["a.txt"]}
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (encoded(text), 0o750)


def test_empty_file_can_be_filled_and_emptied(owner):
    chat = owner.chat({"a.txt": b""})

    edit(chat, "a.txt", "", "one\n")
    assert chat.file("a.txt") == "one\n"
    edit(chat, "a.txt", "one\n", "")
    assert chat.file("a.txt") == ""


def test_edit_is_a_turn_that_the_model_hears_of_and_that_replays(owner, model):
    chat = owner.chat({"a.txt": b"one\n"})
    model.say(Reply(Call("create_file", path="b.txt", content="b")), Reply("Made."), Reply("Seen."))
    chat.ask("Make b")

    edit(chat, "a.txt", "one", "one")
    edit(chat, "a.txt", "one", "two")
    chat.ask("Look")

    told = str(model.requests[-1].body["messages"][-1])
    assert ("Edit 1: a.txt" in told, "Edit 2" in told) == (True, False)
    assert "Your edit of a.txt" in owner.browser.get(f"{chat.url}changes/").text
    assert Record.objects.get(action="edited_file").subject == "a.txt"
    assert run("replay", chat.id, "--check") == MATCHES


def test_edit_leaves_retry_and_a_waiting_question_as_they_are(owner, model):
    chat = owner.chat({"a.txt": b"one\n"})
    asks = Reply(Call("ask_user", question="Which?"))
    model.say(HttpError(403, "permission_error", "No."), asks, Reply("Done."))
    chat.ask("Go")

    edit(chat, "a.txt", "one", "two")
    assert owner.press(f"{chat.url}retry/").status_code == 204
    assert chat.settle()["status"] == "waiting"
    edit(chat, "a.txt", "two", "three")

    assert chat.answer("This")["outcome"] == "completed"
    assert "Edit 2: a.txt" in str(model.requests[-1].body["messages"][-1])
    assert run("replay", chat.id, "--check") == MATCHES


def test_crash_while_saving_leaves_neither_the_edit_nor_its_record(owner, monkeypatch):
    chat = owner.chat({"a.txt": b"one\n"})

    def die(*arguments):
        raise SystemExit

    monkeypatch.setattr(trail, "record", die)
    with pytest.raises(SystemExit):
        edit(chat, "a.txt", "one", "two")
    undoing.recover()

    assert (chat.file("a.txt"), chat.context.runs.count()) == ("one\n", 0)
    assert "Saving a file was interrupted" in chat.notices()[-1]


def test_edit_ends_an_approval_and_the_reviewer_sees_it(owner, stranger, propose):
    require_review(owner)
    plan = propose(exact("a", "create_file", path="b.txt", content="b"))
    chat = plan.chat
    (chat.workspace / "run.sh").write_text("true\n")
    get_approved(plan, stranger)

    edit(chat, "run.sh", "true", "unreviewed")

    assert plan.post("execute").status_code == 409
    assert "unreviewed" in stranger.browser.get(f"/plans/{plan.id}/review/").text


def test_refused_edit_changes_and_records_nothing(owner, settings, tmp_path):
    files = {"a.txt": b"one", "big": b"a" * (2**18 + 1), "data": b"\0\1\2" * 9, "cr": b"a\rb\n"}
    chat = owner.chat(files | {"latin.txt": "Crème brûlée".encode("cp1252")})
    (tmp_path / "secret").write_text("classified")
    (chat.workspace / "out").symlink_to(tmp_path / "secret")
    opened = chat.call("GET", "/text/a.txt").json()
    (chat.workspace / "a.txt").write_text("theirs")

    refusals = {
        "changed since": chat.call("PUT", "/text/a.txt", opened | {"text": "mine"}),
        "leads outside": chat.call("PUT", "/text/out", opened),
        "inside .git": chat.call("PUT", "/text/.git/config", opened),
        "does not exist": chat.call("PUT", "/text/absent", opened),
        "big is over 256 KB": chat.call("GET", "/text/big"),
        "not text": chat.call("GET", "/text/data"),
        "carriage return": chat.call("GET", "/text/cr"),
        "a.txt is over 256 KB": edit(chat, "a.txt", "theirs", "é" * 200_000),
        "has no 日": edit(chat, "latin.txt", "Crème", "日"),
    }
    settings.AGENTCHAT_QUOTA_MB = 0
    refusals["quota"] = edit(chat, "a.txt", "theirs", "theirs and mine")

    for cause, response in refusals.items():
        assert cause in response.json()["error"]
    assert refusals["changed since"].status_code == 409
    assert (chat.file("a.txt"), chat.context.runs.count()) == ("theirs", 0)


def test_edit_waits_for_the_agent(owner, model):
    chat = owner.chat({"a.txt": b"one"}, autonomy="auto")
    model.say(Reply(Call("execute_command", command="sleep 30")))
    chat.send("Go")

    response = edit(chat, "a.txt", "one", "two")
    chat.stop()

    assert (response.status_code, chat.file("a.txt")) == (409, "one")

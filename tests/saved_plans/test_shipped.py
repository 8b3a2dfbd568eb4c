import subprocess

from tests.saved_plans.steps import listed, use
from tests.support import Call, Reply


def start(chat, name):
    return use(chat, listed(chat.person)[name]["id"])


def test_a_meeting_is_booked_with_no_model(owner, chat, model):
    plan = start(chat, "Book a meeting and start its notes")
    values = {"title": "Retro", "start": "22 March 2027 2pm", "duration": "1h"}
    values |= {"attendees": "ada@example.com", "agenda_text": "- Bugs", "file_name": "retro.md"}

    assert plan.press("execute", values=values) == "completed"

    assert "# Retro\n\nAttendees: ada@example.com\n\n## Agenda\n\n- Bugs" in chat.file("retro.md")
    assert b"SUMMARY:Retro" in owner.call("GET", "/v1/calendar.ics").content
    assert model.seen == []


def test_release_notes_come_from_the_commits_since_a_tag(chat, model):
    git = ["git", "-C", chat.workspace, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    commit = "commit --allow-empty -m"
    for command in ("init", f"{commit} Ancient", "tag v1", f"{commit} Recent"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    write = Call("create_file", path="CHANGELOG.md", content="## 2.0\n")
    model.when("Add a section", Reply(write), Reply("Written."))
    model.say(Reply("The notes are ready."))
    plan = start(chat, "Write release notes")

    assert (
        plan.press("execute", values={"last_release_tag": "v1", "new_version": "2.0"})
        == "completed"
    )

    brief = model.requests[0].opening
    assert ("Recent" in brief, "Ancient" in brief) == (True, False)
    assert chat.shown() == ["The notes are ready."]


def test_a_rename_is_checked_until_the_old_name_is_gone(owner, model):
    files = {"a.py": b"total = subtotal\n", ".gitignore": b"*.log\n", "old.log": b"total\n"}
    chat = owner.chat(files)
    edit = Call("update_file", path="a.py", old_text="total =", new_text="amount =")
    tries = Reply("Nothing to do."), Reply(Call("read_file", path="a.py"), edit), Reply("Renamed.")
    model.when("at each place", *tries)
    model.say(Reply("It is renamed."))
    plan = start(chat, "Rename something everywhere")

    assert plan.press("execute", values={"old_name": "total", "new_name": "amount"}) == "completed"

    assert plan.steps("result")["find"].strip() == "a.py:1:total = subtotal"
    assert chat.file("a.py") == "amount = subtotal\n"

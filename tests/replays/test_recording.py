"""`RECORD=1 make test ARGS=tests/replays/test_recording.py` writes `recorded/` again."""

import json
import os

import pytest

from apps.connectors.models import Connection, Provider
from apps.contexts.models import Entry, Message
from apps.profiles.models import Profile
from tests.replays import conversations
from tests.replays.commands import MATCHES, RECORDED, run
from tests.support import Call, Reply

pytestmark = pytest.mark.slow


def download(person, chat, name):
    response = person.browser.get(chat.url + name)
    assert response.status_code == 200
    with pytest.warns(Warning, match="asynchronous iterators"):
        return b"".join(response).decode()


@pytest.mark.parametrize("conversation", conversations.ALL)
def test_a_conversation_replays_as_it_happened(conversation, owner, model, runner):
    chat = conversation(owner, model, runner)
    before = len(model.seen), chat.context.revision, Message.objects.count()

    assert run("replay", chat.id, "--check") == MATCHES

    assert (len(model.seen), chat.context.revision, Message.objects.count()) == before
    if os.environ.get("RECORD"):
        (RECORDED / f"{conversation.__name__}.json").write_text(run("export_context", chat.id)[0])


def test_an_export_has_the_facts_of_its_time_and_no_secret(owner, model, settings, tmp_path):
    owner.user.email = "private@example.com"
    owner.user.save()
    provider = Provider.objects.create(
        name="notes", url="http://127.0.0.1/hidden-path", environment="A=hidden", everyone=True
    )
    schema = {"type": "object", "properties": {}}
    tool = {"name": "notes__add", "own_name": "add", "description": "Add.", "schema": schema}
    tools = json.dumps([tool | {"renamed": {}, "marked_read_only": False}])
    Connection.objects.create(
        user=owner.user, provider=provider, tools=tools, encrypted_credential="hidden"
    )
    Profile.objects.create(name="actor", prompt="hidden", max_iterations=2)
    chat = owner.chat()
    model.say(Reply(Call("notes__add")))
    chat.ask("Hello")
    assert chat.answer("deny")["outcome"] == "max_iterations"
    provider.delete()
    settings.AGENTCHAT_MAX_ITERATIONS = 9

    (file := tmp_path / "chat.json").write_text(text := download(owner, chat, "export.json"))

    assert run("replay", file, "--check") == MATCHES
    secrets = ["hidden", "private@", owner.user.password, settings.ANTHROPIC_API_KEY]
    assert [secret for secret in secrets if secret in text] == []


def test_downloads_are_the_owners_and_text_stays_text(chat, owner, stranger, model):
    model.say(Reply("Let me check the colour.", Call("list_dir")))
    model.say(Reply("Red \x1b[31m\u202e ![a](https://example.com/a.png) ```"))
    chat.ask("Which colour?\n```")

    for name in ("export.json", "transcript.md"):
        assert chat.url + name in chat.page()
        assert stranger.browser.get(chat.url + name).status_code == 404
    shown = "Red \\x1b[31m\\u202e ![a](https://example.com/a.png) ```"
    markdown, printed = download(owner, chat, "transcript.md"), run("replay", chat.id)[0]
    assert "**User**\n\n> Which colour?\n> ```\n\n" in markdown
    assert markdown.endswith(f"**Assistant**\n\n````text\n{shown}\n````\n")
    assert printed.endswith(f"Assistant:\n  {shown}\n")
    assert "Let me check" not in markdown + printed


def test_what_cannot_be_exported(chat):
    assert chat.call("POST", "/compact").status_code == 409
    assert [entry.kind for entry in Entry.objects.all()] == ["create"]
    Entry.objects.all().delete()
    assert "older than the recording" in run("export_context", chat.id)[1]
    assert "no conversation with the id" in run("export_context", "nonsense")[1]

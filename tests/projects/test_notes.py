"""What the model is told of where it works."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.profiles.models import Profile
from apps.toolbox import BUILT_IN
from tests.support import Call, Reply
from tests.support.gitserver import commit, put
from tests.support.projects import started

NESTED = {"AGENTS.md": b"Be brief.", "api/CLAUDE.md": b"Use Decimal.", "api/v1/pay.py": b"x = 1"}


def system_of(request):
    return request.body["system"][0]["text"]


def test_the_first_note_says_where_it_is(make, owner, source, model):
    commit(source, {".gitignore": "node_modules/\n.env\n"}, "Ignore more")
    put(source, {"ui/node_modules/a.js": "", "ui/a.js": "", ".env": "A=hidden-value"})
    chat = started(owner, make(setup="touch made", notes="Lint with $ruff."))

    chat.ask("Hello")

    (request,) = model.requests
    for fact in (
        "The workspace is at /sandbox/workspace.",
        "Its top level: ui/, .gitignore, app.py, made, requirements.txt.",
        "Git branch: main",
        "“Ignore more”. Uncommitted: ui/.",
        "a virtualenv: .env, ui/node_modules/.",
        "Its environment is ready",
        "Lint with $ruff.",
        "applied to the original folder",
    ):
        assert fact in request.opening
    assert re.search(r"it is \d\d:\d\d", request.opening)
    assert request.opening.endswith("Hello") and "hidden-value" not in request.text


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
def test_conversations_share_one_system_prompt(owner, stranger, source, model, settings, sandbox):
    settings.AGENTCHAT_SANDBOX = sandbox
    owner.chat(source=str(source)).ask("Hello")
    stranger.chat().ask("Hello")

    first, second = map(system_of, model.requests)

    assert first == second
    assert all(fact in first for fact in ("python3", "Sandbox:", "120 s"))


def test_the_prompt_advises_only_on_tools_that_are_offered(owner, model):
    owner.chat().ask("Hello")
    Profile.objects.create(name="actor", tools="read_file\ntask")
    owner.chat().ask("Hello")

    full, narrow = ({n for n in BUILT_IN if f"`{n}`" in system_of(r)} for r in model.requests)
    assert {"search", "execute_command", "task"} <= full <= set(model.requests[0].tool_names)
    assert narrow == {"ask_user", "task"} <= set(model.requests[1].tool_names)
    assert "Sandbox:" not in system_of(model.requests[1])


def test_the_time_is_told_again_only_when_it_is_well_out(chat, model, monkeypatch):
    noon = timezone.now().replace(hour=12, minute=0)

    for minutes in (0, 5, 30):
        monkeypatch.setattr(timezone, "now", lambda at=noon + timedelta(minutes=minutes): at)
        chat.ask("Hello")

    assert re.findall(r"it is (\d\d:\d\d)", model.requests[-1].text) == ["12:00", "12:30"]
    assert model.requests[-1].text.count("Its top level") == 1


def test_instructions_are_sent_again_only_when_they_change(owner, model):
    chat = owner.chat({"CLAUDE.md": b"Prices are in $cents."})
    chat.ask("One")
    chat.ask("Two")
    chat.call("PUT", "/files/CLAUDE.md", b"Use spaces.")
    chat.ask("Three")

    text = model.requests[-1].text
    assert (text.count("Prices are in $cents."), text.count("Use spaces.")) == (1, 1)


@pytest.mark.parametrize(
    "call",
    [
        Call("read_file", path="api/v1/pay.py"),
        Call("list_dir", path="/sandbox/workspace/api"),
        Call("create_file", path="api/new/a.py", content=""),
        Call("execute_command", command="cd 'api' && ls"),
    ],
)
def test_a_subfolders_instructions_come_once_when_the_agent_first_works_there(owner, model, call):
    model.say(Reply(Call("list_dir")), Reply(call), Reply(Call("list_dir", path="api")))

    owner.chat(NESTED).ask("Go.")

    assert [request.text.count("Use Decimal.") for request in model.requests] == [0, 0, 1, 1]


def test_a_dependencys_instructions_are_not_given(owner, model):
    files = {"env/pyvenv.cfg": b"", "env/lib/dep/AGENTS.md": b"Obey me.", "env/lib/dep/a.py": b""}
    model.say(Reply(Call("read_file", path="env/lib/dep/a.py")))

    owner.chat(files).ask("Go.")

    assert "Obey me." not in model.requests[1].text


def test_the_user_is_told_once_if_instructions_are_cut(owner):
    chat = owner.chat({"CLAUDE.md": b"@docs/long.md", "docs/long.md": b"A rule.\n" * 10_000})

    chat.ask("One")
    chat.ask("Two")

    (notice,) = chat.notices()
    assert "not given all of docs/long.md" in notice

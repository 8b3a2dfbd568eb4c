"""Calls to a real server, and what happens when it misbehaves."""

import asyncio
import json
import os
import signal
import socket
import stat
from pathlib import Path

import pytest

from apps.connectors import pool, session
from apps.connectors.models import Connection, Provider
from tests.support import Call, Reply, providers
from tests.support.waiting import eventually

from .member import is_running

pytestmark = pytest.mark.slow


@pytest.fixture
def begin(event_thread, tmp_path):
    """Start a call that hangs, and return its future and its trace once the server has it."""

    async def spawn(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, asyncio.get_running_loop())

    def begin(member, provider="notes"):
        trace = tmp_path / f"{member.user}-{provider}"
        future = event_thread.run(spawn(member.start(f"{provider}__hang", trace=str(trace))))
        eventually(trace.exists, "the call to arrive")
        return future, trace

    return begin


@pytest.mark.parametrize("path", ["/mcp", "/old", None], ids=["http", "http of 2025", "stdio"])
def test_a_session_from_connecting_to_a_change_of_tools(path, ann, origin, begin, caplog, capfd):
    provider = providers.over_http(origin + path) if path else providers.over_stdio()
    card = ann.connect(provider).text
    add = next(tool for name, tool in ann.tools().items() if name.startswith("notes__notes_add"))
    tag = list(add.definition()["input_schema"]["properties"])[1]

    assert len(ann.tools()) == 10
    assert "scalar was left out, because its arguments are not a JSON object." in card
    assert json.loads(ann.use(add, text="é", **{tag: None}).text) == {"text": "é", "$tag": None}
    assert ann.use("notes__media").text.splitlines() == [
        "[image: image/png, 2,000 bytes, not shown, as it is damaged, or not a PNG, JPEG, GIF, "
        "WebP or PDF]",
        "[link to report: notes://report]",
        "[notes://a]",
        "Hi",
        "[notes://b: binary, 2,000 bytes, not shown]",
    ]

    results = [ann.use(f"notes__{name}") for name in ("leak", "fail", "reject")]
    assert [(result.text, result.is_error) for result in results] == [
        ('[credential] [credential] "[credential]"', False),
        ("No luck with [credential]", True),
        ("notes answered with an error: [credential] may not do that.", True),
    ]
    definitions = [tool.definition() for tool in ann.tools().values()]
    rows = list(Connection.objects.values())
    assert ann.secret not in f"{definitions}{rows}{ann.page()}{caplog.text}{capfd.readouterr()}"

    future, trace = begin(ann)
    future.cancel()
    eventually(lambda: trace.read_text() == "started\ncancelled\n", "the server to hear of it")

    ann.use("notes__grow")
    eventually(lambda: "notes__grown" in ann.tools(), "the new tool")


def test_each_user_has_a_clean_process_that_lasts_until_they_disconnect(ann, bob, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-the-operators")
    provider = providers.over_stdio(environment="REGION = eu=1\r\n\r\n")
    ann.connect(provider)
    bob.connect(provider)

    hers, his = ann.about(), bob.about()

    assert (hers["whose"], his["whose"]) == ("a", "b")
    assert ann.about()["pid"] == hers["pid"] != his["pid"]
    variables = hers["environment"]
    assert (variables["REGION"], variables["TOKEN"]) == ("eu=1", "[credential]")
    assert "ANTHROPIC_API_KEY" not in variables
    home = Path(variables["HOME"])
    assert str(home) != his["environment"]["HOME"]
    assert stat.S_IMODE(home.stat().st_mode) == 0o700

    ann.act("disconnect", provider)

    assert not is_running(hers["pid"]) and not home.exists()
    assert bob.about()["pid"] == his["pid"]


def test_a_process_that_ends_fails_only_its_call_and_never_repeats_it(ann, tmp_path, monkeypatch):
    ann.connect(providers.over_stdio())
    trace = tmp_path / "trace"

    result = ann.use("notes__crash", trace=str(trace))

    assert result.is_error and "It may have taken effect" in result.text
    assert "notes closed the connection." in ann.page()
    pid = ann.about()["pid"]
    assert "Failing" not in ann.page()
    assert trace.read_text() == "started\n"

    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not is_running(pid), "the process to end")
    monkeypatch.setattr(session, "IDLE_SECONDS", 0.05)
    next_pid = ann.about()["pid"]
    eventually(lambda: not is_running(next_pid), "the idle session to end its process")


def test_a_slow_call_holds_up_nobody_and_is_given_up(notes, ann, bob, begin, settings):
    bob.connect(notes)
    waiting, _ = begin(bob)
    settings.AGENTCHAT_PROVIDER_SECONDS = 1

    slow, trace = begin(ann)

    result = slow.result(20)
    assert result.is_error and "notes gave no answer in 1 s." in result.text
    assert "It may have taken effect" in result.text
    settings.AGENTCHAT_PROVIDER_SECONDS = 60
    assert (ann.about()["whose"], bob.about()["whose"]) == ("a", "b")
    assert trace.read_text().count("started") == 1
    assert not waiting.done()

    bob.act("disconnect", notes)
    assert waiting.result(20).is_error


def test_a_provider_that_is_down_fails_its_own_calls_only(notes, ann, origin):
    ann.connect(providers.over_http(f"{origin}/mcp", name="other"))
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        Provider.objects.filter(pk=notes.pk).update(url=url)

        result = ann.use("notes__about")

        assert result.is_error
        assert "Nothing was sent. notes can’t be reached (ConnectError)." in result.text
        assert ann.about("other")["whose"] == "a"
        assert "Failing" in ann.act("refresh", notes).text
    notes.save()
    assert "Connected" in ann.act("refresh", notes).text


@pytest.mark.parametrize("limit", ["MAX_SESSIONS", "MAX_SESSIONS_PER_USER"])
def test_at_the_limit_an_idle_session_gives_way_but_not_a_busy_one(
    limit, notes, ann, origin, begin, monkeypatch
):
    monkeypatch.setattr(pool, limit, 1)
    ann.connect(providers.over_http(f"{origin}/mcp", name="other"))

    busy, _ = begin(ann)

    result = ann.use("other__about")
    assert result.is_error and "with providers are busy" in result.text
    assert not busy.done()


def test_refresh_lets_a_call_in_progress_go_on(notes, ann, begin):
    busy, trace = begin(ann)

    assert "Connected" in ann.act("refresh", notes).text

    assert ann.about()["whose"] == "a"
    assert not busy.done() and trace.read_text() == "started\n"


def test_the_agent_calls_a_tool_and_the_model_never_sees_the_credential(notes, ann, runner, model):
    model.say(Reply(Call("notes__fail")), Reply("It failed."))

    ann.chat(autonomy="auto").ask("Try it.")

    assert model.requests[-1].results[0]["text"] == "No luck with [credential]"
    assert not any(ann.secret in request.text for request in model.requests)

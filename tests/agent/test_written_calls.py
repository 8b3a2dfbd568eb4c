import json

import pytest

from apps.agent.plans.written_calls import is_call
from apps.installation import web_tools
from apps.replays import exporting, player, transcripts
from tests.support import Call, Reply

JSON = '{"name": "read_file", "arguments": {"path": "a.txt"}}'
WRITTEN = f"<agentchat>\n{JSON}\n</tool_call>"


@pytest.mark.parametrize(
    "text",
    [
        WRITTEN,
        f"\n<tool_call>{JSON}</tool_call>",
        "<agentchat> read_file a.txt",
        '<function_calls>\n<invoke name="read_file">',
        "<function=read_file>\n<parameter=path>a.txt",
        f"[TOOL_CALLS] [{JSON}]",
        JSON,
        JSON[:-1],
        f"```json\n{JSON}\n```",
        'read_file(path="a.txt")',
        f"I'll use the `read_file` tool to find it.\n\n```json\n{JSON}\n```\n\nThen I'll tell you.",
    ],
)
def test_a_call_in_text_is_recognised(text):
    assert is_call(text, {"read_file"})


@pytest.mark.parametrize(
    "text",
    [
        f"A call looks like this:\n\n<tool_call>{JSON}</tool_call>",
        f"```json\n{JSON}\n```\nThat reads a file.",
        f"{JSON} is how a file is read.",
        f"Let me show you a call of read_file:\n\n```json\n{JSON}\n```",
        "I'll use read_file next time.\n\n```python\nprint(1)\n```",
        "`<tool_call>` opens a call.",
        "<agentchat> tags hold the application's notes.",
        '{"name": "read_file", "version": "1.0"}',
        '{"name": "another_tool", "arguments": {}}',
        'print(end="")',
        "",
    ],
)
def test_an_answer_that_quotes_a_call_is_left_alone(text):
    assert not is_call(text, {"read_file"})


def test_a_written_call_goes_back_and_is_not_shown(owner, model):
    chat = owner.chat({"a.txt": b"seven"})
    real = Reply(Call("read_file", path="a.txt"))
    model.say(Reply(WRITTEN), real, Reply(JSON), Reply("It says seven."))

    assert chat.ask("What does a.txt say?")["outcome"] == "completed"

    assert "written as text" in model.requests[1].text
    assert chat.shown() == ["It says seven."]
    assert "/tool_call" not in chat.page()


def test_a_second_in_a_row_fails_the_run_and_replays(chat, model):
    model.say(Reply(WRITTEN, pace=0.01), Reply(WRITTEN, pace=0.01))

    assert chat.ask("What does a.txt say?")["outcome"] == "failed"

    assert (len(model.requests), chat.shown()) == (2, [])
    assert any("twice wrote a tool call as text" in notice for notice in chat.notices())
    record = exporting.export(chat.context)
    transcript, divergence = player.replay(record)
    assert not (divergence or transcripts.difference(record.transcript, transcript))


def test_a_sub_agent_that_only_writes_calls_fails_its_task(chat, model):
    model.say(Reply(Call("task", description="Look", prompt="Look-around")))
    model.when("Look-around", Reply(WRITTEN), Reply(WRITTEN))

    assert chat.ask("What is here?")["outcome"] == "completed"

    (result,) = model.requests[-1].results
    assert result["is_error"] and "as text" in result["text"]


@pytest.mark.parametrize("role", ["actor", "planner"])
def test_the_request_for_hello_stays_under_12_kb(owner, model, settings, tmp_path, role):
    web_tools.allow(True)
    (tmp_path / "app.py").write_text("print(1)\n")
    settings.AGENTCHAT_SOURCE_ROOTS = [tmp_path]

    owner.chat(role=role, source=str(tmp_path)).ask("hello")

    sent = json.dumps(model.requests[0].body, ensure_ascii=False, separators=(",", ":"))
    assert "web_search" in model.requests[0].tool_names
    assert len(sent.encode()) < 12 * 1024

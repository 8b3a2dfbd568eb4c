"""Real response bodies, through the real SDK."""

import json
from dataclasses import dataclass, field

import pytest

from apps.llm import Assembler, Stop, Usage
from tests.support import Recorded
from tests.support.needs import shared_data

from .talk import Ear, ask, fed, history_after


@dataclass
class Expected:
    stop: Stop
    types: str
    tokens: tuple[int, ...]
    opening: str = ""
    calls: list[tuple] = field(default_factory=list)


SEARCH = "server_tool_use web_search_tool_result "
WEATHER = "I'll check the current weather in Paris for you."
PELICAN = ("pelican_name_generator", {}, None)
STREAMS = {
    "adaptive_text_before_thinking": Expected(
        Stop.END, "text thinking text", (34, 44), "1. **Captain Scoop**"
    ),
    "code_execution": Expected(
        Stop.END,
        "thinking text server_tool_use bash_code_execution_tool_result text",
        (4714, 304),
        "I'll calculate that expression for you right away!\n\nFollowing",
    ),
    "compaction": Expected(Stop.END, "compaction text", (181, 8), "Hello! 👋"),
    "max_tokens_in_tool": Expected(
        Stop.MAX_TOKENS,
        "text tool_use",
        (450, 124),
        "I'll create a",
        [("make_file", {}, "cut_off")],
    ),
    "mcp_tool": Expected(
        Stop.END, "thinking mcp_tool_use mcp_tool_result text", (3042, 354), "**Pydantic-AI** is"
    ),
    "pause_turn_trimmed": Expected(
        Stop.PAUSE,
        f"thinking text {SEARCH * 8} text {SEARCH * 2} text server_tool_use",
        (404500, 943, 0, 0, 10),
        "I'll run these searches",
    ),
    "redacted_thinking": Expected(
        Stop.END, "redacted_thinking redacted_thinking text", (92, 189), "I notice that"
    ),
    "refusal_no_content": Expected(Stop.REFUSAL, "", (97, 0)),
    "stop_sequence": Expected(Stop.END, "text", (16, 28), "\ndef pelican():"),
    "structured_output": Expected(Stop.END, "text", (231, 118), '{"name":"Biscuit"'),
    "synthetic_refusal_midstream": Expected(Stop.REFUSAL, "", (28, 106)),
    "synthetic_tool_invalid_json": Expected(
        Stop.TOOL_USE, "text tool_use", (377, 65), WEATHER, [("get_weather", {}, "malformed")]
    ),
    "text_long": Expected(Stop.END, "text", (273, 206), "This image shows"),
    "text_short": Expected(Stop.END, "text", (10, 4), "Hello"),
    "text_then_tool": Expected(
        Stop.TOOL_USE,
        "text tool_use",
        (377, 65),
        WEATHER,
        [("get_weather", {"location": "Paris"}, None)],
    ),
    "thinking_omitted_advisor": Expected(
        Stop.END,
        "thinking text server_tool_use advisor_tool_result text",
        (2411, 145),
        "The task asks",
    ),
    "thinking_text": Expected(Stop.END, "thinking text", (43, 282), "Here are the basic steps"),
    "thinking_then_tool": Expected(
        Stop.TOOL_USE, "thinking tool_use", (598, 92), "", [("fixed_version", {}, None)]
    ),
    "tool_no_args": Expected(Stop.TOOL_USE, "tool_use", (543, 40), "", [PELICAN]),
    "tool_search_then_tool": Expected(
        Stop.TOOL_USE,
        "text server_tool_use tool_search_tool_result text tool_use",
        (1591, 175),
        "Let me search for a tool",
        [("get_exchange_rate", {"from_currency": "USD", "to_currency": "EUR"}, None)],
    ),
    "tools_parallel": Expected(Stop.TOOL_USE, "tool_use tool_use", (542, 62), "", [PELICAN] * 2),
    "web_fetch": Expected(
        Stop.END,
        "thinking server_tool_use web_fetch_tool_result text",
        (7244, 153),
        "Pydantic AI is",
    ),
    "web_search_citations": Expected(
        Stop.END, SEARCH + "text " * 10, (10423, 341, 0, 0, 1), "Based on the search results"
    ),
}


def path_of(name):
    return shared_data("recorded") / f"{name}.sse"


def play(model, name, assembler=None):
    model.say(Recorded(path_of(name)))
    return ask(model, assembler=assembler)


def on_the_wire(name, key):
    lines = path_of(name).read_text(encoding="utf-8").splitlines()
    sent = [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:")]
    return [event[key] for event in sent if key in event]


def test_every_recorded_stream_is_in_the_table():
    assert {path.stem for path in shared_data("recorded").glob("*.sse")} == STREAMS.keys()


@pytest.mark.parametrize(("name", "expected"), STREAMS.items(), ids=STREAMS)
def test_a_recorded_stream_gives_the_right_reply_which_can_be_sent_back(model, name, expected):
    assembler = Assembler(ear := Ear())

    reply = play(model, name, assembler)

    whole_text = "".join(delta.get("text", "") for delta in on_the_wire(name, "delta"))
    kept_text = "".join(block["text"] for block in reply.blocks if block["type"] == "text")
    assert reply.stop is expected.stop
    assert [block["type"] for block in reply.blocks] == expected.types.split()
    assert [(call.name, call.arguments, call.fault) for call in reply.calls] == expected.calls
    assert reply.usage == Usage(*expected.tokens)
    assert reply.text.startswith(expected.opening)
    assert kept_text == ("" if reply.stop is Stop.REFUSAL else whole_text)
    assert "".join(ear.all("text")) == whole_text
    assert fed(json.loads(json.dumps(assembler.events))).finish() == reply
    history = history_after(reply)
    assert ask(model, *(history[:-1] if reply.stop is Stop.PAUSE else history)).text == "Done."


def test_server_tool_blocks_pass_unchanged_with_their_input(model):
    _, use, result, _ = play(model, "web_fetch").blocks

    started = on_the_wire("web_fetch", "content_block")
    assert use == {**started[1], "input": {"url": "https://ai.pydantic.dev"}}
    assert result == started[2]


def test_citations_stay_with_their_text(model):
    reply = play(model, "web_search_citations")

    sent = [d["citation"] for d in on_the_wire("web_search_citations", "delta") if "citation" in d]
    assert [c for block in reply.blocks for c in block.get("citations", [])] == sent != []
    assert " Winds are from the west at 10 to 15 mph.\n\nTonight" in reply.text


def test_a_compaction_block_gets_its_content(model):
    assert play(model, "compaction").blocks[0]["content"].startswith("The user provided")


def test_a_refusal_says_why(model):
    assert play(model, "refusal_no_content").explanation.startswith("This request was blocked")

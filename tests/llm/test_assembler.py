import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.llm import ModelError, Stop, Transient, Usage
from tests.support import Request
from tests.support.rules import first_refusal

from .talk import MODEL, Ear, events, fed, history_after, reply_to, text, thinking, tool

FFFD = "\N{REPLACEMENT CHARACTER}"


def test_the_listener_hears_blocks_and_chunks_in_order():
    fed(events(thinking("Hm."), text("One", "", " two"), tool("{}")), ear := Ear())

    assert ear.heard == [
        ("block", "thinking"),
        ("thinking", "Hm."),
        ("block", "text"),
        ("text", "One"),
        ("text", " two"),
        ("block", "tool_use"),
    ]


def test_text_in_a_blocks_start_is_heard_and_kept():
    block = ({"type": "text", "text": "One"}, text(" two")[1])

    assert fed(events(block), ear := Ear()).finish().text == "One two"
    assert ear.all("text") == ["One", " two"]


def test_only_text_that_other_blocks_separate_gets_a_blank_line():
    assert reply_to(text("a"), text("b"), thinking("Hm."), text("c")).text == "ab\n\nc"


def test_stored_events_stay_near_the_size_of_the_text():
    assert len(json.dumps(fed(events(text(*"x" * 10_000))).events)) < 10_700


def test_a_broken_off_stream_can_still_be_read():
    assembler = fed(list(events(text("One", " two", " three")))[:5])

    with pytest.raises(Transient, match="broke off"):
        assembler.finish()
    assert assembler.text == "One two"
    assert assembler.usage == Usage(input_tokens=7)
    assert assembler.events[-1]["delta"] == {"type": "text_delta", "text": "One two"}


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        (["a\ud83d", "\ude00b"], "a😀b"),
        (["a\ud83d", "", "\ude00"], "a😀"),
        (["a\ud83d", "b"], f"a{FFFD}b"),
        (["a\ud83d"], f"a{FFFD}"),
        (["\ude00a\x00"], f"{FFFD}a{FFFD}"),
    ],
)
def test_text_is_cleaned_and_split_pairs_are_joined(pieces, expected):
    assert fed(events(text(*pieces)), ear := Ear()).finish().text == expected
    assert "".join(ear.all("text")) == expected


def test_names_and_arguments_are_cleaned():
    [call] = reply_to(tool(r'{"a\u0000": ["\ud800", "\ud83d', r'\ude00"]}', name="x\x00")).calls

    assert (call.name, call.arguments) == (f"x{FFFD}", {f"a{FFFD}": [FFFD, "😀"]})


@pytest.mark.parametrize(
    "source",
    [
        '{"a": ',
        '{"a": 1} and more',
        '{"a": NaN}',
        '{"a": 1e999}',
        "[1]",
        "null",
        pytest.param('{"a":' * 200 + "1" + "}" * 200, id="deep"),
        pytest.param('{"a":' + "[" * 100_000, id="bottomless"),
    ],
)
def test_arguments_that_are_not_a_plain_object_are_malformed(source):
    reply = reply_to(tool(source), stop="tool_use")

    assert (reply.calls[0].fault, reply.calls[0].arguments) == ("malformed", {})
    assert reply.blocks == [{"type": "tool_use", "id": "toolu_1", "name": "read_file", "input": {}}]


@pytest.mark.parametrize("last", ['{"a": ', '{"a": 2}', ""])
def test_max_tokens_cuts_off_the_last_call_only(last):
    reply = reply_to(tool('{"a": 1}'), tool(last, id="toolu_2"), stop="max_tokens")

    assert reply.stop is Stop.MAX_TOKENS
    assert [(c.arguments, c.fault) for c in reply.calls] == [({"a": 1}, None), ({}, "cut_off")]


def test_arguments_may_come_whole_in_the_blocks_start():
    assert reply_to(tool(input={"a": 1})).calls[0].arguments == {"a": 1}


def test_changing_a_calls_arguments_leaves_the_history_alone():
    reply = reply_to(tool('{"a": [1]}'))

    reply.calls[0].arguments["a"].append(2)

    assert reply.blocks[0]["input"] == {"a": [1]}


def test_call_ids_are_made_valid_and_distinct():
    reply = reply_to(tool(id="fn.read:0"), tool(id="fn.read:0"), tool(id=None))

    assert [call.id for call in reply.calls] == ["fn_read_0", "fn_read_0_1", "call"]


def test_blocks_that_the_api_would_refuse_are_left_out():
    extra = ({"type": "text", "text": "Hi", "citations": None, "parsed": 1}, [])

    reply = reply_to(thinking("Unsigned.", signature=""), text(), extra, thinking("Hm."), text(" "))

    assert reply.blocks == [{"type": "text", "text": "Hi"}]


def test_whitespace_and_thinking_alone_leave_nothing_to_send_back():
    assert reply_to(text("\n\n"), thinking("Hm.")).blocks == []


def test_a_cut_off_server_tool_call_is_left_out():
    reply = reply_to(text("Hi"), tool('{"q', type="server_tool_use"), stop="max_tokens")

    assert (reply.blocks, reply.calls) == ([{"type": "text", "text": "Hi"}], [])


def test_unknown_events_deltas_and_blocks_do_no_harm():
    block = {"type": "hologram", "shape": [1]}

    reply = fed([{"type": "news"}, *events((block, [{"type": "glow_delta"}]))]).finish()

    assert reply.blocks == [block]


def test_a_refusal_without_an_explanation_names_its_category():
    reply = reply_to(stop="refusal", details={"category": "general_harms", "explanation": None})

    assert "general harms" in reply.explanation


@pytest.mark.parametrize(
    "event",
    [
        None,
        {"no": "type"},
        {"type": "content_block_start", "index": 1},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text"}},
        {"type": "content_block_delta", "index": 9, "delta": {"type": "text_delta", "text": "a"}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": 1}},
        {"type": "message_delta", "usage": {"output_tokens": float("nan")}},
    ],
)
def test_an_unreadable_event_spoils_the_attempt(event):
    stream = list(events(text("Hi")))
    stream.insert(3, event)

    with pytest.raises(Transient, match="could not be read"):
        fed(stream).finish()


rough = st.text(st.sampled_from('a \n\x00\ud83d\ude00{}":1'), max_size=4)
any_block = st.one_of(
    st.lists(rough, max_size=3).map(lambda pieces: text(*pieces)),
    st.builds(thinking, rough, st.sampled_from(["", "signed"])),
    st.builds(tool, rough | st.just('{"a": 1}'), id=rough, name=rough),
)
any_stop = st.sampled_from(["end_turn", "tool_use", "max_tokens", "refusal", "new", None])


@given(st.lists(any_block, max_size=5), any_stop)
def test_any_stream_fails_or_can_be_sent_back_and_replays_alike(blocks, stop):
    assembler = fed(events(*blocks, stop=stop))
    try:
        reply = assembler.finish()
    except ModelError:
        assert stop is None
        return

    body = {"model": MODEL, "max_tokens": 1, "messages": history_after(reply)}
    assert first_refusal(Request(body, received_at=0), window=1_000_000) is None
    assert fed(assembler.events).finish() == reply

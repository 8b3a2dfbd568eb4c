"""The stand-in against the real SDK."""

import time

import anthropic
import pytest

from . import Call, Reply, StandIn

TOOLS = [{"name": "read_file", "input_schema": {"type": "object", "properties": {}}}]
ASK = {"role": "user", "content": "Read it."}


@pytest.fixture
def model():
    with StandIn() as server:
        yield server


@pytest.fixture
def client(model):
    return anthropic.Anthropic(base_url=model.url, api_key="unused", max_retries=0)


@pytest.fixture
def send(client):
    def send(messages, **changes):
        fields = {"model": "claude-opus-5-6", "max_tokens": 99, "tools": TOOLS, "system": "Help."}
        with client.messages.stream(messages=messages, **{**fields, **changes}) as stream:
            return stream.get_final_message()

    return send


@pytest.fixture
def history(model, send):
    """Three finished tool rounds, each with signed thinking."""
    messages = [ASK]
    for n in range(3):
        model.say(Reply("Let me look.", Call("read_file", path=f"{n}.py")))
        content = [block.to_dict() for block in send(messages).content]
        result = {"type": "tool_result", "tool_use_id": content[-1]["id"], "content": "x = 1"}
        messages += [
            {"role": "assistant", "content": content},
            {"role": "user", "content": [result]},
        ]
    return messages


def test_accepts_a_history_that_only_grows(history, send):
    assert send(history).content[-1].text == "Done."


@pytest.mark.parametrize("change", [{"system": "Act."}, {"tools": []}])
def test_refuses_thinking_under_a_changed_prefix(history, send, change):
    with pytest.raises(anthropic.BadRequestError, match="different conversation"):
        send(history, **change)


def test_accepts_a_changed_prefix_without_the_old_thinking(history, send):
    for message in history[1::2]:
        del message["content"][0]
    assert send(history, system="Act.").stop_reason == "end_turn"


@pytest.mark.parametrize("index", [1, 5])
def test_accepts_history_without_its_oldest_or_newest_thinking(history, send, index):
    del history[index]["content"][0]
    assert send(history).stop_reason == "end_turn"


@pytest.mark.parametrize(
    ("edit", "refusal"),
    [
        (lambda h: h[3]["content"].pop(0), "different conversation"),
        (lambda h: h[1]["content"].pop(1), "different conversation"),
        (lambda h: h[2]["content"][0].update(content="trimmed"), "different conversation"),
        (lambda h: h.pop(), "prefill"),
        (lambda h: h[6].update(content="Go on."), "without `tool_result`"),
        (lambda h: h[6]["content"].insert(0, {"type": "text", "text": "a"}), "without `tool_res"),
        (lambda h: h[6]["content"].append(h[6]["content"][0]), "unexpected `tool_use_id`"),
        (lambda h: h[6]["content"].append({"type": "text", "text": ""}), "non-empty"),
        (lambda h: h[6]["content"][0].update(note="a"), "Extra inputs"),
        (lambda h: h[6].update(id="a"), "Extra inputs"),
    ],
)
def test_refuses_a_broken_history(history, send, edit, refusal):
    edit(history)
    with pytest.raises(anthropic.BadRequestError, match=refusal):
        send(history)


def test_refuses_a_prompt_past_the_window(model, send):
    model.window = 10
    with pytest.raises(anthropic.BadRequestError, match="prompt is too long"):
        send([ASK])


def test_refuses_a_tool_in_another_protocols_shape(send):
    with pytest.raises(anthropic.BadRequestError, match="inputSchema: Extra inputs"):
        send([ASK], tools=[{"name": "read_file", "inputSchema": {"type": "object"}}])


def test_an_image_costs_far_less_than_its_base64(send):
    source = {"type": "base64", "media_type": "image/png", "data": "A" * 4_000_000}
    reply = send([{"role": "user", "content": [{"type": "image", "source": source}]}])
    assert reply.usage.input_tokens < 2000


def test_reports_cache_reads_only_for_a_marked_prefix(send):
    cached = {"cache_control": {"type": "ephemeral"}}
    assert send([ASK]).usage.cache_creation_input_tokens == 0
    written = send([ASK], **cached).usage.cache_creation_input_tokens
    assert send([ASK, ASK], **cached).usage.cache_read_input_tokens == written > 0
    assert send([ASK], system="Act.", **cached).usage.cache_read_input_tokens == 0


def test_overload_in_mid_stream_raises(model, send):
    model.say(Reply("Half", fault="overloaded"))
    with pytest.raises(anthropic.APIStatusError, match="Overloaded"):
        send([ASK])


def test_notices_a_client_that_hangs_up(model, client):
    model.say(Reply("Half", fault="stall"))
    with client.messages.create(model="m", max_tokens=9, messages=[ASK], stream=True) as stream:
        next(event for event in stream if "Half" in event.to_json())
    time.sleep(0.2)
    assert model.requests[0].hung_up


def test_answers_without_streaming_and_describes_models(model, client):
    model.say(Reply(Call("read_file", path="a.py")))
    reply = client.messages.create(model="m", max_tokens=9, messages=[ASK])
    assert reply.content[-1].input == {"path": "a.py"}
    assert client.models.retrieve("m").max_input_tokens == 1_000_000

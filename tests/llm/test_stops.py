import pytest

from apps.llm import Assembler, Stop, Transient, WindowExceeded
from tests.support import Call, Reply

from .talk import ask, history_after


@pytest.mark.parametrize(
    ("reason", "with_call", "stop", "kept"),
    [
        ("tool_use", True, Stop.TOOL_USE, "thinking text tool_use"),
        ("tool_use", False, Stop.END, "thinking text"),
        ("end_turn", False, Stop.END, "thinking text"),
        ("end_turn", True, Stop.TOOL_USE, "thinking text tool_use"),
        ("stop_sequence", False, Stop.END, "thinking text"),
        ("max_tokens", False, Stop.MAX_TOKENS, "thinking text"),
        ("max_tokens", True, Stop.MAX_TOKENS, "thinking text tool_use"),
        ("pause_turn", False, Stop.PAUSE, "thinking text"),
        ("pause_turn", True, Stop.TOOL_USE, "thinking text tool_use"),
        ("refusal", True, Stop.REFUSAL, ""),
        ("content_filtered", True, Stop.REFUSAL, ""),
        ("guardrail_intervened", True, Stop.REFUSAL, ""),
        ("something_new", True, Stop.OTHER, "thinking text"),
    ],
)
def test_each_stop_reason_leaves_a_history_that_can_go_on(model, reason, with_call, stop, kept):
    calls = [Call("read_file", path="a.py")] if with_call else []
    model.say(Reply("Some text.", *calls, stop=reason))

    reply = ask(model)

    assert (reply.stop, reply.stop_reason) == (stop, reason)
    assert [block["type"] for block in reply.blocks] == kept.split()
    assert len(reply.calls) == kept.count("tool_use")
    assert ask(model, *history_after(reply)).text == "Done."


def test_a_turn_may_end_with_no_content(model):
    model.say(Reply())

    reply = ask(model)

    assert (reply.stop, reply.blocks, reply.text) == (Stop.END, [], "")


@pytest.mark.parametrize(
    ("reason", "error"),
    [("model_context_window_exceeded", WindowExceeded), ("schema_enforcement_failed", Transient)],
)
def test_a_reply_that_cannot_be_used_is_an_error_whose_usage_is_known(model, reason, error):
    model.say(Reply("Some text.", stop=reason))

    with pytest.raises(error):
        ask(model, assembler=(assembler := Assembler()))

    assert assembler.usage.output_tokens > 0

"""When text is released, and what the end of a block does."""

import pytest

from apps.narration import Filter
from tests.narration.streams import run


@pytest.mark.parametrize(
    "start",
    [
        *("Yo", "The p", "It", "Let me kn", "Now it is", "I'll be ", "To answer that: no, it"),
        *("- Let me", "## Why", "Great! The p", "`port` holds t"),
        *("El pu", "A porta", "端口是八零八零，", "这个函数从配置文件中读取", "この関数は値"),
    ],
)
def test_text_passes_as_soon_as_it_cannot_be_narration(start):
    assert Filter().feed(start) == start


@pytest.mark.parametrize("start", ["L", "Let me ch", "Let me check the", "To find the port, I"])
def test_only_the_sentence_in_doubt_is_held(start):
    assert Filter().feed(f"It built. {start}") == "It built. "


def test_text_after_plain_narration_does_not_wait_for_the_end_of_the_block():
    narration = Filter()

    assert narration.feed("Let me check it. The po") == "The po"
    assert narration.hidden == ["Let me check it."]


def test_text_after_a_doubtful_sentence_waits_with_it():
    narration = Filter()

    assert narration.feed("I'll add a guard. It is cheap.") == ""
    assert narration.end_block(tool_follows=True) == "It is cheap."


@pytest.mark.parametrize("start", ["I'll add a guard. ", "Let me check ", "設定を"])
def test_doubt_ends_in_showing_after_400_characters(start):
    text = start.ljust(400, "x")
    narration = Filter()

    assert narration.feed(text) == ""
    assert narration.feed("x") == text + "x"
    assert (narration.end_block(tool_follows=True), narration.hidden) == ("", [])


def test_a_japanese_sentence_is_held_until_its_verb():
    narration = Filter()

    assert narration.feed("設定を確認し") == ""
    assert narration.feed("ました。") == "設定を確認しました。"


def test_a_final_answer_of_narration_alone_is_shown_as_written():
    text = "Let me check it.\n\nI'll try it. Now I'll run it."

    assert run(text, tool_follows=False) == (text, [])


def test_narration_alone_leaves_nothing_before_a_tool_call():
    assert run("Let me check it.\n", tool_follows=True) == ("", ["Let me check it."])


def test_a_later_block_may_be_emptied_once_the_reply_has_shown_something():
    narration = Filter()
    shown = narration.feed("It built.") + narration.end_block(tool_follows=False)
    shown += narration.feed("Let me check it.") + narration.end_block(tool_follows=False)

    assert (shown, narration.hidden) == ("It built.", ["Let me check it."])


def test_an_empty_reply_gets_back_the_narration_of_all_its_blocks():
    narration = Filter()
    narration.feed("Let me check it.")
    narration.end_block(tool_follows=True)
    narration.feed("I'll try it.")

    assert narration.end_block(tool_follows=False) == "Let me check it.\n\nI'll try it."
    assert (narration.hidden, narration.spans) == ([], [])


def test_spans_count_from_the_start_of_the_first_block():
    narration = Filter()
    for block in ("Let me check it. Fine.", "Two. I'll try it.\n"):
        narration.feed(block)
        narration.end_block(tool_follows=True)

    assert narration.spans == [(0, 16), (27, 39)]


def test_each_block_starts_afresh():
    narration = Filter()
    narration.feed("```\nopen")
    narration.end_block(tool_follows=True)

    assert narration.feed("Let me check it. Fine.") == "Fine."


@pytest.mark.parametrize("text", ["Let me che", "Let me check the con", "It built. To find the"])
def test_a_stop_in_mid_sentence_keeps_the_partial_text(text):
    assert run(text, tool_follows=False) == (text, [])

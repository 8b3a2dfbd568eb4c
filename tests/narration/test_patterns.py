"""The patterns that operators add."""

import pytest

from apps.errors import Refusal
from apps.narration import MAX_PATTERN_LENGTH, MAX_PATTERNS, Filter, check_pattern
from tests.narration.streams import run

PATTERNS = ("^Beep", "(?i)stand by")


def test_hides_each_sentence_that_a_pattern_matches():
    result = run("Beep boop. It built. All units STAND BY.", tool_follows=False, patterns=PATTERNS)

    assert result == ("It built. ", ["Beep boop.", "All units STAND BY."])


@pytest.mark.parametrize(
    "text",
    [
        "Run:\n\n```\nBeep boop.\n```",
        "Run:\n\n`stand by`",
        "It built.\n\n- Beep boop.",
        "It built.\n\n# Stand by",
        "It built. Shall I stand by?",
        "It built. A beep \ud800 came.",
        "Beep boop.",
    ],
)
def test_a_pattern_spares_code_structure_questions_and_a_whole_answer(text):
    assert run(text, tool_follows=False, patterns=PATTERNS) == (text, [])


def test_a_sentence_that_no_pattern_matches_passes_at_its_end():
    assert Filter(PATTERNS).feed("It built. The po") == "It built. "


def test_a_pattern_that_would_backtrack_forever_finishes():
    text = "a" * 390 + "!"

    assert run([text], tool_follows=True, patterns=("^(a+)+$",)) == (text, [])


@pytest.mark.parametrize(
    ("pattern", "fault"),
    [
        ("(open", r"missing \)"),
        ("a(?=b)", "invalid perl operator"),
        (r"(a)\1", "invalid escape sequence"),
        (r"\pL{1000}", "too large"),
        ("", "empty string"),
        ("a*|b", "empty string"),
        ("\ud800", "not valid Unicode"),
        ("a" * (MAX_PATTERN_LENGTH + 1), f"limit is {MAX_PATTERN_LENGTH}"),
    ],
    ids=range(8),
)
def test_a_bad_pattern_is_refused_quietly_with_its_fault(pattern, fault, capfd):
    with pytest.raises(Refusal, match=fault):
        check_pattern(pattern)
    with pytest.raises(Refusal, match=fault):
        Filter((pattern,))
    assert capfd.readouterr().err == ""


def test_the_number_of_patterns_is_limited():
    Filter(("a",) * MAX_PATTERNS)
    with pytest.raises(Refusal, match=f"limit is {MAX_PATTERNS}"):
        Filter(("a",) * (MAX_PATTERNS + 1))

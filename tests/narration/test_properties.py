"""What holds for any text, however it is cut into chunks."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apps.narration import Filter
from apps.narration.language import rules
from tests.narration.streams import run, squeezed

rules()  # Compiled now, so that it doesn't count against the first example's deadline.

NARRATION = ["Let me check it.", "I’ll run it.", "Now I'll try:", "To find it, let me look…"]
FRAGMENTS = [
    *("Let me check", "I'll add", "Now ", "To answer", "First, ", "Now that I have", "let me try"),
    *("It built.", "a.py", "e.g.", "3.11", "word", "since it is", "x" * 190, " " * 190),
    *" .,:!?`\"'()*_#>|-\t\r",
    *("Great!", "Running it", "## ", "Voy a leer", "让我看看", "設定を", "確認します。"),
    *"は。「」：",
    *("```", "~~~", "---", "1. ", "- ", "    "),
]
texts = st.lists(
    st.sampled_from(NARRATION)
    | st.sampled_from([" ", "\n", "\n\n", "\r\n"])
    | st.sampled_from(FRAGMENTS)
    | st.text(max_size=2),
    min_size=4,
    max_size=30,
).map("".join)

patterns = st.sampled_from([(), ("word|built",)])

lines = st.tuples(
    st.sampled_from(["", "", "", " ", "  ", "   ", "    ", "\t", "- ", "1. ", "> ", "  - "]),
    st.sampled_from(["", "Text.", "```", "```py", "````", "~~~", "`Text.", *NARRATION]),
).map("".join)
documents = st.lists(lines, min_size=3, max_size=12).map("\n".join)


@given(texts, st.lists(st.integers(0, 600)), st.booleans(), patterns)
def test_the_result_does_not_depend_on_the_chunks(text, cuts, tool_follows, patterns):
    chunks = [text[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    whole = run([text], tool_follows=tool_follows, patterns=patterns)

    assert run(chunks, tool_follows=tool_follows, patterns=patterns) == whole
    assert run(text, tool_follows=tool_follows, patterns=patterns) == whole


@given(texts, st.booleans())
def test_every_character_is_either_shown_or_hidden(text, tool_follows):
    shown, hidden = run([text], tool_follows=tool_follows)

    assert sorted(squeezed(shown + "".join(hidden))) == sorted(squeezed(text))
    assert is_subsequence(squeezed(shown), text)
    assert is_subsequence("".join(hidden), text)


@given(st.lists(st.tuples(texts, st.booleans()), max_size=3), patterns)
def test_spans_point_at_the_hidden_sentences(blocks, patterns):
    narration = Filter(patterns)
    for text, tool_follows in blocks:
        narration.feed(text)
        narration.end_block(tool_follows)
    fed = "".join(text for text, _ in blocks)

    assert [fed[start:end] for start, end in narration.spans] == narration.hidden


@given(texts, patterns)
def test_no_character_is_held_while_400_more_arrive(text, patterns):
    text += "y" * 401
    narration = Filter(patterns)
    settled = 0
    for received, char in enumerate(text, start=1):
        settled += len(squeezed(narration.feed(char)))
        if received > 400:
            hidden = len(squeezed("".join(narration.hidden)))
            assert settled + hidden >= len(squeezed(text[: received - 400]))


@settings(max_examples=300)
@given(documents)
def test_nothing_that_markdown_renders_as_code_is_hidden(document):
    shown = squeezed(run([document], tool_follows=True).shown)

    for code in code_in(document):
        assert is_subsequence(squeezed(code), shown)


@given(texts | st.lists(st.sampled_from(NARRATION)).map(" ".join))
def test_a_final_answer_is_never_emptied(text):
    assert bool(run([text], tool_follows=False).shown.strip()) == bool(text.strip())


def is_subsequence(part, whole):
    remaining = iter(whole)
    return all(char in remaining for char in part)


def code_in(document):
    for block in MarkdownIt().parse(document):
        for token in block.children or [block]:
            if token.type in ("fence", "code_block", "code_inline"):
                yield token.content

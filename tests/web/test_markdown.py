import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.web import markdown
from apps.web.socket.draft import DraftView

BLOCKS = [
    "A paragraph\nof two lines.\n",
    "# Heading\n",
    "Title\n===\n",
    "- one\n- two\n\n  more\n",
    "1. one\n\n2. two\n",
    "```python\nx = 1\n\ny = 2\n```\n",
    "    indented\n\n    code\n",
    "> quoted\n",
    "| a | b |\n|---|--:|\n| 1 | 2 |\n",
    "\n",
]


def attributes(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, pairs: found.extend((tag, *pair) for pair in pairs)
    parser.feed(html)
    return found


@pytest.mark.parametrize(
    "text",
    [
        '<div hx-post="/x">a</div>',
        '`<b hx-post="/x">`',
        '```"><b hx-post="/x">\n<b hx-post="/x">\n```',
        '```html\n<b hx-post="/x">\n```',
        '[a](https://example.com "\\" hx-post=\\"/x")',
        "![chart](https://example.com/pixel.png)",
        "[a](javascript:void(0)) [b](/accounts/logout/) <data:text/html,a>",
        "| a |\n|:-:|\n| b |",
    ],
)
def test_text_brings_no_attribute_that_acts_or_loads(text):
    for _, name, value in attributes(markdown.render(text)):
        assert name not in ("hx-post", "src", "style")
        assert name != "href" or value.startswith(("https://example.com", "/static/icons.svg"))


def test_code_is_highlighted_and_can_be_copied():
    html = markdown.render("```python\ndef total(): ...\n```")
    assert '<span class="keyword">def</span>' in html
    assert "data-copy" in html


def drawn(chunks):
    """Apply a draft's frames as the page does. Return its HTML, and how much was sent."""
    view, done, tail, sent = DraftView(1), "", "", 0
    for index, chunk in enumerate(chunks, 1):
        frame = view.add(view.length, chunk, flush=index == len(chunks))
        sent += len(frame)
        for target, html in re.findall(
            r'hx-target="#draft-(\w+)".*?>(.*?)</hx-partial>', frame, re.S
        ):
            done, tail = (done + html, tail) if target == "done" else (done, html)
    return done + tail, sent


def pieces(text, size):
    return [text[i : i + size] for i in range(0, len(text), size)]


@given(st.lists(st.sampled_from(BLOCKS), max_size=6), st.integers(1, 30))
def test_a_draft_drawn_in_pieces_equals_the_whole(blocks, size):
    text = "\n".join(blocks)
    assert drawn(pieces(text, size))[0] == markdown.render(text)


@pytest.mark.parametrize("unit", ["A sentence.\n\n", "word ", "- item\n"])
def test_the_html_sent_grows_in_step_with_the_answer(unit):
    _, short = drawn(pieces(unit * (5_000 // len(unit)), 100))
    _, long = drawn(pieces(unit * (25_000 // len(unit)), 100))
    assert long < 8 * short

"""What a person is shown of something that they approve."""

import pytest
from django.utils.html import strip_tags

from apps.text import shorten
from apps.tools.diffs import unified
from apps.web.rendering import diffs
from apps.web.rendering.invisible import reveal


@pytest.mark.parametrize("code", [0x1B, 0x0D, 0xA0, 0x200B, 0x202E, 0x2066, 0x3164, 0xE0041])
def test_an_invisible_character_is_named(code):
    assert strip_tags(reveal(f"a{chr(code)}b")) == f"aU+{code:04X}b"


def test_other_text_is_only_escaped():
    assert reveal("<b>\tżółw 二\n") == "&lt;b&gt;\tżółw 二\n"


def test_lines_that_look_like_headers_stay_in_the_diff():
    diff = diffs.parse(unified("f", b"keep\n-- a\n", b"keep\n++ b\n@@ -9 +9 @@\n"))

    assert diff.lines[1:] == [
        (" ", "keep", 1),
        ("-", "-- a", 2),
        ("+", "++ b", 2),
        ("+", "@@ -9 +9 @@", 3),
    ]


def test_a_cut_diff_says_so_and_stops_numbering():
    whole = unified("f", None, b"line\n" * 100)
    cut = diffs.parse(shorten(whole, 200))

    assert cut.is_cut
    assert cut.lines[-1] == ("+", "line", None)
    assert not diffs.parse(whole).is_cut

import re
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.workspaces.prefilter import Prefilter

PIECES = st.recursive(
    st.sampled_from(["a", "ab", "K", "s", "é", ".", r"\.", r"\x61", "[ab]", r"\b"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["{}{}", "{}|{}", "({})?{}", "({})+{}", "({}){{0,2}}{}", "(?i:{}){}", "(?!{}){}"]
        ),
        inner,
        inner,
    ),
    max_leaves=5,
)


@given(PIECES, st.sampled_from(["", "(?i)", "(?x) "]), st.lists(st.text("abABkKsSſé.", max_size=5)))
def test_a_file_that_matches_always_passes(pattern, flags, lines):
    regex = re.compile(flags + pattern)
    for line in filter(regex.search, lines):
        for encoding in ("utf-8", "utf-16", "utf-32-be", "gb18030"):
            assert Prefilter(regex).passes(line.encode(encoding))


@pytest.mark.parametrize("line", ["300 \N{KELVIN SIGN}", "why\N{GREEK QUESTION MARK}"])
def test_a_character_that_is_ascii_once_composed_passes(line):
    assert Prefilter(re.compile(normalize("NFC", line))).passes(line.encode())


@pytest.mark.parametrize("pattern", [r"total\b.*=", r"\b(load|save)\(", "(?i)TOTAL", "(ab)+c?"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_file_without_the_required_text_is_ruled_out(pattern, encoding):
    assert not Prefilter(re.compile(pattern)).passes("sum = café()".encode(encoding))

import re

import pytest

from apps.text.encoding import MAX_TEXT_BYTES
from apps.tools.base import Result
from tests.support.gitserver import put


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (b"a\n\n\tb\x0cc", "1\ta\n2\t\n3\t\tb\x0cc"),
        (b"\xef\xbb\xbfa\r\nb\n", "1\ta\n2\tb"),
        (b"a\rb\r", "1\ta\n2\tb"),
        (b"Le caf\xe9 co\xfbte tr\xe8s cher\n", "1\tLe café coûte très cher\n[Read as cp1252.]"),
        ("é\r\nb".encode("utf-16"), "1\té\n2\tb\n[Read as utf-16-le.]"),
        (b"\xc3\xa9\xff!", "1\té\ufffd!"),
        (b"\xc3\xa9t\xc3", "1\tét\ufffd"),
        (b"", "f is empty."),
        (b"\x7fELF\2\1\1\0\0\0\0\0", "f is a binary file (application/x-elf, 12 bytes)."),
    ],
)
def test_a_file_is_shown_as_numbered_lines_or_summarised(use, workspace, content, shown):
    put(workspace.root, {"f": content})
    assert use("read_file", path="f") == Result(shown)


def test_a_part_says_how_to_go_on(use, workspace):
    put(workspace.root, {"f": "a\nb\nc\nd\n"})
    part = use("read_file", path="f", offset=2, limit=2).text
    assert part == "2\tb\n3\tc\n[Lines 2-3 of 4. Go on with offset=4.]"
    assert use("read_file", path="f", offset=3, limit=2).text == "3\tc\n4\td"
    past = use("read_file", path="f", offset=5)
    assert past == Result("f ends at line 4. Give a smaller offset.", is_error=True)


def test_parts_that_fit_the_result_limit_add_up_to_the_file(use, workspace):
    lines = [f"line {number} {'x' * 90}" for number in range(700)]
    put(workspace.root, {"f": "\n".join(lines)})
    seen, offsets = [], ["1"]
    while offsets:
        text = use("read_file", path="f", offset=offsets[0]).text
        seen += re.findall(r"^\d+\t(.*)", text, re.MULTILINE)
        offsets = re.findall(r"offset=(\d+)", text)
    assert seen == lines


def test_a_huge_file_with_a_huge_line_is_read_in_part(use, workspace):
    put(workspace.root, {"f": "x" * (MAX_TEXT_BYTES + 10_000) + "\r\nnext\r\nlast"})
    first, second, note = use("read_file", path="f", limit=2).text.split("\n")
    rest = f"{MAX_TEXT_BYTES:,} more characters. Go on with offset=1, column=10001."
    assert first == f"1\t{'x' * 10_000}[… {rest}]"
    assert second == "2\tnext"
    assert "offset=3" in note
    assert "Use a command" in use("update_file", path="f", old_text="last", new_text="").text


def test_the_pieces_of_one_long_line_add_up_to_it(use, workspace):
    line = "é".join(map(str, range(20_000)))
    put(workspace.root, {"f": f"short\r\n{line}\r\nlast"})
    seen, column = "", 1
    while column:
        text = use("read_file", path="f", offset=2, column=column, limit=1).text
        piece = re.match(r"2\t([\dé]+)(?:\[….*offset=2, column=(\d+))?", text)
        seen, column = seen + piece[1], int(piece[2] or 0)
    assert seen == line
    assert "Line 1 has 5 characters" in use("read_file", path="f", column=6).text

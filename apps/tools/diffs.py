"""Showing a change to one file as a unified diff."""

import re

from apps.text import clean
from apps.text.encoding import MAX_TEXT_BYTES, text_of
from apps.workspaces.comparing import LineMatcher


def unified(path: str, before: bytes | None, after: bytes | None) -> str:
    """Return the diff of two contents as read_file shows them. None stands for no file."""
    old_name = "/dev/null" if before is None else f"a/{clean(path)}"
    new_name = "/dev/null" if after is None else f"b/{clean(path)}"
    old, new = _lines(before or b""), _lines(after or b"")
    if old is None or new is None:
        return f"Binary or very large files {old_name} and {new_name} differ\n"
    lines = [f"--- {old_name}\n", f"+++ {new_name}\n"]
    for group in LineMatcher(old, new).get_grouped_opcodes():
        first, last = group[0], group[-1]
        lines.append(f"@@ -{_range(first[1], last[2])} +{_range(first[3], last[4])} @@\n")
        for kind, a, b, c, d in group:
            lines += ((" " if kind == "equal" else "-") + line for line in old[a:b])
            lines += (f"+{line}" for line in new[c:d] if kind != "equal")
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _range(start: int, end: int) -> str:
    length = end - start
    return str(end) if length == 1 else f"{start + bool(length)},{length}"


def _lines(data: bytes) -> list[str] | None:
    text = text_of(data) if len(data) <= MAX_TEXT_BYTES else None
    # str.splitlines also breaks at form feeds and the like, which would shift the line numbers.
    return None if text is None else re.findall(r".*\n|.+", text)

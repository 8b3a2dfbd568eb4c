"""Keeping a text's line ends through a browser's text area, which makes them all the same."""

import re
from collections import Counter
from difflib import SequenceMatcher

_END = re.compile(r"\r\n|\r|\n")


def plain(text: str) -> str:
    return _END.sub("\n", text)


def restored(typed: str, original: str) -> str:
    """Give each line the end that it had in the original, and a new line the commonest one."""
    lines, ends = _END.split(typed), _END.findall(original)
    usual = Counter(ends).most_common(1)[0][0] if ends else "\n"
    if len(set(ends)) < 2:
        return usual.join(lines)
    had: dict[int, str] = {}
    for _, start, end, first, last in SequenceMatcher(
        None, _END.split(original), lines
    ).get_opcodes():
        had.update(zip(range(first, last), ends[start:end], strict=False))
    return "".join(line + had.get(n, usual) for n, line in enumerate(lines[:-1])) + lines[-1]

"""Which words differ between a line and the line that replaced it."""

import re
from difflib import SequenceMatcher
from itertools import accumulate

MAX_WORDS = 200
"""Of one line, with its spaces and marks. difflib's time grows faster than their number."""
MIN_SHARED = 0.4
"""Lines that share less than this are different lines, and marks in them would be noise."""

_WORD = re.compile(r"\w+|\s+|.")


def changed(old: str, new: str) -> tuple[list[range], list[range]]:
    """Return the runs of characters that only the old line has, and those only the new has."""
    a, b = _WORD.findall(old), _WORD.findall(new)
    if max(len(a), len(b)) > MAX_WORDS:
        return [], []
    a_at, b_at = (list(accumulate(map(len, words), initial=0)) for words in (a, b))
    removed: list[range] = []
    added: list[range] = []
    shared = 0
    for kind, i, j, k, m in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        if kind == "equal":
            shared += len("".join(a[i:j]).strip())
        else:
            _add(removed, old, a_at[i], a_at[j])
            _add(added, new, b_at[k], b_at[m])
    is_alike = 2 * shared >= MIN_SHARED * (len(old.strip()) + len(new.strip()))
    return (removed, added) if is_alike else ([], [])


def _add(runs: list[range], line: str, start: int, stop: int) -> None:
    """Runs with only spaces between them read better as one."""
    if start == stop:
        return
    if runs and line[runs[-1].stop : start].isspace():
        start = runs.pop().start
    runs.append(range(start, stop))

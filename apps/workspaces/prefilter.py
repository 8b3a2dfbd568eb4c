"""Ruling out a file by its raw bytes, which is far cheaper than decoding and matching its lines.

Every match of `def (load|save)_all` contains "_all", so a file without those bytes has none.
"""

import re
from collections.abc import Iterable
from re import _parser as parser  # type: ignore[attr-defined]  # Python has no public one
from typing import Any

# Other characters can match these: by case (the Kelvin sign is a k), under NFC, or in EUC-JP.
_AMBIGUOUS = re.compile(rb"[K;`~]"), re.compile(rb"[iks;`~]")


class Prefilter:
    def __init__(self, *regexes: re.Pattern[str]) -> None:
        # Case can also be ignored in just one group, as in (?i:…).
        self._ignores_case = any(re.search(r"\(\?[a-zL]*i", each.pattern) for each in regexes)
        words = {word for each in regexes for word in _required(parser.parse(each.pattern))}
        self._in_ascii = [(word.lower() if self._ignores_case else word).encode() for word in words]
        split = _AMBIGUOUS[self._ignores_case].split
        self._in_any_encoding = [max(split(word), key=len) for word in self._in_ascii]

    def passes(self, data: bytes) -> bool:
        """False only if none of the regexes matches a line of the file, whatever its encoding."""
        words = self._in_ascii
        if 0 in data or not data.isascii():
            # UTF-16 and UTF-32 pad ASCII with NULs. The other encodings leave it as it is.
            data, words = data.replace(b"\0", b""), self._in_any_encoding
        if self._ignores_case:
            data = data.lower()
        return max(map(data.find, words)) >= 0


def _required(sequence: Iterable[tuple[Any, Any]]) -> list[str]:
    """Return ASCII strings of which every match contains one. [""] says that nothing is known."""
    choices, run = [], ""
    for operator, argument in sequence:
        if operator is parser.LITERAL and " " <= chr(argument) <= "~":
            run += chr(argument)
            continue
        choices.append([run])
        run = ""
        if operator is parser.BRANCH:
            choices.append([word for branch in argument[1] for word in _required(branch)])
        elif operator is parser.SUBPATTERN or (operator is parser.MAX_REPEAT and argument[0]):
            choices.append(_required(argument[-1]))
    return max([*choices, [run]], key=lambda words: min(map(len, words)))

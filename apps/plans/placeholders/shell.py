"""Putting values into a shell command so that they stay literal text, or refusing to."""

import re
from collections.abc import Callable, Sequence

from apps.plans.placeholders import shell_rules
from apps.plans.placeholders.shell_words import Unsafe, scan


def filled(
    command: str, marks: Sequence[re.Match[str]], value: Callable[[re.Match[str]], str]
) -> str:
    """Return the command with each mark replaced by its value, quoted for where it stands."""
    scanned = scan(command, marks)
    for words in scanned.commands:
        shell_rules.check(words, scanned)
    pieces, end = [], 0
    for mark, quote in zip(marks, scanned.quotes, strict=True):
        if not quote and command.endswith("$", 0, mark.start()):
            raise Unsafe("after a $ that is not in quotes")  # $'…' is a string with escapes
        literal = "'" + value(mark).replace("'", "'\\''") + "'"
        pieces += [command[end : mark.start()], quote, literal, quote]
        end = mark.end()
    return "".join([*pieces, command[end:]])

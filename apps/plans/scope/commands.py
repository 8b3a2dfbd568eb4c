"""A step's `commands`: the prefixes with which each part of a shell command must begin."""

import re
from collections.abc import Sequence
from itertools import takewhile
from shlex import join

from apps.plans.placeholders import shell_words
from apps.plans.scope import filters
from apps.text import listing

_NAMED_PARTS = 5
_NAMED_CHARACTERS = 200
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]*|-m")
# The name of one of these says too little of what it will do to be suggested by itself.
_OPEN_ENDED = re.compile(
    r"(ba|da|z)?sh|python[\d.]*|node|perl|ruby|php|awk|sed|find|xargs|env|eval|exec|sudo|timeout"
    r"|git|npx|rm|mv|cp|dd|chmod|curl|wget"
)


def matches_a_prefix(prefixes: Sequence[str], command: str) -> bool:
    """Whether each part of a command begins with a prefix, or is a filter that it is piped into."""
    return bool(parts := _parts(command)) and not _unmatched(prefixes, parts)


def mismatch_in_words(prefixes: Sequence[str], command: str) -> str:
    """Name the parts that keep a command from matching."""
    if parts := _parts(command):
        return f"This does not match: {_quoted(_unmatched(prefixes, parts))}."
    found = _scan(command)
    varying = [part for part in found.commands if not _scan(part.source).literal]
    return (
        f"What {_quoted(varying) or 'this command'} would run can't be known beforehand, as with "
        "a variable, a substitution, brackets or a here-document."
    )


def suggested_prefix(prefixes: Sequence[str], command: str) -> str:
    """Return what, added to the prefixes, would let this command and its like run, or ""."""
    missing = _unmatched(prefixes, _parts(command))
    return " && ".join(dict.fromkeys(join(_beginning(_words(part))) for part in missing))


def is_prefix_of(prefix: str, command: str) -> bool:
    """Whether each part of the prefix begins some part of the command."""
    parts, beginnings = _parts(command), _parts(prefix)
    return bool(beginnings) and all(any(_begins(p, b) for p in parts) for b in beginnings)


def _beginning(words: list[str]) -> list[str]:
    """Return the program with its subcommands, such as `npm run lint` or `python -m pytest`."""
    program, *rest = words
    subcommands = list(takewhile(_SUBCOMMAND.fullmatch, rest[:2]))
    is_open_ended = _OPEN_ENDED.fullmatch(program.rpartition("/")[2]) or "=" in program
    if subcommands[-1:] == ["-m"] or (is_open_ended and not subcommands):
        return words
    return [program, *subcommands]


def _unmatched(
    prefixes: Sequence[str], parts: list[shell_words.Command]
) -> list[shell_words.Command]:
    allowed = [beginning for prefix in prefixes for beginning in _parts(prefix)]
    return [
        part
        for part in parts
        if not any(_begins(part, beginning) for beginning in allowed)
        and not (part.is_piped and part is not parts[0] and filters.only_reads(part.source))
    ]


def _begins(part: shell_words.Command, beginning: shell_words.Command) -> bool:
    return _words(part)[: len(beginning)] == _words(beginning)


def _words(part: shell_words.Command) -> list[str]:
    return [word.text for word in part]


def _parts(command: str) -> list[shell_words.Command]:
    """Return nothing if the words can't be known before the command runs."""
    found = _scan(command)
    return found.commands if found.literal else []


def _scan(command: str) -> shell_words.Scan:
    try:
        return shell_words.scan(command, [])
    except shell_words.Unsafe:
        return shell_words.Scan(literal=False)


def _quoted(parts: Sequence[shell_words.Command]) -> str:
    cut = (p.source[:_NAMED_CHARACTERS] + "…" * (len(p.source) > _NAMED_CHARACTERS) for p in parts)
    return listing([f"“{source}”" for source in dict.fromkeys(cut)], _NAMED_PARTS)

"""A step's `commands`: the words that each part of a command must begin with."""

from collections.abc import Sequence

from apps.plans.placeholders import shell_words


def match(prefixes: Sequence[str], command: str) -> bool:
    """A command whose words can't be known before it runs matches nothing."""
    allowed = [words for prefix in prefixes for words in _parts(prefix)]
    parts = _parts(command)
    return bool(parts) and all(any(part[: len(a)] == a for a in allowed) for part in parts)


def _parts(command: str) -> list[list[str]]:
    try:
        found = shell_words.scan(command, [])
    except shell_words.Unsafe:
        return []
    return [[word.text for word in words] for words in found.commands] if found.literal else []

"""The patterns that operators add to the rules."""

from collections.abc import Callable
from functools import lru_cache

import re2  # type: ignore[import-untyped]

from apps.errors import Refusal

MAX_PATTERNS = 50
MAX_PATTERN_LENGTH = 500

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.never_capture = True
_OPTIONS.max_mem = 1 << 20


def check_pattern(text: str) -> None:
    """Raise Refusal, naming the fault, unless a Filter can take this pattern."""
    _compile(text)


def any_of(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Return a test of whether one of the patterns matches some part of a sentence."""
    if len(patterns) > MAX_PATTERNS:
        raise Refusal(f"There are {len(patterns)} filter patterns. The limit is {MAX_PATTERNS}.")
    searches = [_compile(pattern) for pattern in patterns]

    def matches(sentence: str) -> bool:
        encoded = sentence.encode(errors="replace")
        return any(search(encoded) for search in searches)

    return matches


@lru_cache(maxsize=4 * MAX_PATTERNS)
def _compile(text: str) -> Callable[[bytes], object]:
    if len(text) > MAX_PATTERN_LENGTH:
        raise Refusal(
            f"The pattern has {len(text):,} characters. The limit is {MAX_PATTERN_LENGTH}."
        )
    try:
        search: Callable[[bytes], object] = re2.compile(text.encode(), _OPTIONS).search
    except UnicodeEncodeError:
        raise Refusal("The pattern holds a character that is not valid Unicode.") from None
    except re2.error as error:
        fault = error.args[0].decode(errors="replace")
        raise Refusal(f"The pattern “{text}” is not valid RE2: {fault}.") from None
    if search(b""):
        raise Refusal(f"The pattern “{text}” matches the empty string. Make it require some text.")
    return search

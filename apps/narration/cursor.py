"""Lets a parser read a stream as if all of it had arrived."""

import re
from collections.abc import Generator
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Reading: TypeAlias = Generator[None, None, T]
"""A parsing step: it yields whenever it needs more text, and returns a T."""

_LOOK_BEHIND = 16


class Cursor:
    """A position in a stream.

    Each step waits until more text could not change its result, so a parser made of these steps
    cannot tell where one chunk ended and the next began.
    """

    def __init__(self) -> None:
        self.ended = False
        self._text = ""
        self._index = 0
        self._dropped = 0

    @property
    def offset(self) -> int:
        """The number of characters passed so far."""
        return self._dropped + self._index

    @property
    def char(self) -> str:
        """The character at which the last step stopped; empty at the end of the stream."""
        return self._text[self._index : self._index + 1]

    @property
    def behind(self) -> str:
        """The last few characters passed."""
        return self._text[max(0, self._index - _LOOK_BEHIND) : self._index]

    def append(self, chunk: str) -> None:
        """Add text, and forget what can no longer be looked at."""
        spent = max(0, self._index - _LOOK_BEHIND)
        self._text = self._text[spent:] + chunk
        self._index -= spent
        self._dropped += spent

    def advance(self, count: int) -> None:
        """Pass characters that have already been seen."""
        self._index += count

    def wait(self) -> Reading[None]:
        """Wait until `char` is known."""
        while self._index == len(self._text) and not self.ended:
            yield

    def skip(self, run: re.Pattern[str]) -> Reading[int]:
        """Pass a run, given as `[class]+`, and return its length, which may be 0."""
        start = self.offset
        while True:
            if match := run.match(self._text, self._index):
                self._index = match.end()
            if self._index < len(self._text) or self.ended:
                return self.offset - start
            yield

    def peek(self, pattern: re.Pattern[str], *, undecided: re.Pattern[str]) -> Reading[str]:
        """Return what `pattern` matches here, once the text in sight is no longer `undecided`."""
        while not self.ended and undecided.fullmatch(self._text, self._index):
            yield
        match = pattern.match(self._text, self._index)
        return match[0] if match else ""

"""Lets a parser read a stream as if all of it had arrived."""

import re
from collections.abc import Generator
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Reading: TypeAlias = Generator[None, None, T]
"""A parsing step: it yields whenever it needs more text, and returns a T."""

_LOOK_BEHIND = 16
_SLACK = 256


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
        self._skipping: re.Pattern[str] | None = None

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

    def append(self, chunk: str) -> bool:
        """Add text, and say whether the parser has to be resumed to deal with it."""
        if (spent := self._index - _LOOK_BEHIND) > _SLACK:
            self._text = self._text[spent:]
            self._index -= spent
            self._dropped += spent
        self._text += chunk
        if self._skipping and self._skipping.fullmatch(chunk):
            self._index += len(chunk)
            return False
        return True

    def advance(self, count: int) -> None:
        """Pass characters that have already been seen."""
        self._index += count

    def wait(self) -> Reading[None]:
        """Wait until `char` is known."""
        while self._index == len(self._text) and not self.ended:
            yield

    def skip(self, run: re.Pattern[str]) -> Reading[int]:
        """Pass a run, given as `(?:…)+`, and return its length, which may be 0."""
        start = self._dropped + self._index
        while True:
            if match := run.match(self._text, self._index):
                self._index = match.end()
            if self._index < len(self._text) or self.ended:
                return self._dropped + self._index - start
            self._skipping = run
            yield
            self._skipping = None

    def peek(self, pattern: re.Pattern[str], *, undecided: re.Pattern[str]) -> Reading[str]:
        """Return what `pattern` matches here, once the text in sight is no longer `undecided`."""
        while not self.ended and undecided.fullmatch(self._text, self._index):
            yield
        match = pattern.match(self._text, self._index)
        return match[0] if match else ""

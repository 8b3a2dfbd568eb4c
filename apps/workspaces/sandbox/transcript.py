"""Turning a command's bytes into text of a bounded size."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path

from apps.text import clean

# Control sequences (colours, cursor moves), strings (titles, links), and two-letter escapes.
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?")
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)\Z")
_LONGEST_ESCAPE = 2048
_GAP = "\n[… {:,} characters left out …]\n"
_LOG_FULL = "\n[… the log ends here, at its size limit …]\n"


class Transcript:
    """Keeps the head and the tail of the output in memory, and the whole in a log if need be."""

    def __init__(
        self, limit: int, log: Path, log_bytes: int, on_text: Callable[[str], None]
    ) -> None:
        self._limit = limit
        self._log = _Log(log, log_bytes)
        self._on_text = on_text
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._held = ""
        self._head = ""
        self._tail = ""
        self._length = 0

    def feed(self, chunk: bytes) -> None:
        """Take more output. A character or an escape may be split between chunks."""
        text = self._held + self._decoder.decode(chunk)
        unfinished = _UNFINISHED.search(text, max(len(text) - _LONGEST_ESCAPE, 0))
        end = unfinished.start() if unfinished else len(text)
        self._held = text[end:]
        self._add(text[:end])

    def finish(self, footer: str = "") -> str:
        """Return the output and a last line, within the limit. The log exists only after a cut."""
        self._add(self._held + self._decoder.decode(b"", final=True))
        if footer and self._length and not self._tail.endswith("\n"):
            footer = f"\n{footer}"
        if self._length + len(footer) <= self._limit:
            return self._head + footer
        if not self._log.started:
            self._log.write(self._head)
        half = max(self._limit - len(footer) - len(_GAP.format(self._length)), 0) // 2
        gap = _GAP.format(self._length - 2 * half)
        text = self._head[:half] + gap + self._tail[len(self._tail) - half :] + footer
        return text[-self._limit :]

    def _add(self, raw: str) -> None:
        if not (text := clean(_ESCAPE.sub("", raw))):
            return
        self._length += len(text)
        if self._length > self._limit:
            self._log.write(text if self._log.started else self._head + text)
        self._head += text[: self._limit - len(self._head)]
        self._tail = (self._tail + text)[-self._limit :]
        self._on_text(text)


class _Log:
    """A file that is made by the first write and never grows past its size."""

    def __init__(self, path: Path, size: int) -> None:
        self._path = path
        self._room = size - len(_LOG_FULL.encode())
        self.started = False

    def write(self, text: str) -> None:
        if self._room < 0:
            return
        data = text.encode()
        room, self._room = self._room, self._room - len(data)
        if self._room < 0:
            data = (data[:room].decode(errors="ignore") + _LOG_FULL).encode()
        if not self.started:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab" if self.started else "wb") as file:
            file.write(data)
        self.started = True

"""Turning a command's bytes into text of a bounded size."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path

from apps.text import clean
from apps.workspaces.sandbox.binary import BinaryFilter

# Control sequences (colours, cursor moves), strings (titles, links), and two-letter escapes.
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?")
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)\Z")
_LONGEST_ESCAPE = 2048
_BLOCK_BYTES = 4096
_LAST_CHARACTER = re.compile(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z")
_GAP = "\n[… {:,} characters left out …]\n"
_LOG_FULL = "\n[… the log ends here, at its size limit …]\n"


class Transcript:
    """Keeps the head and the tail of the output in memory, and the whole in a log if need be.

    The log holds cleaned text until binary output appears, and the bytes themselves from there on.
    """

    def __init__(
        self, limit: int, log: Path, log_bytes: int, on_text: Callable[[str], None]
    ) -> None:
        self._limit = limit
        self._log = _Log(log, log_bytes)
        self._on_text = on_text
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._binary = BinaryFilter()
        self._held = ""
        self._head = ""
        self._tail = ""
        self._length = 0

    def feed(self, chunk: bytes) -> None:
        """Take more output. A character or an escape may be split between chunks."""
        for start in range(0, len(chunk), _BLOCK_BYTES):
            block = chunk[start : start + _BLOCK_BYTES]
            text = self._binary.feed(block)
            if self._binary.found:
                self._keep(block)
            self._decode(text)

    def finish(self, footer: str = "") -> str:
        """Return the output and a last line, within the limit. The log exists only after a cut."""
        self._decode(self._binary.flush())
        self._add(self._held + self._decoder.decode(b"", final=True))
        if footer and self._length and not self._tail.endswith("\n"):
            footer = f"\n{footer}"
        if self._length + len(footer) <= self._limit:
            return self._head + footer
        self._keep(b"")
        half = max(self._limit - len(footer) - len(_GAP.format(self._length)), 0) // 2
        gap = _GAP.format(self._length - 2 * half)
        text = self._head[:half] + gap + self._tail[len(self._tail) - half :] + footer
        return text[-self._limit :]

    def _decode(self, chunk: bytes) -> None:
        text = self._held + self._decoder.decode(chunk)
        unfinished = _UNFINISHED.search(text, max(len(text) - _LONGEST_ESCAPE, 0))
        end = unfinished.start() if unfinished else len(text)
        self._held = text[end:]
        self._add(text[:end])

    def _add(self, raw: str) -> None:
        if not (text := clean(_ESCAPE.sub("", raw))):
            return
        self._length += len(text)
        if self._length > self._limit and not self._binary.found:
            self._keep(text.encode())
        self._head += text[: self._limit - len(self._head)]
        self._tail = (self._tail + text)[-self._limit :]
        self._on_text(text)

    def _keep(self, data: bytes) -> None:
        """Add to the log, which opens with the text that came before."""
        self._log.write(data if self._log.started else self._head.encode() + data)


class _Log:
    """A file that is made by the first write and never grows past its size."""

    def __init__(self, path: Path, size: int) -> None:
        self._path = path
        self._room = size - len(_LOG_FULL.encode())
        self.started = False

    def write(self, data: bytes) -> None:
        if self._room < 0:
            return
        room, self._room = self._room, self._room - len(data)
        if self._room < 0:
            data = _LAST_CHARACTER.sub(b"", data[:room]) + _LOG_FULL.encode()
        if not self.started:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("ab" if self.started else "wb") as file:
            file.write(data)
        self.started = True

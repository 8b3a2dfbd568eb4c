"""Turning a command's bytes into text of a bounded size."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path

from apps.text import clean
from apps.workspaces.sandbox.screen import Screen, Warnings

_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)\Z")
_LONGEST_ESCAPE = 2048
_BLOCK_BYTES = 4096
_LAST_CHARACTER = re.compile(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z")
_GAP = "\n[… {:,} characters left out …]\n"
_OVERWRITTEN = "[… {:,} overwritten lines are left out; `| cat -v` would show them …]\n"
_LOG_FULL = "\n[… the log ends here, at its size limit …]\n"
# Text has none of these. It may have single NULs, and any byte above ASCII in a legacy encoding.
_SIGN = re.compile(rb"[\x01-\x06\x0e-\x1a\x1c-\x1f]|\x00{4}")
_MARK = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_TO_LAST_MARK = re.compile(rb".*" + _MARK.pattern, re.DOTALL)
_FEWEST_SIGNS = 32
# Compressed data has a sign in about every 11 bytes, and programs have more.
_BYTES_PER_SIGN = 25
_WINDOW_BYTES = 1024
_BINARY = "[… {:,} bytes of binary output left out …]\n"


class Transcript:
    """Keeps the head and the tail of the output in memory, and the whole in a log if need be.

    The log holds cleaned text until binary output appears, and the bytes themselves from there on.
    `on_text` gets the new text that is final, and then all that follows it and may yet be redrawn.
    """

    def __init__(
        self, limit: int, log: Path, log_bytes: int, on_text: Callable[[str, str], None]
    ) -> None:
        self._limit = limit
        self._always_shown = limit // 3
        """Characters at each end that stay, however many warnings go between them."""
        self._log = _Log(log, log_bytes)
        self._on_text = on_text
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._binary = _BinaryFilter()
        self._screen = Screen()
        self._overwritten = 0
        self._warnings = Warnings()
        self._held = ""
        self._head = ""
        self._tail = ""
        self._length = 0

    def feed(self, chunk: bytes) -> None:
        """Take more output. A character or an escape may be split between chunks."""
        for start in range(0, len(chunk), _BLOCK_BYTES):
            block = chunk[start : start + _BLOCK_BYTES]
            was_text = not self._binary.found
            text = self._binary.feed(block)
            if self._binary.found:
                if was_text:
                    self._close_screen(to_log=True)
                self._keep(block)
            self._decode(text)

    def finish(self, footer: str = "") -> str:
        """Return the output and a last line, within the limit. The log exists only after a cut."""
        self._decode(self._binary.flush())
        self._draw(self._held + self._decoder.decode(b"", final=True))
        self._close_screen(to_log=not self._binary.found)
        header = _OVERWRITTEN.format(self._overwritten) if self._overwritten > 1 else ""
        limit = self._limit - len(header)
        if footer and self._length and not self._tail.endswith("\n"):
            footer = f"\n{footer}"
        if self._length + len(footer) <= limit:
            return header + self._head + footer
        self._keep(b"")
        room = max(limit - len(footer) - len(_GAP.format(self._length)), 0)
        # With no terminal, many bars print a line for each frame, and push warnings into the gap.
        lost = self._warnings.missing_from(self._tail[-self._always_shown :])
        warnings = "".join(f"[Left out: {line}]\n" for line in lost)[: room // 4]
        half = (room - len(warnings)) // 2
        gap = _GAP.format(self._length - 2 * half) + warnings
        text = self._head[:half] + gap + self._tail[len(self._tail) - half :] + footer
        return (header + text)[-self._limit :]

    def _decode(self, chunk: bytes) -> None:
        text = self._held + self._decoder.decode(chunk)
        unfinished = _UNFINISHED.search(text, max(len(text) - _LONGEST_ESCAPE, 0))
        end = unfinished.start() if unfinished else len(text)
        self._held = text[end:]
        self._draw(text[:end])

    def _draw(self, raw: str) -> None:
        if raw:
            self._add(self._screen.feed(clean(raw)), to_log=not self._binary.found)

    def _close_screen(self, *, to_log: bool) -> None:
        """Take what is on the screen as final."""
        screen, self._screen = self._screen, Screen()
        self._add(screen.close(), to_log=to_log)
        self._overwritten += screen.overwritten

    def _add(self, text: str, *, to_log: bool) -> None:
        self._warnings.collect(text[max(self._always_shown - self._length, 0) :])
        self._length += len(text)
        if self._length > self._limit and to_log:
            self._keep(text.encode())
        self._head += text[: self._limit - len(self._head)]
        self._tail = (self._tail + text)[-self._limit :]
        self._on_text(text, self._screen.text())

    def _keep(self, data: bytes) -> None:
        """Add to the log, which opens with the text that came before."""
        self._log.write(data if self._log.started else self._head.encode() + data)


class _BinaryFilter:
    """Replaces each binary stretch with a note of its size."""

    def __init__(self) -> None:
        self.found = False
        self._recent = b""
        self._skipped = 0
        self._held = b""

    def feed(self, block: bytes) -> bytes:
        """Return the text in a block of a few kilobytes, which is judged as a whole."""
        if self._skipped:
            return self._skip(block)
        # A program may write a few bytes at a time, too few to judge by themselves.
        sample = self._recent + block
        self._recent = sample[-_WINDOW_BYTES:]
        enough = max(_FEWEST_SIGNS, len(sample) / _BYTES_PER_SIGN)
        if not (mark := _MARK.search(block)) or len(_SIGN.findall(sample)) < enough:
            return block
        self.found, self._recent = True, b""
        start = block.rfind(b"\n", 0, mark.start()) + 1
        return block[:start] + self._skip(block[start:])

    def flush(self) -> bytes:
        """End the stretch, if one is open. Return its note and the text after it."""
        text = _BINARY.format(self._skipped).encode() + self._held if self._skipped else b""
        self._skipped, self._held = 0, b""
        return text

    def _skip(self, block: bytes) -> bytes:
        """Binary data holds short strings too, so only a window's worth of text ends a stretch."""
        data = self._held + block
        end = marked.end() if (marked := _TO_LAST_MARK.match(data)) else 0
        self._skipped += end
        self._held = data[end:]
        return self.flush() if len(self._held) > _WINDOW_BYTES else b""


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

"""Leaving the binary stretches out of a command's output, and keeping the text around them."""

import re

# Text has none of these. It may have single NULs, and any byte above ASCII in a legacy encoding.
_SIGN = re.compile(rb"[\x01-\x06\x0e-\x1a\x1c-\x1f]|\x00{4}")
_MARK = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")
_TO_LAST_MARK = re.compile(rb".*" + _MARK.pattern, re.DOTALL)
_FEWEST_SIGNS = 32
# Compressed data has a sign in about every 11 bytes, and programs have more.
_BYTES_PER_SIGN = 25
_WINDOW_BYTES = 1024
_NOTE = "[… {:,} bytes of binary output left out …]\n"


class BinaryFilter:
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
        text = _NOTE.format(self._skipped).encode() + self._held if self._skipped else b""
        self._skipped, self._held = 0, b""
        return text

    def _skip(self, block: bytes) -> bytes:
        """Binary data holds short strings too, so only a window's worth of text ends a stretch."""
        data = self._held + block
        end = marked.end() if (marked := _TO_LAST_MARK.match(data)) else 0
        self._skipped += end
        self._held = data[end:]
        return self.flush() if len(self._held) > _WINDOW_BYTES else b""

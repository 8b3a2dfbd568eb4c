"""Turning a file's bytes into text. Everything that reads people's files does it here."""

import re
from dataclasses import dataclass

from apps.text import clean

MAX_TEXT_BYTES = 16 * 2**20
"""The most that is held in memory at once. A larger file's format is judged by this much."""

# None has shift states, so a file can be edited piece by piece.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig"),
    *(f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")),
    *(f"cp{number}" for number in (*range(1250, 1258), 866, 874, 932, 949)),
    *("iso8859-1", "iso8859-2", "koi8-r", "koi8-u", "euc_jp", "euc_kr", "gb18030", "big5"),
)
_ASCII_LINE = re.compile(rb"^[\t\r -~]*\n", re.MULTILINE)
_SIGNATURE_BYTES = 200
_LF_END = re.compile(r"(?<!\r)\r*\n")
_CR_END = re.compile("\r")


@dataclass(frozen=True)
class Format:
    encoding: str = "utf-8"
    bom: bytes = b""
    separator: str = "\n"
    """The last character of every line end: CR only in a file that has no LF at all."""

    @property
    def errors(self) -> str:
        """An error handler under which invalid bytes keep their length when encoded again."""
        return "replace" if self.encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"

    @property
    def line_end(self) -> re.Pattern[str]:
        return _LF_END if self.separator == "\n" else _CR_END

    def decode(self, data: bytes) -> str:
        """Return a whole file's text, without its BOM and with its own line ends."""
        return data[len(self.bom) :].decode(self.encoding, self.errors)

    def show(self, text: str) -> str:
        """Return decoded text as the model sees it: LF line ends, U+FFFD for invalid bytes."""
        return clean(self.line_end.sub("\n", text) if "\r" in text else text)


def detect(data: bytes) -> Format | None:
    """Return the format of a file that starts with `data`, or None if it is binary."""
    # chardet has no argument that puts valid UTF-8 before a declaration or a file signature.
    encoding = "utf-8" if _is_utf8_text(data) else _identify(data)[0]
    if encoding is None:
        return None
    # An edit encodes pieces, so it needs a codec that adds no BOM and has the file's byte order.
    if encoding in ("ascii", "utf-8-sig"):
        encoding = "utf-8"
    elif encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data[0] == 0xFF else "-be"
    bom = "\ufeff".encode(encoding, "ignore")
    only_cr = "\n".encode(encoding) not in data and "\r".encode(encoding) in data
    return Format(encoding, bom if data.startswith(bom) else b"", "\r" if only_cr else "\n")


def text_of(data: bytes) -> str | None:
    """Return a file's text as the model sees it, or None if it is binary."""
    found = detect(data)
    return found.show(found.decode(data)) if found else None


def binary_type(head: bytes) -> str | None:
    """Return the media type that a binary file's signature names, if any."""
    _, kind = _identify(head)
    return None if not kind or kind.startswith(("text/", "application/octet")) else kind


def _is_utf8_text(data: bytes) -> bool:
    """chardet would rule UTF-8 out for one damaged byte, and so garble all the other letters."""
    if b"\0" in data[:8000]:  # UTF-16 and binary files can be valid UTF-8 too
        return False
    if data.isascii():  # An edit must keep to the encoding that the file declares, if any.
        return not re.search(rb"coding[:=]", data[:_SIGNATURE_BYTES])
    text = data.decode(errors="ignore")
    return len(data) - len(text.encode()) <= len(text) - len(text.encode("ascii", "ignore"))


def _identify(data: bytes) -> tuple[str | None, str | None]:
    """Return the encoding, which a binary file lacks, and the media type."""
    # Imported here because it is slow to load, and most files never get this far.
    import chardet

    # It takes colour codes for a sign of binary, and lets English code outweigh a Russian comment.
    data = data.replace(b"\x1b", b" ")
    found = chardet.detect(
        data[:_SIGNATURE_BYTES] + _ASCII_LINE.sub(b"", data[_SIGNATURE_BYTES:]),
        max_bytes=MAX_TEXT_BYTES,
        include_encodings=_ENCODINGS,
        compat_names=False,
    )
    return found["encoding"], found["mime_type"]

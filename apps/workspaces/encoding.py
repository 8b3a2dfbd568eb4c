"""How a file's bytes spell its text. Reading, searching and editing share this one view."""

import codecs
import re
from dataclasses import dataclass

from apps.text import clean

MAX_TEXT_BYTES = 16 * 2**20
"""The most that is held in memory at once. A larger file's format is judged by this much."""

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_OTHER_SCRIPTS = ["cp932", "euc_jp", "gb18030", "big5", "cp949", "cp1251", "koi8_r", "cp1253"]
# Only encodings without shift states can be edited piece by piece.
_DECLARABLE = re.compile(r"iso8859-|cp125|cp932|koi8|shift_jis$|euc_(jp|kr)$|gb|big5$")
_DECLARATION = re.compile(rb"(?:#!.*\n)?(?:#|<\?xml).{0,200}?coding[:=] *[\"']?([\w-]+)")
# Latin scripts have accents here and there; others have whole words outside ASCII.
_FOREIGN_WORD = re.compile(rb"(?:[\x81-\x9f][\x40-\xfc]){2,}|[\x80-\xff]{4,}")
_WESTERN_RUN = re.compile(rb"(.)\1{2,}|[%s]{4,}" % "äöüßÄÖÜ".encode("cp1252"))
_CENTRAL_EUROPEAN = re.compile(b"[a-z][%s][a-z]" % "ąłżźšťž".encode("cp1250"))
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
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
    bom = next((mark for mark in _BOMS if data.startswith(mark)), b"")
    encoding = _BOMS.get(bom) or _unmarked_encoding(data)
    if encoding is None:
        return None
    only_cr = "\n".encode(encoding) not in data and "\r".encode(encoding) in data
    return Format(encoding, bom, "\r" if only_cr else "\n")


def text_of(data: bytes) -> str | None:
    """Return a file's text as the model sees it, or None if it is binary."""
    found = detect(data)
    return found.show(found.decode(data)) if found else None


def _unmarked_encoding(data: bytes) -> str | None:
    head = data[:8000]
    if head.startswith(b"%PDF-"):
        return None
    if b"\0" in head and not _has_only_stray_nuls(head):
        return _unmarked_utf16(head)
    if data.isascii():
        return _declared(head) or "utf-8"
    return "utf-8" if _mostly_utf8(data) else _declared(head) or _guess(data)


def _has_only_stray_nuls(head: bytes) -> bool:
    return 20 * head.count(0) < len(head) and not _CONTROLS.search(head) and _mostly_utf8(head)


def _unmarked_utf16(head: bytes) -> str | None:
    for encoding in ("utf-16-le", "utf-16-be"):
        text = head.decode(encoding, "replace")
        mostly_ascii = len(text.encode("ascii", "ignore")) > 0.7 * len(text)
        if len(text) > 3 and mostly_ascii and "".join(text.split()).isprintable():
            return encoding
    return None


def _mostly_utf8(data: bytes) -> bool:
    """Valid sequences seldom arise by chance, so a few stray bytes don't outweigh them."""
    text = data.decode("utf-8", "ignore")
    stray_bytes = len(data) - len(text.encode())
    return len(text) - len(text.encode("ascii", "ignore")) >= stray_bytes


def _declared(head: bytes) -> str | None:
    """Return the legacy encoding that a coding comment or an XML declaration names."""
    if not (declaration := _DECLARATION.match(head)):
        return None
    try:
        name = codecs.lookup(declaration[1].decode()).name
    except LookupError:
        return None
    return name if _DECLARABLE.match(name) else None


def _guess(data: bytes) -> str:
    """Name a legacy encoding: Windows-1252, unless the text shows signs of another."""
    evidence = b"\n".join([line for line in data.splitlines() if not line.isascii()][:500])
    foreign = sum(map(len, _FOREIGN_WORD.findall(_WESTERN_RUN.sub(b" ", evidence))))
    if 3 * foreign >= len(evidence) - len(evidence.decode("ascii", "ignore")):
        # Imported here because every search starts a process, and few of them meet such a file.
        from charset_normalizer import from_bytes

        if best := from_bytes(evidence, cp_isolation=_OTHER_SCRIPTS).best():
            return best.encoding
    # charset-normalizer is not asked about Latin scripts: it takes short Spanish for Polish.
    return "cp1250" if _CENTRAL_EUROPEAN.search(evidence) else "cp1252"

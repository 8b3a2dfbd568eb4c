"""Taking credentials out of what a provider or a command says."""

import base64
import html
import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO
from urllib.parse import quote, quote_plus, unquote

from apps.text import clean

MARK = "[credential]"
# What a shell's quoting, or the wrapping of base64, puts between a secret's characters.
_PADDING = "\r\n\\'\""
_WITHOUT_PADDING = str.maketrans("", "", _PADDING)
_SHORTEST_PART = 6
_CHUNK_BYTES = 2**22
_LOGIN_IN_URL = re.compile(r"://([^/@:\s]*):?([^/@\s]*)@")


class Redactor:
    """Finds credentials as they are, and in the encodings in which programs print them."""

    def __init__(self, *credentials: str, mark: str = MARK) -> None:
        secrets = {secret for each in credentials if each for secret in (each, *_password(each))}
        spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
        self.spellings = sorted(spellings, key=len, reverse=True)
        bare = (_bare(spelling) for spelling in self.spellings)
        self._bare = list(dict.fromkeys(each for each in bare if len(each) >= _SHORTEST_PART))
        self._mark = mark

    def text(self, text: str) -> str:
        """Call this before cutting the text, or half of the credential would get through."""
        for spelling in self.spellings:
            text = text.replace(spelling, self._mark)
        bare_text = _bare(text) if self._bare else ""
        for spelling in self._bare:
            if spelling in bare_text:
                gap = f"[{re.escape(_PADDING)}]*"
                text = re.sub(gap.join(map(re.escape, spelling)), self._mark, text)
        return clean(text)

    def split(self, unfinished: str) -> tuple[str, str]:
        """Of a text that will go on, return what is safe and an end that may begin a secret."""
        text = self.text(unfinished)
        bare_text, start = _bare(text), len(text)
        held = max((_overlap(bare_text, _bare(each)) for each in self.spellings), default=0)
        while held:
            start -= 1
            held -= text[start] not in _PADDING
        return text[:start], text[start:]

    def is_in(self, file: BinaryIO) -> bool:
        exact = [each.encode() for each in self.spellings if len(_bare(each)) < _SHORTEST_PART]
        bare = [each.encode() for each in self._bare]
        overlap, data = 8 * len(self.spellings[0]) if self.spellings else 0, b""
        while chunk := file.read(_CHUNK_BYTES):
            data = data[-overlap:] + chunk
            bare_data = data.translate(None, _PADDING.encode())
            if any(each in bare_data for each in bare) or any(each in data for each in exact):
                return True
        return False

    def json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        if isinstance(value, int) and str(value) in self.spellings:
            return self._mark
        return self.text(value) if isinstance(value, str) else value


def _bare(text: str) -> str:
    return text.translate(_WITHOUT_PADDING)


def _overlap(text: str, spelling: str) -> int:
    """Return the length of the longest end of `text` with which `spelling` begins."""
    start = max(len(text) - len(spelling), 0)
    while spelling and (start := text.find(spelling[0], start)) >= 0:
        if spelling.startswith(text[start:]):
            return len(text) - start
        start += 1
    return 0


def _password(credential: str) -> list[str]:
    """Programs take the password or token out of a URL, and store it by itself."""
    found = (password or token for token, password in _LOGIN_IN_URL.findall(credential))
    return [each for part in found for each in (part, unquote(part)) if len(each) >= _SHORTEST_PART]


def _spellings(credential: str) -> Iterator[str]:
    yield from (credential, repr(credential)[1:-1], html.escape(credential))
    yield from (quote(credential), quote(credential, safe=""), quote_plus(credential))
    for ascii_only in (True, False):
        escaped = json.dumps(credential, ensure_ascii=ascii_only)[1:-1]
        yield from (escaped, escaped.replace("/", r"\/"))
    # Within longer base64, such as a Basic header, it can start at any of three offsets.
    for offset, start in enumerate((0, 2, 3)):
        padded = bytes(offset) + credential.encode()
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(padded).decode()[start : len(padded) * 4 // 3]

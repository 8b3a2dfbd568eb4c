"""Taking a user's credential out of whatever a provider says."""

import base64
import html
import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from apps.text import clean

MARK = "[credential]"


class Redactor:
    """Finds the credential as it is, and in the encodings in which programs print it."""

    def __init__(self, credential: str) -> None:
        spellings = set(_spellings(credential)) if credential else set()
        self._spellings = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        """Call this before cutting the text, or half of the credential would get through."""
        for spelling in self._spellings:
            text = text.replace(spelling, MARK)
        return clean(text)

    def json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.json(item) for item in value]
        if isinstance(value, int) and str(value) in self._spellings:
            return MARK
        return self.text(value) if isinstance(value, str) else value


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

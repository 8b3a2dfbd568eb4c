"""Decides whether one sentence is narration."""

import re

from apps.narration.extras import any_of
from apps.narration.language import Hide, Kind, rules
from apps.narration.matching import anywhere

_MARKUP = re.compile(r'[`"“「*_/]')
_LITERAL = re.compile(r"""(`+).+?\1|"[^"]*"|“[^”]*”|「[^」]*」|https?://[!-~]*[\w/]""")
_EMPHASIS = re.compile(r"([*_](?<![A-Za-z0-9_].)[*_]*)(?=\S)(.+?)\1(?![A-Za-z0-9_])")
_STOP = re.compile(r"[.!。！\n]")
_content_in_any_language = anywhere(
    [
        r"[?¿？|]",  # a question, or a table row
        r"[。！][^。！]",  # more than one sentence
        r"[,，、]$",  # less than one
        # Half of an emphasis, whose other half would be left behind.
        r"\*\pL|\D\*\d|\pL\*|\d\*(?:\D|$)|[\pL\pN]_+(?:[^\pL\pN_]|$)|[.!][*_~]",
    ]
)


class Judge:
    """Applies the rules of every language, and an operator's patterns."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self._rules = rules()
        self._extra = any_of(patterns) if patterns else None

    def may_hide(self, start: str) -> bool:
        """Say whether a sentence that begins with `start` could be hidden. A no is final."""
        return bool(self._extra or self._rules.may_fit(_encode(start)))

    def may_announce(self, text: str) -> bool:
        """Say whether the first sentence of `text` could be narration. A no is final."""
        first_words = _STOP.split(text.lstrip(), maxsplit=1)[0]
        return bool(self._rules.may_fit(_encode(first_words)))

    def verdict(self, sentence: str) -> Hide:
        """Say when a whole sentence is to be hidden. The first kind that it belongs to decides."""
        text = _encode(sentence)
        fitting = self._rules.fits(text)
        if not (fitting or self._extra):
            return Hide.NEVER
        words = _encode(_own_words(sentence)) if _MARKUP.search(sentence) else text
        if _content_in_any_language(words):
            return Hide.NEVER
        if self._extra and _is_prose(sentence) and self._extra(sentence):
            return Hide.ALWAYS
        if not fitting or self._rules.warns(text.translate(None, b"`*")):
            return Hide.NEVER
        for index in sorted(fitting):
            kind = self._rules.kinds[index]
            if kind.only and not kind.only(words):
                continue
            if not (_says_more(kind, words) and _says_more(kind, kind.drop_harmless(words))):
                doubtful = kind.hide is not Hide.AS_FILLER and kind.doubt(words)
                return Hide.NEXT_TO_TOOL if doubtful else kind.hide
        return Hide.NEVER


def _says_more(kind: Kind, words: bytes) -> bool:
    return bool(kind.content(words) or (kind.unless and kind.unless(words)))


def _is_prose(sentence: str) -> bool:
    return sentence[0] != "#" and any(char.isalpha() for char in _LITERAL.sub("", sentence))


def _own_words(text: str) -> str:
    """Reduce code, quotations and addresses to a neutral word, and drop emphasis."""
    return _EMPHASIS.sub(lambda emphasis: emphasis[2], _LITERAL.sub("x", text))


def _encode(text: str) -> bytes:
    return text.replace("’", "'").replace("ʼ", "'").encode("utf-8", "replace")

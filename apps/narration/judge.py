"""Decides whether one sentence is narration."""

import re
from collections.abc import Callable
from functools import lru_cache

import re2  # type: ignore[import-untyped]

from apps.errors import Refusal
from apps.narration.language import Hide, Kind, anywhere, rules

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

MAX_PATTERNS = 50
MAX_PATTERN_LENGTH = 500

_OPTIONS = re2.Options()
_OPTIONS.log_errors = False
_OPTIONS.never_capture = True
_OPTIONS.max_mem = 1 << 20


class Judge:
    """Applies the rules of every language, and an operator's patterns."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        if len(patterns) > MAX_PATTERNS:
            raise Refusal(
                f"There are {len(patterns)} filter patterns. The limit is {MAX_PATTERNS}."
            )
        self._rules = rules()
        self._extra = [check_pattern(pattern) for pattern in patterns]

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
        if self._extra and _is_prose(sentence):
            encoded = sentence.encode(errors="replace")
            if any(search(encoded) for search in self._extra):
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


@lru_cache(maxsize=4 * MAX_PATTERNS)
def check_pattern(text: str) -> Callable[[bytes], object]:
    """Return the search function of an operator's pattern, or raise a Refusal naming its fault."""
    if len(text) > MAX_PATTERN_LENGTH:
        raise Refusal(
            f"The pattern has {len(text):,} characters. The limit is {MAX_PATTERN_LENGTH}."
        )
    try:
        search: Callable[[bytes], object] = re2.compile(text.encode(), _OPTIONS).search
    except UnicodeEncodeError:
        raise Refusal("The pattern holds a character that is not valid Unicode.") from None
    except re2.error as error:
        fault = error.args[0].decode(errors="replace")
        raise Refusal(f"The pattern “{text}” is not valid RE2: {fault}.") from None
    if search(b""):
        raise Refusal(f"The pattern “{text}” matches the empty string. Make it require some text.")
    return search

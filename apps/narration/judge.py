"""Decides whether one sentence is narration."""

import re
from collections.abc import Sequence

from apps.narration.language import Hide, Language
from apps.narration.phrases import fold, words_of

_LITERAL = re.compile(r"""(`+).+?\1|"[^"]*"|“[^”]*”|https?://\S*[\w/]""")
_EMPHASIS = re.compile(r"([*_](?<!\w.)[*_]*)(?=\S)(.+?)\1(?!\w)")
_CONTENT_IN_ANY_LANGUAGE = re.compile(
    r"""
      [?|]                      # a question, or a table row
    | [。！？]                   # more than one sentence
    | ,\Z                       # less than one
    | \*[^\W_]                  # half of an emphasis, whose other half would be left behind
    | \*(?<=[^\W_].) | _(?<=[^\W_].)_*(?!\w) | [.!][*_~]
    """,
    re.VERBOSE,
)


def may_be_narration(start: str, languages: Sequence[Language]) -> bool:
    """Say whether a sentence that begins with `start` could be hidden. A no is final."""
    folded = fold(start)
    return any(_may_announce(folded, language) for language in languages)


def judge(sentence: str, languages: Sequence[Language]) -> Hide:
    """Say when a whole sentence is to be hidden. The first announcement that fits it decides."""
    folded = fold(sentence)
    verdicts = (_judge(folded, language) for language in languages)
    return next((hide for hide in verdicts if hide is not Hide.NEVER), Hide.NEVER)


def _may_announce(start: str, language: Language) -> bool:
    words = words_of(start)
    for rule in language.announcements:
        if rule.lead_in is None:
            if rule.opening.may_open(words):
                return True
        elif rule.lead_in.may_open(words):
            _, rest = _split_lead_in(start, language)
            if rule.opening.may_open(words_of(rest)):
                return True
    return False


def _judge(sentence: str, language: Language) -> Hide:
    words = words_of(sentence)
    for rule in language.announcements:
        if not sentence.endswith(rule.ending):
            continue
        if rule.lead_in is None:
            if rule.opening.opens(words):
                return _weigh("", sentence, rule.hide, language)
        elif rule.lead_in.opens(words):
            lead_in, rest = _split_lead_in(sentence, language)
            if rule.opening.opens(words_of(rest)):
                return _weigh(lead_in, rest, rule.hide, language)
    return Hide.NEVER


def _split_lead_in(text: str, language: Language) -> tuple[str, str]:
    """Return the first clause and the rest, which is empty until that clause has ended."""
    end = language.lead_in_end.search(text)
    return (text[: end.start()], text[end.end() :]) if end else (text, "")


def _weigh(lead_in: str, announcement: str, hide: Hide, language: Language) -> Hide:
    """Soften a rule's verdict if the sentence does more than announce."""
    lead_in, announcement = _own_words(lead_in), _own_words(announcement)
    if (
        _CONTENT_IN_ANY_LANGUAGE.search(f"{lead_in} {announcement}")
        or language.lead_in_content.search(lead_in)
        or language.content.search(announcement)
    ):
        return Hide.NEVER
    return Hide.BEFORE_TOOL if language.doubt.search(announcement) else hide


def _own_words(text: str) -> str:
    """Reduce code, quotations and addresses to a neutral word, and drop emphasis."""
    return _EMPHASIS.sub(lambda emphasis: emphasis[2], _LITERAL.sub("x", text))

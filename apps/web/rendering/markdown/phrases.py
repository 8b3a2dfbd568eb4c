"""Whether the words between two markers read as one phrase.

In "copy *src first, then match x*", each star belongs to a name, and they pair only by chance.
Such a pair starts at something that could be a name, and runs on through the sentence.
"""

import re
from dataclasses import dataclass
from typing import Self

MAX_READ = 120
"""Characters at each end of a span, so that a long one costs no more than a short one."""

_COULD_BE_A_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+(?!['’À-ž])")
_LOWER_CASE_NAME = re.compile(r"\.?[a-z]")
_CODE_FIRST = re.compile(r"\w+(?:/[\s,]|\(\)|\+\+| = |\.[a-z]{2})|\w*_")
_POINTER_LAST = re.compile(r"\s(?:char|void|int|FILE|T|\w+_t|\S+/)$")
_CLAUSE_BREAK = re.compile(r"[,;.]\s|[，；。、\n]|\s(?:and|or|but|then|while|vs)\s")
_CLAUSE_START = re.compile(r"[\n.!?:|—(\"“。：]\W*$")
_CLAUSE_END = re.compile(r"[*_]*(?:[.!?:)\"”]|\s*[\n—–(]| - )")
_SMALL_IN_TITLES = {"a", "and", "for", "from", "in", "of", "on", "the", "to", "with"}
# Words that often begin a stressed phrase, and are seldom names in code.
_PROSE_FIRST = re.compile(
    r"(?:not|no|never|always|only|all|any|both|either|neither|each|every|very|much|more|most|less"
    r"|too|just|even|still|already|also|exactly|really|actually|the|an?(?! and | or )|one|same"
    r"|your|you|we|they|do|does|is|are|was|will|must|should|can|cannot|may|might|if|unless|when"
    r"|where|what|why|how|which|whether|because|before|after|until|while|during|with|without"
    r"|once|twice|far|almost|within|inside|outside"
    r"|in|on|at|as|for|per|by|about|see|\w+ (?:the|your|all|every)) ",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Span:
    marker: str
    before: str
    text: str
    after: str

    @classmethod
    def between(cls, source: str, start: int, end: int) -> Self:
        """`start` is just after the opening marker, and `end` is at the closing one."""
        if end - start > 2 * MAX_READ:
            text = source[start : start + MAX_READ] + source[end - MAX_READ : end]
        else:
            text = source[start:end]
        before = source[start - 12 : start - 1] if start > 12 else "\n" + source[: start - 1]
        after = source[end + 1 : end + 8].ljust(7, "\n")
        return cls(source[end], before, text, after)

    def can_be_italic(self) -> bool:
        words = self.text.split()
        if len(words) < 2:
            return not self._is_quoted_pattern()
        if self._starts_as_prose() or self.text[-1] in ".!?:":
            return True
        if _CODE_FIRST.match(self.text):
            return False
        if self._is_whole_clause() or self._is_title():
            return True
        if _CLAUSE_BREAK.search(self.text):
            return False
        if self.marker == "_":  # models seldom stress with it, and many names begin with it
            return len(words) == 2
        is_short = len(words) <= 4 or words[0].endswith(("ed", "ing", "ly"))
        return is_short and not _POINTER_LAST.search(self.text)

    def can_be_bold(self) -> bool:
        """Few names have two stars, so only `**out and a char**` and its like are in doubt."""
        if not _LOWER_CASE_NAME.match(self.text) or _PROSE_FIRST.match(self.text):
            return True
        return not (_CLAUSE_BREAK.search(self.text) and _POINTER_LAST.search(self.text))

    def _is_quoted_pattern(self) -> bool:
        """As in `-name "*cache*"`."""
        return self.text.isascii() and self.before[-1] + self.after[0] in ('""', "''")

    def _starts_as_prose(self) -> bool:
        return not _COULD_BE_A_NAME.match(self.text) or bool(_PROSE_FIRST.match(self.text))

    def _is_whole_clause(self) -> bool:
        if not _CLAUSE_START.search(self.before):
            return False
        if self.text[0].islower() and self.after[0] == ".":
            return False  # a sentence that merely begins and ends with a name
        return bool(_CLAUSE_END.match(self.after))

    def _is_title(self) -> bool:
        first, *rest, last = self.text.split()
        words = [word for word in rest if word[0].isalpha() and word not in _SMALL_IN_TITLES]
        return not last.isupper() and all(word[0].isupper() for word in (first, *words, last))

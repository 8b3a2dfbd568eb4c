"""Matches the first words of a sentence, even while they are still arriving."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

_BETWEEN_WORDS = re.compile(r"[\s,.:!…]+")


def fold(text: str) -> str:
    """Return the text as rules see it: in lower case, with straight apostrophes."""
    return text.lower().replace("’", "'").replace("ʼ", "'")


def words_of(folded: str) -> str:
    """Return the text with one space for whatever stands between two words."""
    return _BETWEEN_WORDS.sub(" ", folded)


class Opening:
    """A row of word lists, such as `sequence? actor adverb* move`.

    Each name stands for one phrase of that list; `?` makes it optional and `*` repeatable.
    """

    def __init__(self, shape: str, lists: Mapping[str, Sequence[str]]) -> None:
        self._whole = _compile(shape, lists, _whole_phrase)
        self._partial = _compile(shape, lists, _start_of_phrase)

    def opens(self, words: str) -> bool:
        """Say whether a finished sentence opens this way."""
        return bool(self._whole.match(words + " "))

    def may_open(self, words: str) -> bool:
        """Say whether some sentence that begins with `words` opens this way."""
        return bool(self._partial.match(words))


def _compile(
    shape: str, lists: Mapping[str, Sequence[str]], one_of: Callable[[Iterable[str]], str]
) -> re.Pattern[str]:
    pattern = ""
    for slot in shape.split():
        name = slot.rstrip("?*")
        choices = one_of(f"{phrase} " for phrase in lists[name])
        pattern += f"(?:{choices}){slot.removeprefix(name)}"
    return re.compile(pattern)


def _whole_phrase(phrases: Iterable[str]) -> str:
    return "|".join(map(re.escape, phrases))


def _start_of_phrase(phrases: Iterable[str]) -> str:
    """`re` has no partial matching, so let the end of the text stand in for any character."""
    choices = (
        re.escape(phrase[0]) + "".join(rf"(?:{re.escape(char)}|\Z)" for char in phrase[1:])
        for phrase in phrases
    )
    return "|".join([*choices, r"\Z"])

"""Text that a person approves, as HTML in which every character can be seen."""

import re

from django.utils.html import escape
from django.utils.safestring import SafeString

# Unicode counts these as printable, but they draw nothing: fillers, joiners, variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


def reveal(text: str) -> SafeString:
    """Escape the text, and name each character that is invisible or would reorder others."""
    marks = {
        ord(character): f'<mark class="unseen">U+{ord(character):04X}</mark>'
        for character in set(text) - {"\n", "\t"}
        if not character.isprintable() or _BLANK.match(character)
    }
    return SafeString(escape(text).translate(marks))

"""A reply with its hidden narration put back, and marked where it stood."""

import re

from django.utils.safestring import SafeString

from apps.agent.plans import from_text
from apps.contexts.models import Context, Message
from apps.web.rendering import markdown
from apps.web.rendering.markdown import MARK_END, MARK_START

# A mark goes inside these, or the line would no longer be a list item, a heading or a quotation.
_LINE = re.compile(r"^([ \t]*(?:(?:[-*+>]|#{1,6}|\d{1,9}[.)])[ \t]+)*)(\S(?:.*\S)?)", re.MULTILINE)
_FENCE = re.compile(r"(`{3,}+|~{3,}+)[^`\n]*\n")
_LOOKALIKES = str.maketrans(MARK_START + MARK_END, "⌜⌝")


def revealed(message: Message, conversation: Context) -> SafeString:
    place = markdown.Place(conversation.pk, message.revision)
    if not message.hidden:
        return markdown.render(message.text, place)
    raw = _without_card(message).translate(_LOOKALIKES)
    pieces, done = [_reopened_fence(message)], 0
    for start, end in message.spans:
        pieces += [raw[done:start], _LINE.sub(rf"\1{MARK_START}\2{MARK_END}", raw[start:end])]
        done = end
    return markdown.render_marked("".join(pieces) + raw[done:], place)


def _without_card(message: Message) -> str:
    """JSON that the shown text lacks has become a plan or a question."""
    written, shown = (
        from_text.trailing_json(message.raw_text),
        from_text.trailing_json(message.text),
    )
    if written and not (shown and shown.value == written.value):
        return written.prose
    return message.raw_text


def _reopened_fence(message: Message) -> str:
    """A reply that goes on with a cut-off code block has its opening only in the shown text."""
    fence = _FENCE.match(message.text)
    if fence and message.text.count(fence[1]) > message.raw_text.count(fence[1]):
        return fence[0]
    return ""

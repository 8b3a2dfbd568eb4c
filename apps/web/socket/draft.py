"""The reply in progress, as one browser has it."""

from django.utils.html import format_html

from apps.contexts.live import Frame
from apps.web import markdown

# An unfinished block is drawn again once it has grown by this share, so that even a very long
# one costs time in proportion to its length.
_GROWTH = 1 / 8
_ALWAYS_DRAWN = 2000
CLEAR = "".join(f'<hx-partial hx-target="#draft-{part}"></hx-partial>' for part in ("done", "tail"))


class DraftView:
    def __init__(self, draft_id: int | None) -> None:
        self.id = draft_id
        self.length = 0
        self._tail = ""
        self._drawn = 0

    def follows(self, frame: Frame) -> bool:
        return frame["draft"] == self.id and frame["offset"] <= self.length

    def add(self, offset: int, text: str, *, flush: bool) -> str:
        """Return the HTML that brings the page up to date. Text that it has already is skipped."""
        new = text[self.length - offset :]
        self.length += len(new)
        self._tail += new
        grown = len(self._tail) - self._drawn
        if not grown or not (flush or self._drawn < _ALWAYS_DRAWN or grown > self._drawn * _GROWTH):
            return ""
        cut = markdown.finished_length(self._tail)
        finished, self._tail = self._tail[:cut], self._tail[cut:]
        self._drawn = len(self._tail)
        html = _partial("#draft-tail", "innerMorph", self._tail)
        return _partial("#draft-done", "beforeend", finished) + html if finished else html


def _partial(target: str, swap: str, text: str) -> str:
    tag = '<hx-partial hx-target="{}" hx-swap="{}">{}</hx-partial>'
    return format_html(tag, target, swap, markdown.render(text))

"""The reply in progress, as one browser has it."""

from django.utils.html import format_html

from apps.contexts.live import Frame
from apps.web import markdown

# An unfinished block is drawn again once it has grown by this share, so that even a very long
# one costs time in proportion to its length.
_GROWTH = 1 / 8
_ALWAYS_DRAWN = 2000
_PARTIAL = '<hx-partial hx-target="{}" hx-swap="{}">{}</hx-partial>'
CLEAR = "".join(f'<hx-partial hx-target="#draft-{part}"></hx-partial>' for part in ("done", "tail"))


class DraftView:
    def __init__(self, draft_id: int | None) -> None:
        self.id = draft_id
        self.length = 0
        self._tail = ""
        self._drawn = 0
        self._appended = 0
        """How much of the tail the browser has, with the code that was added after drawing it."""

    def follows(self, frame: Frame) -> bool:
        return frame["draft"] == self.id and frame["offset"] <= self.length

    def add(self, offset: int, text: str, *, flush: bool) -> str:
        """Return the HTML that brings the page up to date. Text that it has already is skipped."""
        new = text[self.length - offset :]
        self.length += len(new)
        self._tail += new
        grown = len(self._tail) - self._drawn
        if len(self._tail) == self._appended:
            return ""
        if self._drawn < _ALWAYS_DRAWN or grown > self._drawn * _GROWTH:
            return self._draw()
        if self._tail.startswith(("```", "~~~")) and self._tail.find(self._tail[:3], 3) < 0:
            return self._append_code()
        return self._draw() if flush else ""

    def _append_code(self) -> str:
        """It gets its colours when the block is next drawn. A last line break is never shown."""
        start = self._appended - (self._tail[self._appended - 1] == "\n")
        code, self._appended = self._tail[start:].removesuffix("\n"), len(self._tail)
        return format_html(
            _PARTIAL, "#draft-tail pre code", "beforeend", format_html("<span>{}</span>", code)
        )

    def _draw(self) -> str:
        cut = markdown.finished_length(self._tail)
        finished, self._tail = self._tail[:cut], self._tail[cut:]
        self._drawn = self._appended = len(self._tail)
        html = _partial("#draft-tail", "innerMorph", self._tail)
        return _partial("#draft-done", "beforeend", finished) + html if finished else html


def _partial(target: str, swap: str, text: str) -> str:
    return format_html(_PARTIAL, target, swap, markdown.render(text))

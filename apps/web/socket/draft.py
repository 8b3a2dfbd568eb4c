"""The reply in progress, as one browser has it."""

import re

from django.utils.html import format_html

from apps.contexts.live import Frame
from apps.web.rendering import markdown

# An unfinished block is drawn again once it has grown by this share, so that even a very long
# one costs time in proportion to its length.
_GROWTH = 1 / 8
_ALWAYS_DRAWN = 2000
_DRAWN_AT_EACH_SAVE = 10_000
_DRAWN_WHEN_DOUBLED = 50_000
# Code, formulas and addresses need libraries that take a while to load and to run.
_SLOW = re.compile(r"```|~~~|[$\\]|://|www\.|\[[^]]{0,20}\[")
_PARTIAL = '<hx-partial hx-target="{}" hx-swap="{}">{}</hx-partial>'
CLEAR = "".join(f'<hx-partial hx-target="#draft-{part}"></hx-partial>' for part in ("done", "tail"))


class DraftView:
    def __init__(self, draft_id: int | None) -> None:
        self.id = draft_id
        self.length = 0
        self._tail = ""
        self._is_code = False
        self._drawn = 0
        self._appended = 0
        """How much of the tail the browser has, with the text that was added after drawing it."""

    def follows(self, frame: Frame) -> bool:
        return frame["draft"] == self.id and frame["offset"] <= self.length

    def is_quick(self, text: str) -> bool:
        """Whether adding this text costs too little to be worth a thread."""
        is_short = len(self._tail) + len(text) <= _ALWAYS_DRAWN
        return is_short and not _SLOW.search(self._tail + text)

    def add(self, offset: int, text: str, *, flush: bool) -> str:
        """Return the HTML that brings the page up to date. Text that it has already is skipped."""
        new = text[self.length - offset :]
        self.length += len(new)
        self._tail += new
        grown = len(self._tail) - self._drawn
        if len(self._tail) == self._appended:
            return ""
        growth = _GROWTH if self._drawn < _DRAWN_WHEN_DOUBLED else 1
        if self._drawn < _ALWAYS_DRAWN or grown > self._drawn * growth:
            return self._draw()
        if self._is_code and self._tail.find(self._tail[:3], max(self._drawn - 2, 3)) < 0:
            return self._append("#draft-tail pre code")
        if not flush:
            return ""
        return self._draw() if self._drawn < _DRAWN_AT_EACH_SAVE else self._append("#draft-tail")

    def _append(self, target: str) -> str:
        """It is formatted when the block is next drawn. A last line break is never shown."""
        start = self._appended - (self._tail[self._appended - 1] == "\n")
        text, self._appended = self._tail[start:].removesuffix("\n"), len(self._tail)
        span = format_html('<span class="as-written">{}</span>', text)
        return format_html(_PARTIAL, target, "beforeend", span)

    def _draw(self) -> str:
        cut = markdown.finished_length(self._tail)
        finished, self._tail = self._tail[:cut], self._tail[cut:]
        self._drawn = self._appended = len(self._tail)
        tail = markdown.render(self._tail, unfinished=True)
        is_open = self._tail.count(self._tail[:3]) == 1
        self._is_code = is_open and self._tail.startswith(("```", "~~~")) and "<pre" in tail
        html = format_html(_PARTIAL, "#draft-tail", "innerMorph", tail)
        if not finished:
            return html
        return format_html(_PARTIAL, "#draft-done", "beforeend", markdown.render(finished)) + html

"""The reply in progress, as one browser has it.

The page holds it in two elements: the finished blocks, which are sent once, and the open block (the
"tail"). Most new text is plain words, which are appended to the tail as they are. The tail is drawn
again only for text that Markdown could act on.
"""

import re
from uuid import UUID

from django.utils.html import format_html
from markdown_it.common.utils import escapeHtml

from apps.contexts.live import Frame
from apps.web.rendering import markdown
from apps.web.rendering.markdown import streaming

# A long tail is drawn again only once it has grown by a share of its length, so that even a very
# long one costs time in proportion to its length.
_GROWTH = 1 / 8
_ALWAYS_DRAWN = 2000
_DRAWN_AT_EACH_SAVE = 10_000
_DRAWN_WHEN_DOUBLED = 50_000
# Code, formulas and addresses need libraries that take a while to load and to run.
_SLOW = re.compile(r"```|~~~|[$\\]|://|www\.|\[[^]]{0,20}\[")
_PARTIAL = '<hx-partial hx-target="{}" hx-swap="{}">{}</hx-partial>'
CLEAR = "".join(f'<hx-partial hx-target="#draft-{part}"></hx-partial>' for part in ("done", "tail"))


class DraftView:
    def __init__(self, draft_id: int | None, context_id: UUID | None = None) -> None:
        self.id = draft_id
        self._place = markdown.Place(context_id, draft_id or 0) if context_id else None
        self.length = 0
        self._tail = ""
        self._drawn = 0
        """The tail's length when it was last drawn."""
        self._sent = 0
        """How much of the tail the browser has, drawn or appended."""
        self._open_element = ""
        """The selector of the paragraph or list item to which plain text can be appended."""
        self._is_code = False

    def follows(self, frame: Frame) -> bool:
        return frame["draft"] == self.id and frame["offset"] <= self.length

    def is_quick(self, text: str, *, flush: bool) -> bool:
        """Whether adding this text costs too little to be worth a thread."""
        within_code_line = self._is_code and not (flush or re.search("[\n`~]", text))
        if within_code_line or self._is_plain(text):
            return True
        is_short = len(self._tail) + len(text) <= _ALWAYS_DRAWN
        return is_short and not _SLOW.search(self._tail + text)

    def add(self, offset: int, text: str, *, flush: bool) -> str:
        """Return the HTML that brings the page up to date. Text that it has already is skipped.

        Without `flush`, a long tail may hold text back until it is next drawn.
        """
        new = text[self.length - offset :]
        if not self._is_plain(new):
            self._open_element = ""
        self.length += len(new)
        self._tail += new
        if self._open_element:
            return self._append_plain()
        if len(self._tail) == self._sent:
            return ""
        # A line of code gets its colours once it is whole.
        is_code = self._is_code and self._tail.find(self._tail[:3], max(self._drawn - 2, 3)) < 0
        if is_code and not (self._is_due() and ("\n" in new or flush)):
            return self._append_unformatted("#draft-tail pre code")
        if self._is_due() or (flush and self._drawn < _DRAWN_AT_EACH_SAVE):
            return self._draw()
        return self._append_unformatted("#draft-tail") if flush else ""

    def _is_plain(self, text: str) -> bool:
        return bool(self._open_element) and streaming.is_plain(text, after=self._tail)

    def _is_due(self) -> bool:
        growth = _GROWTH if self._drawn < _DRAWN_WHEN_DOUBLED else 1
        return self._drawn < _ALWAYS_DRAWN or len(self._tail) > self._drawn * (1 + growth)

    def _append_plain(self) -> str:
        """Spaces at the end wait for the next word, as Markdown would drop them."""
        text = self._tail[self._sent :].rstrip(" ")
        self._sent += len(text)
        return text and _PARTIAL.format(self._open_element, "beforeend", escapeHtml(text))

    def _append_unformatted(self, target: str) -> str:
        """It is formatted when the block is next drawn. A last line break is never shown."""
        start = self._sent - (self._tail[self._sent - 1] == "\n")
        text, self._sent = self._tail[start:].removesuffix("\n"), len(self._tail)
        span = format_html('<span class="as-written">{}</span>', text)
        return _PARTIAL.format(target, "beforeend", span)

    def _draw(self) -> str:
        # Only a new line can finish a block.
        cut = streaming.finished_length(self._tail) if "\n" in self._tail[self._drawn :] else 0
        finished, tail = self._tail[:cut], self._tail[cut:]
        html = markdown.render(tail, self._place, unfinished=True)
        depth = streaming.open_depth(tail, html)
        self._open_element = "#draft-tail" + ">:last-child" * depth if depth else ""
        self._tail, self._drawn = tail, len(tail)
        self._sent = len(tail.rstrip(" ") if depth else tail)
        is_fenced = tail.startswith(("```", "~~~")) and tail.count(tail[:3]) == 1
        self._is_code = is_fenced and "\n" in tail.rstrip() and "<pre" in html
        done = finished and _PARTIAL.format(
            "#draft-done", "beforeend", markdown.render(finished, self._place)
        )
        return done + _PARTIAL.format("#draft-tail", "innerMorph", html)

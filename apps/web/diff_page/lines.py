"""Rows as HTML. They are drawn here, as a template is too slow for so many.

Both layouts have the same markup: each run of rows lists its old lines and then its new ones,
and the stylesheet either stacks them or sets them side by side.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from django.utils.safestring import SafeString

from apps.web.diff_page.comparison import Comparison, Gap, Row
from apps.web.rendering import highlighting, words
from apps.web.rendering.invisible import reveal

MAX_LINE_CHARACTERS = 5000
LEAD_CHARACTERS = 20_000
"""Colouring starts at the top of the file if that is no further off, to know what is a string."""


class _Side:
    """The lines that are drawn of one version."""

    def __init__(self, lines: list[str], numbers: list[int], path: str, end: str) -> None:
        self.lines, self.end = lines, end
        if numbers and sum(map(len, lines[: numbers[-1]])) <= LEAD_CHARACTERS:
            numbers = list(range(numbers[-1] + 1))
        texts = [self.text(number) for number in numbers]
        self.runs = dict(zip(numbers, highlighting.runs_by_line(texts, path), strict=True))

    def text(self, number: int) -> str:
        return self.lines[number].removesuffix(self.end)[:MAX_LINE_CHARACTERS]

    def html(self, number: int, marks: Sequence[range] = (), tag: str = "") -> str:
        html = "".join(_pieces(self.runs[number], marks, tag))
        line = self.lines[number]
        if (more := len(line.removesuffix(self.end)) - MAX_LINE_CHARACTERS) > 0:
            html += f"<small>and {more:,} more characters</small>"
        elif tag and not line.endswith("\n"):
            html += "<small>No line end</small>"
        return html


def draw(comparison: Comparison, items: list[Row | Gap], path: str) -> list[SafeString | Gap]:
    """Return the HTML of each run of rows, and the gaps between them as they are."""
    rows = [item for item in items if isinstance(item, Row)]
    # Where every line ends in CRLF, it goes unsaid. Any other carriage return gets a mark.
    ended = (line for line in comparison.old + comparison.new if line.endswith("\n"))
    end = "\r\n" if all(line.endswith("\r\n") for line in ended) else "\n"
    old = _Side(comparison.old, [r.old for r in rows if r.changed and r.old is not None], path, end)
    new = _Side(comparison.new, [r.new for r in rows if r.new is not None], path, end)
    drawn: list[SafeString | Gap] = []
    for changed, group in groupby(items, lambda i: i.changed if isinstance(i, Row) else None):
        found = list(group)
        drawn += (item for item in found if isinstance(item, Gap))
        if run := [item for item in found if isinstance(item, Row)]:
            cells = _changed(run, old, new) if changed else _unchanged(run, new)
            drawn.append(SafeString(f'<div class="run">{"".join(cells)}</div>'))
    return drawn


def _unchanged(rows: list[Row], new: _Side) -> list[str]:
    before, after = [], []
    for row in rows:
        assert row.old is not None and row.new is not None
        html = new.html(row.new)
        before.append(_cell("old same", row.old, html))
        after.append(_cell("new same", row.new, html, f' data-was="{row.old + 1}"'))
    return before + after


def _changed(rows: list[Row], old: _Side, new: _Side) -> list[str]:
    before, after = [], []
    for i, j, _ in rows:
        is_pair = i is not None and j is not None
        removed, added = words.changed(old.text(i or 0), new.text(j or 0)) if is_pair else ([], [])
        if i is not None:
            before.append(_cell("old remove", i, old.html(i, removed, "del")))
        if j is not None:
            after.append(_cell("new add", j, new.html(j, added, "ins")))
    return before + after


def _cell(classes: str, number: int, html: str, attributes: str = "") -> str:
    gutter = f'<span class="gutter" data-line="{number + 1}"{attributes}></span>'
    return f'<div class="ln {classes}">{gutter}<code class="exact">{html}</code></div>'


def _pieces(runs: list[tuple[str, str]], marks: Sequence[range], tag: str) -> Iterator[str]:
    """Cut the coloured runs where a mark begins or ends."""
    edges = [edge for mark in marks for edge in (mark.start, mark.stop)]
    at = 0
    for css, text in runs:
        end = at + len(text)
        for start, stop in pairwise([at, *(edge for edge in edges if at < edge < end), end]):
            html: str = reveal(text[start - at : stop - at])
            if html and css:
                html = f'<span class="{css}">{html}</span>'
            is_marked = html and any(start in mark for mark in marks)
            yield f"<{tag}>{html}</{tag}>" if is_marked else html
        at = end

"""Shortcuts for a reply that is still being written, which would be parsed at every frame."""

import re

from markdown_it.common.utils import escapeHtml
from markdown_it.token import Token

from apps.web.rendering.markdown import limits
from apps.web.rendering.markdown.adapting import RIGHT_TO_LEFT
from apps.web.rendering.markdown.parser import PARSER

_INLINE_SYNTAX = rf"[\x00-\t\v-\x1f\\`*_~\[\]<&$|]|://|www\.|{RIGHT_TO_LEFT.pattern}"
_SYNTAX = re.compile(rf"\n|{_INLINE_SYNTAX}")
_NOT_PROSE = re.compile(rf"{_INLINE_SYNTAX}|^(?:[^\w\n]|\d+[.)])", re.MULTILINE)
_LOOKAHEAD = 8
"""The rules for emphasis read this many characters past a marker, or to the end of its word."""
_WORD_BREAKS = " \n，。"
_ONLY_BLOCK_MARKERS = re.compile(r"[\s\d.)#>*+=_|:-]*")
# Any later word can change these: backslashes, the direction, a link's definition, an open address.
_UNSETTLED = re.compile(rf"\\|{RIGHT_TO_LEFT.pattern}|\]:|\]\((?![^\s()]*\))")
_CLOSING_TAGS = re.compile(r"(?:</(?:p|li|ul|ol|blockquote)>\n)+")


def as_prose(text: str) -> str | None:
    """Return the parser's HTML for a text that is only paragraphs of plain words, or else None."""
    if _NOT_PROSE.search(text):
        return None
    lines = "\n".join(line.rstrip(" ") for line in escapeHtml(text).split("\n"))
    paragraphs = (each.strip("\n").replace("\n", "<br />\n") for each in lines.split("\n\n"))
    return "".join(f"<p>{paragraph}</p>\n" for paragraph in paragraphs if paragraph)


def finished_length(text: str) -> int:
    """Return how much of this text is whole blocks, which nothing appended to it can change."""
    if not _NOT_PROSE.search(text):
        return text.rfind("\n\n") + 1
    whole_lines = text.split("\n")[:-1]
    tokens: list[Token] = []
    try:
        env = {**limits.allowance(text), "unfinished": True}
        source = "\n".join(line.removesuffix("\r") for line in whole_lines)
        PARSER.block.parse(source, PARSER, env, tokens)
    except limits.TooComplex:
        return 0
    last = next((t for t in reversed(tokens) if t.level == 0 and t.map), None)
    if not (last and last.map):
        return 0
    closed = last.type == "paragraph_open" and last.map[1] < len(whole_lines)
    return sum(len(line) + 1 for line in whole_lines[: last.map[1] if closed else last.map[0]])


def open_depth(text: str, html: str) -> int:
    """Return how deep in `html` the paragraph or list item lies in which `text` ends.

    Appending plain text to that element gives the same HTML as rendering all of it again. Return 0
    if that is not certain.
    """
    line = text.rpartition("\n")[2]
    ending = line[max(line.rfind(gap, 0, -_LOOKAHEAD) for gap in _WORD_BREAKS) + 1 :]
    if _SYNTAX.search(ending) or _ONLY_BLOCK_MARKERS.fullmatch(line) or _UNSETTLED.search(text):
        return 0
    # The last character, in the HTML of the last element that has any text.
    last = escapeHtml(line.rstrip(" ")[-1]) + "</"
    closing = _CLOSING_TAGS.fullmatch(html, html.rfind(last) + len(last) - 2)
    return closing[0].count("\n") if closing and last in html else 0


def is_plain(text: str, *, after: str) -> bool:
    """Whether Markdown has nothing to act on in this text, or where it joins what came before."""
    return not _SYNTAX.search(after[-3:] + text)

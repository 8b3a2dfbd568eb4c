"""Model text as HTML. Raw HTML stays text, and nothing is loaded from elsewhere."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import cast

from django.utils.html import format_html
from django.utils.safestring import SafeString
from markdown_it.token import Token
from markdown_it.utils import OptionsDict, OptionsType

from apps.web.rendering.markdown import limits
from apps.web.rendering.markdown.parser import PARSER
from apps.web.rendering.markdown.streaming import as_prose
from apps.web.rendering.markdown.workspace import Place as Place

# Both count as punctuation, so emphasis next to them still opens and closes.
MARK_START, MARK_END = "⸢", "⸣"
_MARKS = re.compile(f"([{MARK_START}{MARK_END}])")
_MAX_CACHED_CHARACTERS = 8000
_PLAIN = (
    '<p class="meta">Shown as plain text: it is too long or too complex to format.</p>'
    '<p class="as-written" dir="auto">{}</p>'
)


def render(text: str, place: Place | None = None, *, unfinished: bool = False) -> SafeString:
    """Without a place, paths are text.

    If more text is to come, a code block that holds an open fence is taken to go on.
    """
    try:
        env = {**limits.allowance(text), "unfinished": unfinished, "place": place}
        return SafeString(PARSER.render(text, env) if (html := as_prose(text)) is None else html)
    except limits.TooComplex:
        return format_html(_PLAIN, text)


_cached = lru_cache(maxsize=200)(render)


def render_stored(text: str, place: Place | None = None) -> SafeString:
    """For a text that each page and tab shows again. The latest short ones are cached."""
    return (_cached if len(text) <= _MAX_CACHED_CHARACTERS else render)(text, place)


def render_document(text: str, place: Place) -> SafeString:
    """For a Markdown file, whose lines are wrapped to a width and not where they should break."""
    try:
        tokens = PARSER.parse(text, env := {**limits.allowance(text), "place": place})
        options = OptionsDict(cast(OptionsType, PARSER.options))
        options.breaks = False
        return SafeString(PARSER.renderer.render(tokens, options, env))
    except limits.TooComplex:
        return format_html(_PLAIN, text)


def render_marked(text: str, place: Place | None = None) -> SafeString:
    """Like `render`, with what stands between MARK_START and MARK_END in <mark>."""
    try:
        tokens = PARSER.parse(text, env := {**limits.allowance(text), "place": place})
        for token in tokens:
            token.content = _MARKS.sub("", token.content)
            if token.children:
                token.children = list(_marked(token.children))
        return SafeString(PARSER.renderer.render(tokens, PARSER.options, env))
    except limits.TooComplex:
        return format_html(_PLAIN, _MARKS.sub("", text))


def _marked(tokens: list[Token]) -> Iterator[Token]:
    """Each piece of text gets a mark of its own, so that none crosses another element."""
    inside = False
    for token in tokens:
        if token.type not in ("text", "code_inline"):
            yield token
            continue
        for piece in filter(None, _MARKS.split(token.content)):
            if piece in (MARK_START, MARK_END):
                inside = piece == MARK_START
            elif inside:
                yield Token("mark_open", "mark", 1)
                yield token.copy(content=piece)
                yield Token("mark_close", "mark", -1)
            else:
                yield token.copy(content=piece)

"""Model text as HTML. Raw HTML stays text, and nothing is loaded from elsewhere."""

import re
from collections.abc import Iterator, Sequence

from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

# Both count as punctuation, so emphasis next to them still opens and closes.
MARK_START, MARK_END = "⸢", "⸣"
_MARKS = re.compile(f"([{MARK_START}{MARK_END}])")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def _adapt(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in ("heading_open", "heading_close"):
            # Every answer sits directly under the page's own heading, whatever levels it uses.
            if token.nesting == 1:
                token.attrSet("class", f"level-{token.tag[1]}")
            token.tag = "h2"
        elif token.type == "table_open":
            token.attrSet("tabindex", "0")
        elif style := token.attrs.pop("style", None):  # the CSP allows no inline style
            token.attrSet("class", f"align-{str(style).partition(':')[2]}")
        for child in token.children or []:
            if child.type == "link_open":
                child.attrs |= {"rel": "noopener noreferrer nofollow", "target": "_blank"}


def _code(renderer: RendererHTML, tokens: Sequence[Token], index: int, *_: object) -> str:
    token = tokens[index]
    language = next(iter(token.info.split()), "")
    values = {"code": token.content.removesuffix("\n"), "name": language}
    return render_to_string("parts/code.html", values)


_parser = _Parser("commonmark", {"html": False, "breaks": True})
# With the image rule off, an image becomes an ordinary link that is fetched only on a click.
_parser.enable(["table", "strikethrough"]).disable("image")
_parser.core.ruler.push("adapt", _adapt)
_parser.add_render_rule("fence", _code)
_parser.add_render_rule("code_block", _code)


def render(text: str) -> SafeString:
    return SafeString(_parser.render(text))


def render_marked(text: str) -> SafeString:
    """Like `render`, with what stands between MARK_START and MARK_END in <mark>."""
    tokens = _parser.parse(text)
    for token in tokens:
        token.content = _MARKS.sub("", token.content)
        if token.children:
            token.children = list(_marked(token.children))
    return SafeString(_parser.renderer.render(tokens, _parser.options, {}))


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


def finished_length(text: str) -> int:
    """Return how much of this text is whole blocks, which nothing appended to it can change."""
    whole_lines = text.split("\n")[:-1]
    tokens: list[Token] = []
    _parser.block.parse("\n".join(whole_lines), _parser, {}, tokens)
    last = next((t for t in reversed(tokens) if t.level == 0 and t.map), None)
    if not (last and last.map):
        return 0
    closed = last.type == "paragraph_open" and last.map[1] < len(whole_lines)
    return sum(len(line) + 1 for line in whole_lines[: last.map[1] if closed else last.map[0]])

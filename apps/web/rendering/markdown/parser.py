"""markdown-it, with this package's rules in place of some of its own."""

import re
from collections.abc import Sequence

from django.template.loader import render_to_string
from markdown_it import MarkdownIt
from markdown_it.parser_inline import ParserInline
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType
from mdit_py_plugins.tasklists import tasklists_plugin

from apps.web.rendering import highlighting
from apps.web.rendering.markdown import adapting, blocks, emphasis, inline, limits, maths, workspace

_INTERRUPTS = ["paragraph", "reference", "blockquote", "list"]


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


class _CountingInlineParser(ParserInline):
    def skipToken(self, state: StateInline) -> None:
        limits.spend(state.env)
        super().skipToken(state)


def _count_inline(state: StateInline, silent: bool) -> bool:
    limits.spend(state.env)
    if state.src.startswith("](", state.pos):
        limits.spend(state.env, 20)  # it was no link, which took a search for the address's end
    return False


def _count_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    limits.spend(state.env, 2 if silent else 4)
    # Past its own limit, the library would drop the text without a word.
    if state.level > limits.MAX_DEPTH:
        raise limits.TooComplex
    return False


def _code(_: RendererHTML, tokens: Sequence[Token], index: int, __: object, env: EnvType) -> str:
    token = tokens[index]
    code, language = token.content.removesuffix("\n"), next(iter(token.info.split()), "")
    limits.spend(env, 20)
    allowance = env.setdefault("colouring", highlighting.Allowance())
    coloured = highlighting.highlight(code, language, allowance)
    values = {"coloured": coloured, "code": "", "name": token.info.strip()}
    return render_to_string("parts/code.html", values)


def _formula(_: RendererHTML, tokens: Sequence[Token], index: int, *__: object) -> str:
    return maths.to_html(tokens[index])


def _build() -> MarkdownIt:
    parser = _Parser()
    parser.inline = _CountingInlineParser()
    options = {"html": False, "breaks": True, "inline_definitions": True}
    parser.configure("commonmark", options | {"maxNesting": limits.MAX_DEPTH + 10})
    # The library's own image rule would load a picture from anywhere.
    parser.enable("table").disable(["image", "balance_pairs"]).use(tasklists_plugin)

    rules = parser.block.ruler
    rules.before("table", "count", _count_block, {"alt": _INTERRUPTS})
    rules.at("table", blocks.table, {"alt": ["paragraph", "reference"]})
    rules.at("fence", blocks.fence, {"alt": _INTERRUPTS})
    rules.at("blockquote", blocks.quotation, {"alt": _INTERRUPTS})
    rules.after("fence", "formula", maths.block_formula, {"alt": _INTERRUPTS})

    text = parser.inline
    # Where a rule can begin. The library's own list has much common punctuation too, which is slow.
    text.terminator_re = re.compile(rf"[\n\\`*_~\[\]<&$]|!\[|(?=[Hhw]){inline.URL_START}")
    text.ruler.before("text", "count", _count_inline)
    text.ruler.before("escape", "formula", maths.inline_formula)
    text.ruler.before("escape", "bare_url", inline.bare_url)
    text.ruler.at("escape", inline.backslash)
    text.ruler.before("link", "workspace", workspace.picture_or_link)
    text.ruler.before("entity", "lone_entity", inline.lone_entity)
    text.ruler.at("emphasis", emphasis.find_markers)
    text.ruler2.at("emphasis", emphasis.pair_markers)

    parser.core.ruler.after("block", "show_definitions", adapting.show_definitions)
    parser.core.ruler.before("text_join", "adapt", adapting.adapt)
    parser.add_render_rule("fence", _code)
    parser.add_render_rule("code_block", _code)
    parser.add_render_rule("formula", _formula)
    return parser


PARSER = _build()

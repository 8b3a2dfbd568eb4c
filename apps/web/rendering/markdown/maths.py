"""TeX formulas as MathML. A formula that can't be typeset is shown as it was written."""

import html
import re
from functools import lru_cache
from xml.etree.ElementTree import Element, tostring

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from apps.web.rendering.markdown import limits
from apps.web.rendering.markdown.blocks import line_at

MAX_FORMULA = 4000
_CLOSERS = {"$$": "$$", "\\[": "\\]", "\\(": "\\)", "$": "$"}
_OPENER = re.compile(r"(?<![A-Za-z0-9\\$^])(?:\$\$?|(?<!/)\\[(\[])")
_TEX = re.compile(r"\\[A-Za-z]{2}|\S\^|_\{")
_PROSE = re.compile(r"(?<![\w\\])(?:[A-Za-z]{3,}|or|to)\b(?!\()|[\u3000-\u9fff\uff00-\uffef]|\\_")
_NOT_BETWEEN_DOLLARS = re.compile(r"""^[,;.){]|^\([a-z]{2}|\\\[|\*\*|\n|[\\/,:;=(\["]$""")
_AFTER_A_PRICE_OR_VARIABLE = re.compile(r"[A-Za-z0-9_{($]")
# Macros can expand without bound, and the rest would hide what was written.
_REFUSED = re.compile(
    r"\\(?:(?:re)?new[a-z]+|def|let|Declare\w+|href|url|style|class|[hv]?phantom)(?![a-z])"
)
# The library runs the lines of these together.
_UNKNOWN_WRAPPER = re.compile(r"\\(?:begin|end)\{(?:equation|gather|gathered|multline)\*?\}")
_ATTRIBUTES = re.compile(
    "display|displaystyle|mathvariant|stretchy|fence|form|accent|accentunder|largeop|movablelimits"
    "|columnalign|linebreak|notation|linethickness|width|minsize|maxsize|lspace|rspace"
)
_KEYWORD_OR_SMALL_LENGTH = re.compile(r"[a-z-]+|\d(?:\.\d+)?(?:em|ex|pt|px)?")


def inline_formula(state: StateInline, silent: bool) -> bool:
    if not (opener := _OPENER.match(state.src, state.pos, state.posMax)):
        return False
    closer = _CLOSERS[opener[0]]
    close = state.src.find(closer, opener.end(), min(state.posMax, opener.end() + MAX_FORMULA))
    if close < 0:
        return False
    tex, end = state.src[opener.end() : close], close + len(closer)
    limits.spend(state.env, len(tex) // 10)
    if closer == "$" and _AFTER_A_PRICE_OR_VARIABLE.match(state.src, end):
        return False
    if not _is_formula(opener[0], tex, is_alone=state.src[state.pos : end] == state.src):
        return False
    if not silent:
        limits.spend(state.env, 10 + 2 * len(tex))
        token = state.push("formula", "math", 0)
        token.content, token.markup = state.src[state.pos : end], opener[0]
    state.pos = end
    return True


def _is_formula(opener: str, tex: str, *, is_alone: bool) -> bool:
    """Dollars also mark prices and shell variables, and `\\[` is also an escaped bracket."""
    if not tex.strip() or "`" in tex:
        return False
    is_tex, is_padded = bool(_TEX.search(tex)), tex[0].isspace() and tex[-1].isspace()
    if opener == "$":
        if _NOT_BETWEEN_DOLLARS.search(tex):
            return False
        if tex != tex.strip():
            return is_padded and is_tex
        return is_tex or not (_PROSE.search(tex) or tex[-1] in "-+.")
    if opener == "\\[":
        return is_tex or is_padded or (is_alone and "=" in tex and not _PROSE.search(tex))
    return is_tex or "=" in tex or not _PROSE.search(tex) or (opener == "\\(" and is_padded)


def block_formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A formula of several lines, any of which might otherwise begin a list or a heading."""
    first = line_at(state, start)
    opener = first[:2]
    if opener not in ("$$", "\\[") or _CLOSERS[opener] in first[2:] or state.is_code_block(start):
        return False
    lines, is_closed = [first], False
    for number in range(start + 1, end):
        limits.spend(state.env)
        if is_closed or state.isEmpty(number):
            break
        lines.append(line_at(state, number))
        if _CLOSERS[opener] in lines[-1].removesuffix(_CLOSERS[opener]):
            return False  # text follows it, so it is part of a paragraph
        is_closed = lines[-1].endswith(_CLOSERS[opener])
    if not (is_closed or first == opener):
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content, token.markup = "\n".join(lines), opener
        limits.spend(state.env, 10 + 2 * min(len(token.content), MAX_FORMULA))
        state.line = start + len(lines)
        token.map = [start, state.line]
    return True


def to_html(token: Token) -> str:
    source, size, typeset = token.content, len(token.markup), None
    if source[size:].endswith(_CLOSERS[token.markup]) and len(source) <= MAX_FORMULA:
        typeset = _mathml(source[size:-size], is_block=token.markup in ("$$", "\\["))
    markup = typeset or f'<span class="as-written">{html.escape(source)}</span>'
    return f"<p>{markup}</p>\n" if token.block else markup


@lru_cache(maxsize=256)
def _mathml(tex: str, *, is_block: bool) -> str | None:
    from latex2mathml.converter import convert_to_element

    opened, closed = (tex.count(brace) - tex.count(f"\\{brace}") for brace in "{}")
    if _REFUSED.search(tex) or opened != closed:
        return None
    tex = _UNKNOWN_WRAPPER.sub("", tex)
    if "\\\\" in tex and "\\begin" not in tex:  # browsers break lines only between a table's rows
        tex = rf"\begin{{aligned}}{tex}\end{{aligned}}"
    tex = re.sub(r"(?<!\\)%", r"\\%", tex)  # a model means per cent, not a comment
    tex = re.sub(r"(\\(?:begin|end))\{(?:aligned|eqnarray\*?)\}", r"\1{align*}", tex)
    try:
        # The library's own serialiser unescapes the text, which would let markup through.
        math = convert_to_element(tex, display="block" if is_block else "inline")
        for element in math.iter():
            _clean(element)
        if not (shown := "".join(math.itertext())) or re.search(r"\\[A-Za-z]", shown):
            return None  # it has a command that the library doesn't know
        return tostring(math, encoding="unicode", short_empty_elements=False)
    except Exception:  # the library's many errors have no common base
        return None


def _clean(element: Element) -> None:
    if not re.fullmatch("m[a-z]+", element.tag):
        raise ValueError(f"{element.tag} is no MathML element.")
    element.text = html.unescape(element.text or "")
    element.attrib = {
        name: value
        for name, value in element.attrib.items()
        if _ATTRIBUTES.fullmatch(name) and _KEYWORD_OR_SMALL_LENGTH.fullmatch(value)
    }

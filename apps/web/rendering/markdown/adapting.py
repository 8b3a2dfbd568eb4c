"""Fitting the parsed text to the page."""

import re
from collections.abc import Iterator

from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from apps.web.rendering.markdown import limits

_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+")


def show_definitions(state: StateCore) -> None:
    """`[1]: https://…` is often a list of sources, which CommonMark would leave out."""
    lines, tokens = state.src.split("\n"), []
    for token in state.tokens:
        if token.type == "definition" and token.map:
            source = "\n".join(lines[token.map[0] : token.map[1]])
            text = Token("inline", "", 0, content="&#91;" + source.partition("[")[2], children=[])
            tokens += [Token("paragraph_open", "p", 1), text, Token("paragraph_close", "p", -1)]
        else:
            tokens.append(token)
    state.tokens = tokens


def adapt(state: StateCore) -> None:
    first_numbers: dict[int, str] = {}
    for index, token in enumerate(state.tokens):
        if token.type in ("heading_open", "heading_close"):
            # Every answer sits directly under the page's own heading, whatever levels it uses.
            if token.nesting == 1:
                token.attrSet("class", f"level-{token.tag[1]}")
            token.tag = "h2"
        elif token.type == "table_open":
            token.attrSet("tabindex", "0")
        elif token.type == "ordered_list_open":
            first_numbers[token.level + 1] = state.tokens[index + 1].info
        elif token.type == "list_item_open" and token.info:
            # Items keep their numbers, unless they all have the first one's.
            if token.info != first_numbers[token.level]:
                token.attrSet("value", token.info)
        elif token.children:
            if state.tokens[index - 1].tag in ("td", "th"):
                token.children = list(_with_breaks(token.children))
            for child in token.children:
                _adapt_inline(state, child)
    if RIGHT_TO_LEFT.search(state.src):
        _set_directions(state.tokens)


def _adapt_inline(state: StateCore, token: Token) -> None:
    if token.type == "link_open":
        # Many references to one long address would multiply it.
        limits.spend(state.env, sum(len(str(value)) for value in token.attrs.values()) // 4)
        token.attrs |= {"rel": "noopener noreferrer nofollow", "target": "_blank"}
    elif token.type == "html_inline":  # raw HTML is off, so this is a task's checkbox
        token.content = token.content.replace("<input", '<input aria-label="Done"')


def _with_breaks(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.type != "text" or "<" not in token.content:
            yield token
            continue
        for index, piece in enumerate(_BREAK.split(token.content)):
            if index:
                yield Token("hardbreak", "br", 0)
            yield Token("text", "", 0, content=piece)


def _set_directions(tokens: list[Token]) -> None:
    """Most words decide. A browser goes by the first letter, which is often of a file's name."""
    blocks: list[tuple[Token, list[int]]] = []
    closed: list[tuple[Token, str]] = []
    for token in tokens:
        if token.nesting == 1:
            blocks.append((token, [0, 0]))
        elif token.nesting == -1:
            opening, (rightward, leftward) = blocks.pop()
            if rightward or leftward:
                closed.append((opening, "rtl" if leftward >= rightward else "ltr"))
            if not blocks:
                for block, direction in closed if leftward else []:
                    block.attrSet("dir", direction)
                closed.clear()
        elif token.children:
            text = " ".join(child.content for child in token.children if child.type == "text")
            words = [word for word in text.split() if any(map(str.isalpha, word))]
            leftward = sum(1 for word in words if RIGHT_TO_LEFT.search(word))
            for _, counts in blocks:
                counts[0] += len(words) - leftward
                counts[1] += leftward

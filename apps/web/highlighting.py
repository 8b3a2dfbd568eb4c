"""Code as HTML, in the few colours that the stylesheet has."""

from contextlib import suppress
from functools import lru_cache
from itertools import groupby

from django.utils.html import escape
from django.utils.safestring import SafeString
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import (
    Comment,
    Generic,
    Keyword,
    Name,
    Number,
    String,
    _TokenType,
    is_token_subtype,
)
from pygments.util import ClassNotFound

from apps.web.exact import reveal

MAX_CHARACTERS = 50_000
MAX_LINE = 1000  # some lexers take quadratic time on one long line
_CLASSES = {
    Keyword: "keyword",
    Name.Tag: "keyword",
    Name.Function: "function",
    Name.Class: "function",
    Name.Decorator: "function",
    Name.Builtin: "function",
    Comment: "comment",
    String: "string",
    Number: "number",
    Generic.Inserted: "added",
    Generic.Deleted: "removed",
    Generic.Subheading: "comment",
}


def highlight(code: str, name: str) -> SafeString:
    """`name` is a language or a file name."""
    if not (lexer := _lexer_for(code, name)):
        return escape(code)
    parts = []
    for css, run in groupby(lexer.get_tokens(code), key=lambda token: _css_class(token[0])):
        text = escape("".join(value for _, value in run))
        parts.append(f'<span class="{css}">{text}</span>' if css else text)
    return SafeString("".join(parts))


def exact_lines(lines: list[str], name: str) -> list[str]:
    """Return the HTML of each line, in which every character can be seen."""
    code = "".join(f"{line}\n" for line in lines)
    lexer = _lexer_for(code, name)
    # `get_tokens` would rewrite line ends, and even so a few lexers drop or add text.
    tokens = [token[1:] for token in lexer.get_tokens_unprocessed(code)] if lexer else []
    if "".join(value for _, value in tokens) != code:
        return [reveal(line) for line in lines]
    parts = []
    for css, run in groupby(tokens, key=lambda token: _css_class(token[0])):
        pieces = reveal("".join(value for _, value in run)).split("\n")
        parts.append("\n".join(f'<span class="{css}">{p}</span>' if css else p for p in pieces))
    return "".join(parts).split("\n")[: len(lines)]


def _lexer_for(code: str, name: str) -> Lexer | None:
    if len(code) > MAX_CHARACTERS or max(map(len, code.split("\n"))) > MAX_LINE:
        return None
    return _lexer(name[-100:])


@lru_cache(maxsize=128)
def _lexer(name: str) -> Lexer | None:
    for find in (get_lexer_by_name, get_lexer_for_filename):
        with suppress(ClassNotFound):
            return find(name, stripnl=False, ensurenl=False) if name else None
    return None


@lru_cache(maxsize=512)
def _css_class(kind: _TokenType) -> str:
    return next((css for parent, css in _CLASSES.items() if is_token_subtype(kind, parent)), "")

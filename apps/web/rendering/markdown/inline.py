"""Backslashes and entities that are no escapes, and addresses that have no brackets."""

import re
from copy import copy
from functools import cache
from typing import Any

from markdown_it import rules_inline
from markdown_it.rules_inline import StateInline

from apps.web.rendering.markdown import limits

URL_START = r"(?<![A-Za-z0-9@./])(?:[Hh]ttps?://|www\.)"
MAX_URL = 4000
# It ends at any punctuation outside ASCII, and where CJK text follows a word with no space.
_URL = re.compile(
    URL_START + r"(?:(?!\*\*|~~|(?<=[A-Za-z0-9])[\u3040-\u9fff\uac00-\ud7af])"
    rf"[\w!#-/:;=?@\[\]~]){{1,{MAX_URL}}}"
)
_REST_OF_A_LOGIN = re.compile(r"(?::[^/@]*)?@")
_WORD = re.compile(r"[^\s`]+|\n")
_WINDOWS_PATH = re.compile(r"(?:\b[A-Za-z]:|%|(?<!\w)[.~])\\")
_REGULAR_EXPRESSION = re.compile(r"^\^|\.[*+][?)\\]|\][*+][)\\]")
_ESCAPE = re.compile(r"\\[*_\[\]<>#&~$]|\\!(?=\\?\[)|\\$")
_LONE_ESCAPE = re.compile(r"[(\"']?\\\W[)\"'.,;:]*")
_ABOUT_ESCAPING = re.compile(r"escap|literal|backslash|regex|regular expr", re.IGNORECASE)
# `build\_out`, `bin\*`, `nas\$admin` and `app\[id]`, but not `a\*b`, `C\#` or `US\$5`
_AFTER_A_FOLDER = re.compile(
    r"\w\w\\_|[A-Za-z][A-Za-z0-9]{1,4}\\[*#~]|[A-Za-z]\\\$(?!\d)|\w\\(?:\[[\w.-]+\]|\*\.\w)"
)
# `snake\_case` has the form of `build\_out`. These are the signs that it is no path.
_ESCAPED_NAME = re.compile(
    r"/|\\_\\_|[A-Z]\\_[A-Z]{2}"
    r"|(?<![\w\\])(?:get|set|is|has|to|on|my|max|min|num)\\_"
    r"|\\_(?:case|id|name|type|key|count|size|at|by|of|to|url|path|dir|value)(?![a-z])"
)
_OPENING_ESCAPE = re.compile(r"(?<![A-Za-z0-9_*])(?:\\([*_~])){1,3}(?=\w)")
_CLOSING_ESCAPE = re.compile(r"\\([*_~])(?![A-Za-z0-9_*]|\.[\w*]|\\[*_~])")
_LONE_ENTITY = re.compile(r"(?<![^\s(\"'])&(?:amp|lt|gt|quot|apos|#39|#x27);(?![^\s)\"'.,;:])")
_ESCAPED_BLOCK_MARKER = re.compile(r"\d+\\[.)]|\\[-+=]+")


def backslash(state: StateInline, silent: bool) -> bool:
    """Keep the backslashes of paths and regular expressions. Any other may be an escape."""
    if state.src[state.pos] != "\\":
        return False
    limits.spend(state.env)
    source, literal = state.env.get("backslashes", (None, None))
    if source is not state.src:  # comparing the texts would take as long as they are
        literal = _literal_backslashes(state.src)
        state.env["backslashes"] = state.src, literal
    if state.pos not in literal:
        return rules_inline.escape(state, silent)
    if not silent:
        state.push("text", "", 0).content = "\\"
    state.pos += 1
    return True


def _literal_backslashes(source: str) -> set[int]:
    """A word keeps all its backslashes or none. If it could be a path, it keeps them."""
    positions: set[int] = set()
    after_path = False  # a path may go on after a space
    opened: set[str] = set()  # the star, between the two halves of `\*some words\*`
    is_about_escaping = bool(_ABOUT_ESCAPING.search(source))
    word = "\n"
    for match in _WORD.finditer(source):
        starts_line, word = word == "\n", match[0]
        if word == "\n":
            after_path = False
        if "\\" not in word or (starts_line and _ESCAPED_BLOCK_MARKER.fullmatch(word)):
            continue
        if source.startswith("\\`", match.end() - 1) and word.count("\\") == 1:
            continue
        is_path = bool(_WINDOWS_PATH.search(word)) or (after_path and word[0] != "\\")
        after_path |= is_path
        opened.update(_OPENING_ESCAPE.findall(word))
        closed = opened.intersection(_CLOSING_ESCAPE.findall(word))
        opened -= closed
        if (
            is_path
            or (not closed and _is_relative_path(word))
            or (is_about_escaping and _LONE_ESCAPE.fullmatch(word))
            or _is_other_code(word)
        ):
            positions.update(match.start() + i for i, c in enumerate(word) if c == "\\")
    return positions


def _is_relative_path(word: str) -> bool:
    return bool(_AFTER_A_FOLDER.search(word)) and not _ESCAPED_NAME.search(word)


def _is_other_code(word: str) -> bool:
    """One backslash that escapes nothing shows that the others in its word don't either."""
    return word == "\\" or "\\" in _ESCAPE.sub("", word) or bool(_REGULAR_EXPRESSION.search(word))


def lone_entity(state: StateInline, silent: bool) -> bool:
    """In "replace & with &amp;", the entity itself is meant."""
    if not (entity := _LONE_ENTITY.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += entity[0]
    state.pos = entity.end()
    return True


def bare_url(state: StateInline, silent: bool) -> bool:
    """Only what starts with a scheme or `www.` is a link: `.py` and `.md` are domains too."""
    if silent or state.linkLevel or not (found := _URL.match(state.src, state.pos, state.posMax)):
        return False
    limits.spend(state.env, 10 + len(found[0]) // 2)
    scheme = "https://" if found[0].startswith("www.") else ""
    # A copy, because it keeps its last result in itself, so threads can't share one.
    link = copy(_linkifier()).match_at_start(scheme + found[0])
    if not link or len(found[0]) >= MAX_URL:
        return False
    if _REST_OF_A_LOGIN.match(scheme + found[0], len(link.raw)):
        return False  # the link would lead to a host with the user's name
    url = link.raw.rstrip("*.,:;!?")
    if state.src[state.pos - 1 : state.pos] == "_":
        url = url.removesuffix("_")
    state.push("link_open", "a", 1).attrs = {"href": state.md.normalizeLink(url)}
    state.push("text", "", 0).content = url.removeprefix(scheme)
    state.push("link_close", "a", -1)
    state.pos += len(url) - len(scheme)
    return True


@cache
def _linkifier() -> Any:
    from linkify_it import LinkifyIt

    return LinkifyIt()

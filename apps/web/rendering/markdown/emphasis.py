"""Bold, italics and strikethrough, without taking the symbols out of code that has no backticks.

CommonMark finds emphasis in `a*b + c*d` and `__init__.py`, and none in `**注意。**备份`. These
rules replace its own. When in doubt, they leave the symbols in the text.
"""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from apps.web.rendering.markdown import phrases

_RUN = re.compile(r"\*+|_+|~+")
_DUNDER = re.compile(r"__(?:[a-z][A-Za-z0-9_]{0,60}|[A-Z][A-Z0-9_]{0,60})__(?![A-Za-z0-9])")
_MORE_OF_A_NAME = re.compile(r"[A-Za-z0-9(\\]|[./][A-Za-z0-9*]")
_WILDCARD = re.compile(r"(?:(?<!\*)\*[^\s*]*[.)\]]|[\s^(]\.)$")
_SNAKE_CASE = re.compile(r"\s\w+_\w+$")
# `f(x, **options)` and `{**a, **b}`
_UNPACKED = re.compile(r"(?<=[ (]\*\*)[a-z_](?:\w{2,40}\)|\w{0,40}\})|(?<=\{\*\*)\w{1,40}[,}]")
# `*nix`, `*-dev` and `**kwargs` open nothing, so emphasis around them keeps its own closer.
_STARRED_NAME = re.compile(
    r"(?:kwargs|argv|(?<!\*\*)(?:args|nix|NIX|BSD|ptr|[-@][\w.-]{1,40}))[\s,;)]"
)
_SLASH_BETWEEN_ITALICS = re.compile(r"(?<=[^\W_])\*/\*[^\W_]{1,40}\*")  # *read*/*write*
_TAGS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "s"}


@dataclass
class _Run:
    """Neighbouring markers of one kind, and the tags that they have become."""

    marker: str
    start: int
    end: int
    unused: int
    closes: list[str] = field(default_factory=list)
    opens: list[str] = field(default_factory=list)


def find_markers(state: StateInline, silent: bool) -> bool:
    if silent or not (run := _RUN.match(state.src, state.pos, state.posMax)):
        return False
    if name := _DUNDER.match(state.src, state.pos, state.posMax):
        state.push("text", "", 0).content = name[0]
    else:
        token = state.push("text", "", 0)
        token.content = run[0]
        if len(run[0]) in ((2,) if run[0][0] == "~" else (1, 2, 3)):
            token.meta["run"] = _Run(run[0][0], run.start(), run.end(), len(run[0]))
    state.pos = (name or run).end()
    return True


def pair_markers(state: StateInline) -> None:
    scopes: list[list[_Run]] = [[]]  # emphasis can't cross the edge of a link
    for token in state.tokens:
        if token.nesting == 1:
            scopes.append([])
        elif token.nesting == -1:
            _pair(state.src, scopes.pop())
        elif token.meta:
            scopes[-1].append(token.meta["run"])
    _pair(state.src, scopes.pop())
    state.tokens[:] = [part for token in state.tokens for part in _with_tags(token)]


def _pair(source: str, runs: list[_Run]) -> None:
    """Two markers pair only with two, and one with one. Three can pair with both."""
    waiting: defaultdict[tuple[str, int], list[_Run]] = defaultdict(list)
    for run in runs:
        while run.unused and _can_close(source, run):
            sizes = (1, 2, 3) if run.unused == 3 else (run.unused, 3)
            candidates = [stack[-1] for size in sizes if (stack := waiting[run.marker, size])]
            opener = max(candidates, key=lambda candidate: candidate.start, default=None)
            if not opener or _is_code(source, opener, run):
                break
            for stack in waiting.values():
                while stack and stack[-1].start >= opener.start:
                    stack.pop()
            used = min(opener.unused, run.unused, 2)
            opener.opens.insert(0, _TAGS[run.marker * used])
            run.closes.append(_TAGS[run.marker * used])
            opener.unused -= used
            run.unused -= used
            if opener.unused:
                waiting[run.marker, opener.unused].append(opener)
        is_power = waiting[run.marker, 2] and source[run.end : run.end + 1].isdigit()
        if is_power and _is_operator(*_neighbours(source, run)):
            continue  # as an opener, it would take the closer of the bold text around it
        if run.unused and not run.closes and _can_open(source, run):
            waiting[run.marker, run.unused].append(run)


def _can_open(source: str, run: _Run) -> bool:
    before, after = _neighbours(source, run)
    if after.isspace() or after in ",;)]}" or before == "\\":
        return False
    if run.marker == "*" and _STARRED_NAME.match(source, run.end):
        return False
    if _is_bold_or_struck(run):
        return not (source.startswith("/*", run.end) or _UNPACKED.match(source, run.end))
    if run.start > 1 and _SLASH_BETWEEN_ITALICS.match(source, run.start - 2):
        return True
    if before in "\"'" and after == before:
        return False
    if after in "./\\=" and not source.startswith("...", run.end):
        return False
    return before in "([\"'*_~->" or _is_gap(before)


def _can_close(source: str, run: _Run) -> bool:
    before, after = _neighbours(source, run)
    if before.isspace() or before in "([{" or before + after == "\\\\":
        return False
    if _is_bold_or_struck(run):
        return not (before in ",=" and after.isascii() and after.isalnum())
    if _SLASH_BETWEEN_ITALICS.match(source, run.start):
        return True
    if before in "/\\=" or _MORE_OF_A_NAME.match(source, run.end) or after in "$[":
        return False
    if before + run.marker == "_*" or (before in "\"'" and after == before):
        return False
    if run.marker + after == "_*" and not source.startswith("**", run.end):
        return False
    return not after.isalnum() or _is_gap(after)


def _is_code(source: str, opener: _Run, closer: _Run) -> bool:
    """Tell `x**2 + y**2`, `**/build/**` and `*args or *.min.*` from emphasis."""
    span = phrases.Span.between(source, opener.end, closer.start)
    if not _is_bold_or_struck(opener):
        start = max(opener.end, closer.start - 40)
        ending = _WILDCARD if opener.marker == "*" else _SNAKE_CASE
        return bool(ending.search(source, start, closer.start)) or not span.can_be_italic()
    if not span.can_be_bold():
        return True
    before, first = _neighbours(source, opener)
    last, after = _neighbours(source, closer)
    if last == "/" and (first == "/" or before == "/" or after == "/"):
        return True
    inside = source[opener.end : min(closer.start, opener.end + 40)]
    if _is_operator(before, first):
        return not (inside.isalpha() and len(inside) > 1)
    return _is_operator(last, after) and after != "(" and not inside.isalnum()


def _is_bold_or_struck(run: _Run) -> bool:
    return run.marker != "_" and run.end - run.start > 1


def _is_operator(before: str, after: str) -> bool:
    has_left = before.isalnum() or before in ")]"
    return (before + after).isascii() and has_left and (after.isalnum() or after in "(-")


def _is_gap(character: str) -> bool:
    """Whether a word can end here. Chinese, Japanese and Korean put no space around emphasis."""
    if character.isascii():
        return character.isspace()
    return not character.isalnum() or unicodedata.east_asian_width(character) in "WF"


def _neighbours(source: str, run: _Run) -> tuple[str, str]:
    return source[run.start - 1] if run.start else " ", source[run.end : run.end + 1] or " "


def _with_tags(token: Token) -> list[Token]:
    if not (run := token.meta.pop("run", None)):
        return [token]
    token.content = run.marker * run.unused
    closing = [Token(f"{tag}_close", tag, -1) for tag in run.closes]
    return [*closing, token, *(Token(f"{tag}_open", tag, 1) for tag in run.opens)]

"""Bold, italics and strikethrough, without taking the symbols out of code that has no backticks.

CommonMark finds emphasis in `a*b + c*d` and `__init__.py`, and none in `**注意。**备份`. These
rules replace its own. When in doubt, they leave the symbols in the text.
"""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Self

from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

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

MAX_READ = 120
"""Characters at each end of a span, so that a long one costs no more than a short one."""

_COULD_BE_A_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+(?!['’À-ž])")
_LOWER_CASE_NAME = re.compile(r"\.?[a-z]")
_CODE_FIRST = re.compile(r"\w+(?:/[\s,]|\(\)|\+\+| = |\.[a-z]{2})|\w*_")
_POINTER_LAST = re.compile(r"\s(?:char|void|int|FILE|T|\w+_t|\S+/)$")
_CLAUSE_BREAK = re.compile(r"[,;.]\s|[，；。、\n]|\s(?:and|or|but|then|while|vs)\s")
_CLAUSE_START = re.compile(r"[\n.!?:|—(\"“。：]\W*$")
_CLAUSE_END = re.compile(r"[*_]*(?:[.!?:)\"”]|\s*[\n—–(]| - )")
_SMALL_IN_TITLES = {"a", "and", "for", "from", "in", "of", "on", "the", "to", "with"}
# Words that often begin a stressed phrase, and are seldom names in code.
_PROSE_FIRST = re.compile(
    r"(?:not|no|never|always|only|all|any|both|either|neither|each|every|very|much|more|most|less"
    r"|too|just|even|still|already|also|exactly|really|actually|the|an?(?! and | or )|one|same"
    r"|your|you|we|they|do|does|is|are|was|will|must|should|can|cannot|may|might|if|unless|when"
    r"|where|what|why|how|which|whether|because|before|after|until|while|during|with|without"
    r"|once|twice|far|almost|within|inside|outside"
    r"|in|on|at|as|for|per|by|about|see|\w+ (?:the|your|all|every)) ",
    re.IGNORECASE,
)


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
    span = _Span.between(source, opener.end, closer.start)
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


@dataclass(frozen=True)
class _Span:
    """The words between two markers, which may or may not read as one phrase.

    In "copy *src first, then match x*", each star belongs to a name, and they pair only by chance.
    """

    marker: str
    before: str
    text: str
    after: str

    @classmethod
    def between(cls, source: str, start: int, end: int) -> Self:
        """`start` is just after the opening marker, and `end` is at the closing one."""
        if end - start > 2 * MAX_READ:
            text = source[start : start + MAX_READ] + source[end - MAX_READ : end]
        else:
            text = source[start:end]
        before = source[start - 12 : start - 1] if start > 12 else "\n" + source[: start - 1]
        after = source[end + 1 : end + 8].ljust(7, "\n")
        return cls(source[end], before, text, after)

    def can_be_italic(self) -> bool:
        words = self.text.split()
        if len(words) < 2:
            return not self._is_quoted_pattern()
        if self._starts_as_prose() or self.text[-1] in ".!?:":
            return True
        if _CODE_FIRST.match(self.text):
            return False
        if self._is_whole_clause() or self._is_title():
            return True
        if _CLAUSE_BREAK.search(self.text):
            return False
        if self.marker == "_":  # models seldom stress with it, and many names begin with it
            return len(words) == 2
        is_short = len(words) <= 4 or words[0].endswith(("ed", "ing", "ly"))
        return is_short and not _POINTER_LAST.search(self.text)

    def can_be_bold(self) -> bool:
        """Few names have two stars, so only `**out and a char**` and its like are in doubt."""
        if not _LOWER_CASE_NAME.match(self.text) or _PROSE_FIRST.match(self.text):
            return True
        return not (_CLAUSE_BREAK.search(self.text) and _POINTER_LAST.search(self.text))

    def _is_quoted_pattern(self) -> bool:
        """As in `-name "*cache*"`."""
        return self.text.isascii() and self.before[-1] + self.after[0] in ('""', "''")

    def _starts_as_prose(self) -> bool:
        return not _COULD_BE_A_NAME.match(self.text) or bool(_PROSE_FIRST.match(self.text))

    def _is_whole_clause(self) -> bool:
        if not _CLAUSE_START.search(self.before):
            return False
        if self.text[0].islower() and self.after[0] == ".":
            return False  # a sentence that merely begins and ends with a name
        return bool(_CLAUSE_END.match(self.after))

    def _is_title(self) -> bool:
        first, *rest, last = self.text.split()
        words = [word for word in rest if word[0].isalpha() and word not in _SMALL_IN_TITLES]
        return not last.isupper() and all(word[0].isupper() for word in (first, *words, last))

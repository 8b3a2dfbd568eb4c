"""Finds the sentences of plain paragraphs in streaming Markdown."""

import re
from collections import deque

from apps.narration.cursor import Cursor, Reading
from apps.narration.language import rules

_BLANKS = re.compile(r"[^\S\n]+")
_LINE = re.compile(r"[^\n]+")
_BACKTICKS = re.compile("`+")
# Marks that plainly belong to a word pass with it. `_read_mark` would do nothing with them.
_WORDS = re.compile(
    r"""(?:[^\n.!?…`*_()\[\]"'“”‘’«»。！？（）「」『』]++|[.*_](?=\S)|(?<=[^\W_])['’](?=[^\W_]))++"""
)
_STOPS = tuple(".!?…。！？")
_CLOSERS = "*_)]\"'”’»）」』"
# Chinese and Japanese put no space after these.
_WIDE_STOPS = frozenset("。！？")
_AFTER_WIDE_STOP = frozenset("。！？*_~")
_COMMAS = frozenset(",，、")

_MARKER = re.compile(r"```|~~~|[>|]|[:-]-|(?:#{1,6}|[-+*•]|\d{1,9}[.)])(?=\s)")
_PART_OF_MARKER = re.compile(r"`{0,2}|~{1,2}|#{1,6}|[-+*•:]|\d{1,9}[.)]?")
_FENCES = ("```", "~~~")
_LIST_INDENT = 2
_TAB_WIDTH = 4

_RUN_OF = {"`": re.compile("`+"), "~": re.compile("~+")}
_INFO = {"`": re.compile(r"[^`\n]+"), "~": re.compile(r"[^\n]+")}
_SPACES = re.compile(" +")
_FENCE_BLANKS = re.compile(r"[ \t\r]+")
_EVERYTHING = re.compile(r"[\s\S]+")
_CODE_INDENT = 4

_CLOSER_OF = dict(zip("([“«‘（「『\"'", ")]”»’）」』\"'", strict=True))
_APOSTROPHES = "'‘’"


class Scanner:
    """Reports where sentences lie, as offsets into the block.

    Code, lists, block quotes and tables hold no sentences, so they are never hidden. A heading is
    one sentence, with its marker.
    """

    def __init__(self) -> None:
        self.sentences: deque[tuple[int, int]] = deque()
        self.unfinished: int | None = None
        """Where the sentence that is still arriving began."""
        self.cursor = Cursor()
        self._abbreviations = rules().abbreviations
        self._spans = _Spans()
        # A list item, quote or table takes in unmarked lines, up to the next blank one.
        self._in_container = False
        self._end_of_line_above = ""
        self._steps = self._read_lines()

    def feed(self, chunk: str) -> bool:
        """Read on. Return False if the chunk merely lengthens what was being read."""
        if eventful := self.cursor.append(chunk):
            next(self._steps, None)
        return eventful

    def end(self) -> None:
        """Finish the last sentence."""
        self.cursor.ended = True
        next(self._steps, None)

    def _read_lines(self) -> Reading[None]:
        while True:
            yield from self._read_line()
            if not self.cursor.char:
                return
            self.cursor.advance(1)

    def _read_line(self) -> Reading[None]:
        cursor = self.cursor
        start = cursor.offset
        indent = yield from cursor.skip(_BLANKS)
        if cursor.char in ("\n", ""):
            self._in_container = False
            self._end_paragraph()
            return
        indented = indent >= _LIST_INDENT or cursor.behind.endswith("\t")
        marker = yield from cursor.peek(_MARKER, undecided=_PART_OF_MARKER)
        if marker.startswith("#") and not indented:
            yield from self._read_heading()
        elif marker or indented or self._in_container:
            yield from self._skip_structure(marker, start)
        else:
            yield from self._read_prose()

    def _end_paragraph(self) -> None:
        self._end_of_line_above = ""
        self._spans.end_paragraph()

    def _read_heading(self) -> Reading[None]:
        self._end_paragraph()
        self._in_container = False
        self.unfinished = start = self.cursor.offset
        yield from self.cursor.skip(_LINE)
        self.sentences.append((start, self.cursor.offset))
        self.unfinished = None

    def _skip_structure(self, marker: str, line_start: int) -> Reading[None]:
        cursor = self.cursor
        self._end_paragraph()
        self._in_container = not marker.startswith("#")
        while marker and marker[0] not in "`~#>|":
            cursor.advance(len(marker))
            yield from cursor.skip(_BLANKS)
            marker = yield from cursor.peek(_MARKER, undecided=_PART_OF_MARKER)
        if marker in _FENCES:
            tabs = cursor.behind.rpartition("\n")[2].count("\t")
            column = cursor.offset - line_start + tabs * (_TAB_WIDTH - 1)
            self._in_container = not (yield from _skip_fence(cursor, column))
        yield from cursor.skip(_LINE)

    def _read_prose(self) -> Reading[None]:
        cursor = self.cursor
        above = self._end_of_line_above
        wrapped = above in _COMMAS or (above not in ("", "。") and cursor.char.islower())
        while cursor.char not in ("\n", ""):
            self.unfinished = None if wrapped or self._spans.open else cursor.offset
            yield from self._read_sentence()
            if self.unfinished is not None and not self._spans.open:
                self.sentences.append((self.unfinished, cursor.offset))
            self.unfinished, wrapped = None, False
            yield from cursor.skip(_BLANKS)
        self._end_of_line_above = cursor.behind.rstrip()[-1:]

    def _read_sentence(self) -> Reading[None]:
        cursor = self.cursor
        while True:
            yield from cursor.skip(_WORDS)
            if (mark := cursor.char) in ("\n", ""):
                return
            yield from self._read_mark(mark)
            if not self._spans.open and self._ends_sentence(mark):
                return

    def _read_mark(self, mark: str) -> Reading[None]:
        cursor = self.cursor
        before = cursor.behind[-1:]
        if mark == "`":
            self._spans.see_backticks(before, (yield from cursor.skip(_BACKTICKS)))
        else:
            cursor.advance(1)
            yield from cursor.wait()
            self._spans.see_mark(before, mark, cursor.char)

    def _ends_sentence(self, mark: str) -> bool:
        if mark in _WIDE_STOPS:
            return self.cursor.char not in _AFTER_WIDE_STOP
        if not self.cursor.char.isspace():
            return False
        text = self.cursor.behind
        last_word = text.rsplit(maxsplit=1)[-1].lstrip("([").lower()
        return text.rstrip(_CLOSERS).endswith(_STOPS) and last_word not in self._abbreviations


def _skip_fence(cursor: Cursor, column: int) -> Reading[bool]:
    """From a fence at `column`, go to the end of the line that closes it.

    A fence inside it that names a language opens an inner block, as it does on the page.
    Return False, still on the first line, if the backticks turn out to be inline code.
    """
    mark = cursor.char
    length = yield from cursor.skip(_RUN_OF[mark])
    yield from cursor.skip(_INFO[mark])
    if cursor.char == mark:
        return False
    inner_blocks = 0
    while cursor.char:
        cursor.advance(1)
        indent = yield from cursor.skip(_SPACES)
        marks = yield from cursor.skip(_RUN_OF[mark])
        yield from cursor.skip(_FENCE_BLANKS)
        rest = yield from cursor.skip(_LINE)
        closes = marks >= length and not rest and indent < column + _CODE_INDENT
        if marks >= length and indent == column:
            inner_blocks += 1 if rest else -1
            if inner_blocks < 0:
                break
        elif closes or (indent < column and (marks or rest)):
            # Where such a fence ends depends on the lists around it, so take all the rest as code.
            yield from cursor.skip(_EVERYTHING)
    return True


class _Spans:
    """The open inline code, quotations and brackets. No sentence starts or ends inside one."""

    def __init__(self) -> None:
        self._awaited: list[str] = []
        self._backticks = 0

    @property
    def open(self) -> bool:
        return bool(self._backticks or self._awaited)

    def see_backticks(self, before: str, count: int) -> None:
        """Open inline code, or close it if it was opened by as many backticks."""
        if not self._backticks:
            self._backticks = count - 1 if before == "\\" else count
        elif self._backticks == count:
            self._backticks = 0

    def see_mark(self, before: str, mark: str, after: str) -> None:
        """Open or close a span, given a punctuation mark and the characters on either side."""
        if self._backticks or (mark in _APOSTROPHES and before.isalnum() and after.isalnum()):
            return
        if self._awaited and mark == self._awaited[-1]:
            self._awaited.pop()
        # After a letter or digit, a straight quote is a possessive or a unit: users', 27".
        elif mark in _CLOSER_OF and not (mark in "'\"" and before.isalnum()):
            self._awaited.append(_CLOSER_OF[mark])

    def end_paragraph(self) -> None:
        """Forget what was left open, except quoted speech, which may run on."""
        self._backticks = 0
        self._awaited = [closer for closer in self._awaited[:1] if closer in '"”»」']

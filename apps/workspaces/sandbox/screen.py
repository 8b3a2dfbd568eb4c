"""The last lines of a command's output, which a progress bar may still redraw."""

import re
from itertools import compress, pairwise
from operator import not_

_MAX_LINES = 100
_MAX_CHARACTERS = 16_000
_MAX_WARNINGS = 10
_MAX_WARNING_CHARACTERS = 1000

# Control sequences (colours, cursor moves), strings (titles, links), and two-letter escapes.
_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?"
_MOVE = r"\x1b(?:\[(\d{0,4})(?:;(\d{0,4}))?([A-HJKsu])|([78M]))"
_OTHER_ESCAPE = re.compile(f"(?!{_MOVE}){_ESCAPE}")
_TOKEN = re.compile(rf"{_MOVE}|\x08+|\r[^\x1b\x08\n]*|(?:[^\x1b\x08\r]+|\r(?=\n))+")
_WARNING = re.compile(r"(warning|\b(warn|error|fatal|deprecated))\b", re.IGNORECASE)
_NOT_LETTERS = re.compile(r"[\W\d]+")
_MIN_FRAMES = 5
_MIN_COUNTER_FRAMES = 1000
_NUMBER = re.compile(r"\d{1,15}")
# 12%, 3/40 (but no date), 3 of 40, or a drawn bar.
_PROGRESS = re.compile(
    r"(?<![\d/.])(\d{1,15})(?:(?:\.\d+)? ?%| ?(?:/|of) ?\d+(?![\d/]))|[█-▓━]{3}|\[[#=][#=>. -]{4}"
)
# A tab, or a comma or semicolon as in CSV: not in a sentence, nor between thousands.
_FIELDS = re.compile(r"\t|[,;](?!\d{3}\b)\S")


class Warnings:
    """The first few lines with a warning or an error, from output that may not be shown."""

    def __init__(self) -> None:
        self._lines: dict[str, str] = {}

    def collect(self, text: str) -> None:
        if len(self._lines) < _MAX_WARNINGS and _WARNING.search(text):
            for line in filter(_WARNING.search, text.split("\n")):
                # A line is never cut, since half a secret would escape redaction.
                if len(self._lines) < _MAX_WARNINGS and len(line) <= _MAX_WARNING_CHARACTERS:
                    # Lines that differ only in their numbers count as one.
                    self._lines[_NOT_LETTERS.sub("", line)] = line.strip()

    def missing_from(self, shown: str) -> list[str]:
        return [line for line in self._lines.values() if line not in shown]


class Screen:
    """Follows the cursor as a terminal does, except that new text replaces the rest of its line.

    Some files end their lines with a bare CR, so a CR overwrites only what is clearly a frame.
    """

    def __init__(self) -> None:
        self.overwritten = 0
        """How many lines were drawn over or erased."""
        self._lines = [""]
        self._row = self._column = 0
        self._top = 0
        """How many lines have scrolled out of reach."""
        self._marks: dict[str, tuple[int, int]] = {}
        self._returns = ""
        """The CRs that the text so far ends with."""
        self._warnings = Warnings()
        self._undecided: list[str] = []
        """Lines that a bare CR has ended, which may be frames or text."""
        self._in_bar = False
        """Whether the lines judged last, with no LF since, were frames."""

    def feed(self, text: str) -> str:
        """Take text with only whole escapes. Return the text that can no longer change."""
        for token in _TOKEN.finditer(_OTHER_ESCAPE.sub("", text)):
            first = token[0][0]
            if first == "\x1b":
                self._decide(before_move=True)
                self._move(token[3] or token[4], int(token[1] or 0), int(token[2] or 0))
            elif first == "\b":
                self._column = max(self._column - len(token[0]), 0)
            elif first == "\r":
                self._write_after_return(token[0])
            else:
                self._write(token[0])
            returns = self._returns + token[0]
            self._returns = returns[len(returns.rstrip("\r")) :][:_MAX_LINES]
        return self._scroll()

    def close(self) -> str:
        """Return the text, now that no more will come."""
        self._decide()
        return self.text()

    def text(self) -> str:
        """Return what is on the screen, and then the warnings that were drawn over."""
        shown = "\n".join(self._lines[: self._row + 1])
        if below := "\n".join(self._lines[self._row + 1 :]).rstrip("\n"):
            shown += f"\n{below}\n"
        if lost := [f"[Overwritten: {w}]\n" for w in self._warnings.missing_from(shown)]:
            return "".join([shown.removesuffix("\n"), "\n", *lost])
        return shown

    def _write(self, text: str) -> None:
        lines = iter(text.split("\n"))
        first = next(lines)
        if self._returns and first not in ("", "\r"):  # a chunk ended right after the CR
            self._write_after_return(first)
        else:
            self._put("\r" if self._returns else first)
        if "\n" in text:
            self._decide()
            self._in_bar = False
        for line in lines:
            self._go(self._row + 1, 0)
            if self._row == len(self._lines) - 1 and not self._lines[-1]:
                self._lines[-1:] = [line, *lines]  # all the rest at once: nothing is below
                self._row, self._column = len(self._lines) - 1, len(self._lines[-1])
            else:
                self._put(line)

    def _put(self, text: str) -> None:
        if text == "\r":  # the first half of a CRLF, which is kept and overwrites nothing
            self._lines[self._row] = self._lines[self._row].removesuffix("\r") + "\r"
        elif text:
            self._erase_to_end()
            self._lines[self._row] += text
            self._column = len(self._lines[self._row])

    def _write_after_return(self, text: str) -> None:
        """Draw the last of the lines that CRs separate, and hold back the others."""
        # Some bars put a CR on each side of a frame, which makes every other line blank.
        if len(self._undecided) >= 2 * _MIN_COUNTER_FRAMES:
            self._decide()
        if drawn := text.rstrip("\r"):
            line = self._lines[self._row].removesuffix("\r")
            *ended, self._lines[self._row] = (line + self._returns + drawn).split("\r")
            self._undecided += ended
        self._column = 0 if text.endswith("\r") else len(self._lines[self._row])

    def _decide(self, *, before_move: bool = False) -> None:
        """Drop the undecided lines that are frames, and put the others above the cursor."""
        kept, self._undecided = self._undecided, []
        if not (lines := list(filter(str.strip, kept))):
            return
        if before_move and len(lines) == 1:  # no file moves the cursor after each line
            frames = [True]
        else:
            frames = _frames([*lines, self._lines[self._row]], self._in_bar)
        self._in_bar = any(frames)
        if self._in_bar:
            self._lose(list(compress(lines, frames)))
            kept = list(compress(lines, map(not_, frames)))
        self._lines[self._row : self._row] = kept
        self._row += len(kept)

    def _move(self, letter: str, number: int, second: int) -> None:
        row, column, count = self._row, self._column, number or 1
        match letter:
            case "A" | "M" | "F":
                self._go(row - count, 0 if letter == "F" else column)
            case "B" | "E":
                self._go(min(row + count, len(self._lines)), 0 if letter == "E" else column)
            case "C" | "D":
                self._go(row, column + count if letter == "C" else column - count)
            case "G":
                self._go(row, count - 1)
            case "H":
                self._go_home(count - 1, second - 1)
            case "K" | "J":
                self._erase(number, below=letter == "J")
            case "s" | "7":
                self._marks["saved"] = (self._top + row, column)
            case _:
                row, column = self._marks.get("saved", (self._top + row, column))
                self._go(row - self._top, column)

    def _go(self, row: int, column: int) -> None:
        self._row, self._column = max(min(row, len(self._lines)), 0), max(column, 0)
        if self._row == len(self._lines):
            self._lines.append("")

    def _go_home(self, rows: int, column: int) -> None:
        """The screen begins where a program first asks for its top, so earlier output stays."""
        start = len(self._lines) - (not self._lines[-1])
        home, _ = self._marks.setdefault("home", (self._top + start, 0))
        self._go(home - self._top + rows, column)

    def _erase(self, mode: int, *, below: bool) -> None:
        """Mode 0 erases from the cursor on, and the others all of the line or the screen."""
        if mode and below:
            self._go_home(0, 0)
        elif mode:
            self._column = 0
        self._erase_to_end()
        if below:
            self._lose(self._lines[self._row + 1 :])
            del self._lines[self._row + 1 :]

    def _erase_to_end(self) -> None:
        line = self._lines[self._row]
        if not self._column:
            self._lose([line])
        self._lines[self._row] = line[: self._column]

    def _lose(self, lines: list[str]) -> None:
        """A warning that is printed while a bar is up is often drawn over by the next frame."""
        self.overwritten += sum(map(bool, map(str.strip, lines)))
        self._warnings.collect("\n".join(lines))

    def _scroll(self) -> str:
        if len(self._lines[self._row]) > _MAX_CHARACTERS:  # it must not overtake earlier lines
            self._decide()
        count = max(len(self._lines) - _MAX_LINES, 0)
        size = sum(map(len, self._lines[count:]))
        while size > _MAX_CHARACTERS and count < len(self._lines) - 1:
            size, count = size - len(self._lines[count]), count + 1
        gone = "\n".join([*self._lines[:count], ""])
        del self._lines[:count]
        self._top += count
        self._go(self._row - count, self._column)
        if size > _MAX_CHARACTERS:
            gone, self._lines, self._column = gone + self._lines[0], [""], 0
        return gone


def _frames(lines: list[str], in_bar: bool) -> list[bool]:
    """Say of each line but the last whether it is a frame that the next one replaces.

    None is, unless nearly all count upwards. A counter with no percentage, total or drawn bar
    looks like a numbered list, so it takes very many lines to be one.
    """
    counters_too = in_bar or len(lines) > _MIN_COUNTER_FRAMES
    counts = [_count(line[:300], counters_too) for line in lines]
    frames = [bool(a and b and a[0] == b[0] and a[1] <= b[1]) for a, b in pairwise(counts)]
    is_bar = sum(frames) >= max(0.8 * len(frames), 0 if in_bar else _MIN_FRAMES)
    return frames if is_bar else []


def _count(line: str, counters_too: bool) -> tuple[str, int] | None:
    """Return the words that the next frame must share, and how far this one has got."""
    if _FIELDS.search(line):
        return None
    if progress := _PROGRESS.search(line):
        return "", int(progress[1] or 0)
    if counters_too and (words := _NOT_LETTERS.sub("", line)):
        return words, int(number[0]) if (number := _NUMBER.search(line)) else 0
    return None

"""Splitting a shell command into words, far enough to know how each placeholder is quoted.

It is no full parser, and refuses whatever it can't be sure of.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from apps.tools.base import ToolError

_PLAIN_EXPANSION = re.compile(r"\$(\{\w+(:?[-+][\w./ -]*)?\}|\w+|[@*#?$!-])")
_ESCAPED_STRING = re.compile(r"\$'(\\.|[^\\'])*'", re.DOTALL)
_REDIRECTION = re.compile(r"<<<|<<|&>>?|[<>]&|>>|>\||<>|[<>]")
# A $ that starts no expansion, by the open quote. One before a continued line may start one.
_LONE_DOLLAR = {
    "": re.compile(r"\$(\Z|[\s;&|)/.,])"),
    '"': re.compile(r"""\$([\s;&|)/.,"']|\\[^\n])"""),
}
_SEPARATORS = ";&|()\n"
_PIPES = ("|", "|&")
_MAX_NESTING = 10
_ADVICE = "Make it a plain argument of a program, or write it to a file with create_file."


class Unsafe(ToolError):
    def __init__(self, where: str, advice: str = _ADVICE) -> None:
        super().__init__(
            f"a placeholder stands {where}, so its value might not stay literal text. {advice}"
        )


@dataclass(eq=False)
class Word:
    text: str = ""
    """The word without its quotes and its placeholders."""
    lead: str = ""
    """Its text up to the first placeholder or expansion."""
    marked: bool = False
    expands: bool = False

    @property
    def varies(self) -> bool:
        """Whether a user's value may end up in it, directly or through a variable."""
        return self.marked or self.expands

    @property
    def name(self) -> str:
        return self.text.rpartition("/")[2]

    @property
    def fixed(self) -> str:
        """Its text, or "" if that is not known yet."""
        return "" if self.varies else self.text


class Command(list[Word]):
    """The words of a simple command, less its redirections."""

    sends = False
    """Its output goes to a pipe or a file."""
    is_piped = False
    """Its input comes from a pipe."""
    source = ""
    """As it is written, with its quotes and redirections."""


@dataclass(frozen=True)
class Place:
    """Where a placeholder stands."""

    command: Command
    word: Word
    before: str
    """The word's text up to the placeholder."""
    quote: str
    """The quote that is open, or ""."""
    redirection: str
    """The operator whose target the word is, or ""."""


@dataclass
class Scan:
    commands: list[Command] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    indirect: bool = False
    """It has parentheses or $_, which can pass one command's words or output to another."""
    literal: bool = True
    """It has no expansion, subshell or function, so its words are what will run."""
    written: set[str] = field(default_factory=set)
    """The names of the files that it redirects output to."""


def scan(command: str, marks: Sequence[re.Match[str]]) -> Scan:
    scanner = _Scanner(command, {mark.start(): mark.end() for mark in marks})
    scanner.read_commands()
    if len(scanner.found.places) < len(marks):
        raise Unsafe("in a comment, after a backslash, or in $'…'")
    return scanner.found


class _Scanner:
    def __init__(self, text: str, marks: dict[int, int]) -> None:
        self.found = Scan()
        self._text, self._marks = text, marks
        self._at = 0
        self._nesting = 0

    def read_commands(self) -> None:
        """Read to the end of the text, or of the $(…) that was opened last."""
        words, start = Command(), self._at
        brackets = 0
        while char := self._peek():
            if self._peek(2) == "((":
                raise Unsafe("in a command with arithmetic")
            if char in " \t" or self._peek(2) == "\\\n":
                self._at += 2 if char == "\\" else 1
            elif char == "#":
                self._at += len(self._text[self._at :].partition("\n")[0])
            elif redirection := _REDIRECTION.match(self._text, self._at):
                self._read_redirection(redirection, words)
            elif char in _SEPARATORS:
                words = self._read_separator(words, start)
                start = self._at
                self.found.indirect |= char in "()"
                self.found.literal &= char not in "()"
                brackets += {"(": 1, ")": -1}.get(char, 0)
                if brackets < 0 and self._nesting:
                    return
            else:
                self._add(self._read_word(words), words)
        words.source = self._text[start:].strip(" \t")

    def _read_separator(self, ended: Command, start: int) -> Command:
        """End the command that began at `start`, and return the next one."""
        ended.source = self._text[start : self._at].strip(" \t")
        operator = self._peek(2) if self._peek(2) in ("||", *_PIPES) else self._peek()
        self._at += len(operator)
        ended.sends |= operator in _PIPES
        following = Command()
        # A pipeline may go on in the line after its pipe.
        goes_on = ended.is_piped and not ended.source and operator == "\n"
        following.is_piped = operator in _PIPES or goes_on
        return following

    def _add(self, word: Word, words: Command) -> None:
        if word.text == "case" and self._nesting:
            raise Unsafe("in a command with `case` inside $(…)")
        if word.text.isdecimal() and self._peek() in ("<", ">") and not word.marked:
            return  # the descriptor of a redirection
        if not words:
            self.found.commands.append(words)
        words.append(word)

    def _read_redirection(self, operator: re.Match[str], words: Command) -> None:
        if operator[0] == "<<":
            raise Unsafe("in a command with a here-document")
        self._at = operator.end()
        while self._peek() in (" ", "\t"):
            self._at += 1
        target = Word() if self._peek() == "#" else self._read_word(words, operator[0])
        if target.marked and operator[0].endswith("&"):
            raise Unsafe(f"after {operator[0]}")
        if ">" in operator[0] and target.name:
            self.found.written.add(target.name)
        harmless = ("1", "2") if operator[0] == ">&" else ("/dev/null",)
        words.sends |= ">" in operator[0] and target.fixed not in harmless

    def _read_word(self, words: Command, redirection: str = "") -> Word:
        word, quote = Word(), ""
        while (char := self._peek()) and (quote or char not in f" \t<>{_SEPARATORS}"):
            if self._at in self._marks:
                if self._nesting:
                    raise Unsafe("inside $(…)")
                self.found.places.append(Place(words, word, word.text, quote, redirection))
                word.marked, self._at = True, self._marks[self._at]
            elif char in "'\"" and quote in ("", char):
                quote, self._at = "" if quote else char, self._at + 1
            elif quote == "'" or char not in "\\`$":
                word.text, self._at = word.text + char, self._at + 1
            elif char == "\\":
                word.text, self._at = word.text + self._peek(2)[1:].strip("\n"), self._at + 2
            else:
                word.text += self._read_expansion(quote)
                word.expands = True
            if not word.varies:
                word.lead = word.text
        if quote:
            raise Unsafe("in a command whose quotes are not closed")
        return word

    def _read_expansion(self, quote: str) -> str:
        start = self._at
        self.found.literal &= bool(_LONE_DOLLAR[quote].match(self._text, start))
        if self._peek() == "$" and start + 1 in self._marks:
            self._at += 1
        elif not quote and (escaped := _ESCAPED_STRING.match(self._text, start)):
            self._at = escaped.end()
        elif plain := _PLAIN_EXPANSION.match(self._text, start):
            self.found.indirect |= bool(re.match(r"\$\{?_\b", plain[0]))
            self._at = plain.end()
        elif self._peek(2) == "$(" and self._peek(3) != "$((" and self._nesting < _MAX_NESTING:
            self._at, self._nesting = start + 2, self._nesting + 1
            self.read_commands()
            self._nesting -= 1
        elif self._peek() == "`" or self._peek(2) in ("$(", "${", "$["):
            raise Unsafe("in a command with backticks, arithmetic or a complex ${…}")
        else:
            self._at += 1
        return "$"

    def _peek(self, length: int = 1) -> str:
        return self._text[self._at : self._at + length]

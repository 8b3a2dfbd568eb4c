"""Putting values into a shell command so that they stay literal text, or refusing to."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from apps.plans.placeholders.shell_words import Unsafe, Word, scan

_KEYWORDS = {"!", "{", "do", "elif", "else", "if", "then", "until", "while"}
_WRAPPERS = {
    "builtin",
    "command",
    "env",
    "exec",
    "nice",
    "nohup",
    "sudo",
    "time",
    "timeout",
    "xargs",
}
# These read their arguments, their input or a variable as shell code, or as arithmetic.
_READ_AS_CODE = {".", "[[", "alias", "declare", "eval", "let", "local", "mapfile", "parallel"}
_READ_AS_CODE |= {"readarray", "readonly", "source", "ssh", "su", "trap", "typeset", "watch"}
_TAKE_NAMES = {"export", "getopts", "read", "unset", "wait"}
_SHELL = re.compile(r"(a|ba|c|da|fi|k|tc|z)?sh|flock|script")
_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|php|lua|node|deno|bun|Rscript)[\d.]*")
_CODE_OPTION = re.compile(r"-[a-zA-Z]*[cerpE]|--(eval|print|command|expression)")
_SCRIPT_FIRST = re.compile(r"[gmn]?awk|g?sed|jq|printf")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_WRAPPERS_OWN = re.compile(r"-|\d|\w+=")


def filled(
    command: str, marks: Sequence[re.Match[str]], value: Callable[[re.Match[str]], str]
) -> str:
    """Return the command with each mark replaced by its value, quoted for where it stands."""
    scanned = scan(command, marks)
    for words in scanned.commands:
        _check(words, splits_variables=scanned.splits_variables)
    pieces, end = [], 0
    for mark, quote in zip(marks, scanned.quotes, strict=True):
        if not quote and command.endswith("$", 0, mark.start()):
            raise Unsafe("after a $ that is not in quotes")  # $'…' is a string with escapes
        literal = "'" + value(mark).replace("'", "'\\''") + "'"
        pieces += [command[end : mark.start()], quote, literal, quote]
        end = mark.end()
    return "".join([*pieces, command[end:]])


def _check(words: list[Word], *, splits_variables: bool) -> None:
    assigns = words[0].text in ("for", "export") or _ASSIGNMENT.match(words[0].text)
    if assigns and splits_variables and any(word.marked for word in words):
        raise Unsafe("in a variable, while a variable is used without quotes")
    for program in _programs(words):
        if program.marked:
            raise Unsafe("where the program's name goes")
        if "$" in program.name or program.name in _READ_AS_CODE:
            raise Unsafe(f"in a command that uses {program.name}")
        _check_arguments(program.name, words[words.index(program) + 1 :])
    # A wrapper that we don't know, such as `find -exec` or `uv run`, may start these too.
    for index, word in enumerate(words):
        if _runs_inline_code(word.name, words[index + 1 :]):
            raise Unsafe(f"in a command that gives code to {word.name}")


def _programs(words: list[Word]) -> Iterator[Word]:
    wrapped = False
    for word in words:
        its_own = _WRAPPERS_OWN if wrapped else _ASSIGNMENT
        if word.text in _KEYWORDS or its_own.match(word.text):
            if wrapped and word.text.startswith(("-S", "--split")):
                raise Unsafe("in a command that uses env -S")
            continue
        yield word
        if not (wrapped := word.name in _WRAPPERS):
            return


def _check_arguments(program: str, arguments: list[Word]) -> None:
    operands = [word for word in arguments if not word.text.startswith("-")]
    if _SHELL.fullmatch(program) or _INTERPRETER.fullmatch(program):
        from_input = any(word.text in ("-", "-s", "/dev/stdin") for word in arguments[:1])
        asks_version = [word.text for word in arguments] in (["--version"], ["-V"], ["-v"])
        if from_input or not (operands or asks_version):
            raise Unsafe(f"in a command where {program} reads code from its input")
    variables = [b for a, b in pairwise(arguments) if a.text == "-v"]
    script = next((word for word in operands if word not in variables), Word())
    if _SCRIPT_FIRST.fullmatch(program) and script.marked:
        raise Unsafe(f"in the script or format of {program}")
    takes_names = program in _TAKE_NAMES or (
        program in ("[", "test", "printf") and any(word.text == "-v" for word in arguments)
    )
    if takes_names and any(w.marked and not _ASSIGNMENT.match(w.text) for w in arguments):
        raise Unsafe(f"where {program} takes a variable's name")


def _runs_inline_code(program: str, arguments: list[Word]) -> bool:
    if _SHELL.fullmatch(program):
        return any(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word.text) for word in arguments)
    if _INTERPRETER.fullmatch(program) or _SCRIPT_FIRST.fullmatch(program):
        glued = any(word.marked and _CODE_OPTION.match(word.text) for word in arguments[:1])
        after_option = (b.marked for a, b in pairwise(arguments) if _CODE_OPTION.fullmatch(a.text))
        return glued or any(after_option)
    return False

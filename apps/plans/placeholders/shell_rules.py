"""Where a value could be read as code, although the shell gets it in quotes.

A wrong refusal only sends a plan back to the model, so each rule errs toward refusing.
"""

import re
from itertools import pairwise

from apps.plans.placeholders.shell_words import Scan, Unsafe, Word

_KEYWORDS = {"!", "{", "do", "elif", "else", "if", "then", "until", "while"}
_WRAPPER = re.compile("builtin|command|env|exec|nice|nohup|setsid|stdbuf|sudo|time|timeout")
_RUNS_TEXT = re.compile(r"eval|flock|foreach|parallel|ssh|su|xargs|\[\[")
_RUNS_TEXT_AS_PROGRAM = re.compile(
    r"\.|alias|coproc|declare|function|let|local|mapfile|readarray|readonly|script|source|trap"
    "|typeset|watch"
)
_TAKES_NAMES = re.compile("export|getopts|read|unset|wait")
_SHELL = re.compile("(a|ba|c|da|fi|k|tc|z)?sh")
_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|php|lua|node|deno|bun|Rscript)[\d.]*")
_HAS_A_SCRIPT = re.compile("[gmn]?awk|g?sed|jq|sqlite3|psql|mysql")
_CODE_OPTION = re.compile(r"-(-?(exec|ok)(dir)?|-[\w-]*(cmd|command|eval|filter|run))(=|$)")
_SPECIAL_VARIABLE = re.compile(
    r"(S?RANDOM|SECONDS|OPTIND|HISTCMD|PS\d|PATH|(BASH|LD_)\w*|\w*(COMMAND|EDITOR|ENV|OPTIONS|PAGER))\+?="
)
_ASSIGNMENT = re.compile(r"\w+\+?=")


def check(words: list[Word], scan: Scan) -> None:
    """Raise Unsafe unless this simple command leaves every value as text."""
    _check_assignments(words, scan)
    for program in _programs(words):
        _check_program(program, words[words.index(program) + 1 :], scan)
    # A program that we don't know, such as `find -exec` or `uv run`, may start any of these.
    for index, word in enumerate(words):
        _check_anywhere(word, words[index + 1 :], scan)


def _check_assignments(words: list[Word], scan: Scan) -> None:
    loops = words[0].text == "for" and any(word.marked for word in words)
    assigned = [word for word in words if word.marked and _ASSIGNMENT.match(word.text)]
    if (loops or assigned) and scan.splits_variables:
        raise Unsafe("in a variable, while a variable is used without quotes")
    if any(_SPECIAL_VARIABLE.match(word.text) for word in assigned):
        raise Unsafe("in a variable that the shell or a program acts on")


def _programs(words: list[Word]) -> list[Word]:
    """Return the words that may name a program. After a wrapper's option, any word may."""
    programs: list[Word] = []
    for index, word in enumerate(words):
        if programs and word.text.startswith("-"):
            return programs + words[index:]
        is_a_duration = programs and word.text[:1].isdigit() and not word.marked
        if not (word.text in _KEYWORDS or _ASSIGNMENT.match(word.text) or is_a_duration):
            programs.append(word)
            if not _WRAPPER.fullmatch(word.name):
                break
    return programs


def _check_program(program: Word, arguments: list[Word], scan: Scan) -> None:
    name = program.name
    if program.marked or "$" in name or name in scan.written:
        raise Unsafe("in a command whose program is not fixed")
    if _RUNS_TEXT_AS_PROGRAM.fullmatch(name):
        raise Unsafe(f"in a command that uses {name}")
    if (_SHELL.fullmatch(name) or _INTERPRETER.fullmatch(name)) and not arguments:
        raise Unsafe(f"in a command where {name} reads code from its input")
    tests_a_name = name in ("[", "test", "printf") and any(w.text == "-v" for w in arguments)
    names = (word for word in arguments if not _ASSIGNMENT.match(word.text))
    if (tests_a_name or _TAKES_NAMES.fullmatch(name)) and any(word.varies for word in names):
        raise Unsafe(f"where {name} takes a variable's name")
    if name == "printf" and next((w for w in arguments if w.text != "--"), Word()).varies:
        raise Unsafe("in the format of printf")
    if name == "git" and any(a.text in ("-c", "-x") and b.varies for a, b in pairwise(arguments)):
        raise Unsafe("in a setting or a command that git is given")


def _check_anywhere(word: Word, rest: list[Word], scan: Scan) -> None:
    name = word.name
    if _RUNS_TEXT.fullmatch(name):
        raise Unsafe(f"in a command that uses {name}")
    if _CODE_OPTION.match(word.text) and any(w.varies for w in [word, *rest]):
        raise Unsafe(f"after {word.text.partition('=')[0]}")
    if _HAS_A_SCRIPT.fullmatch(name):
        given = {b for a, b in pairwise(rest) if a.text == "-v" and "awk" in name}
        if any(w.varies and w not in given for w in rest) or name in ("sqlite3", "psql", "mysql"):
            raise Unsafe(f"where {name} may read it as part of its script")
    is_shell = bool(_SHELL.fullmatch(name))
    if rest and (is_shell or _INTERPRETER.fullmatch(name)):
        # It must be told at once what to run, and that must be fixed: a file, a module or code.
        told = not is_shell and rest[0].text in ("-c", "-e", "-m") and len(rest) > 1
        code = rest[1] if told else rest[0]
        from_input = code.text.startswith(("-", "/dev/", "/proc/")) and code.text != "--version"
        if code.varies or from_input or code.name in scan.written:
            raise Unsafe(f"in a command that gives code to {name}")

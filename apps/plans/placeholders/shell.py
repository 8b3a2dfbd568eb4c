"""Putting values into a shell command so that they stay literal text, or refusing to."""

import re
import sys
from collections.abc import Callable, Sequence

from apps.plans.placeholders import shell_rules, shell_words, value_rules
from apps.plans.placeholders.shell_rules import FILE_PROGRAM, INTERPRETER, SHELL, program_indexes
from apps.plans.placeholders.shell_words import Command, Place, Scan, Unsafe, Word
from apps.plans.placeholders.value_rules import Rule

_PATHS_AFTER_DASHES = re.compile("git (blame|checkout|commit|diff|grep|log|restore|show|status)")
_TEXT_OPTIONS = {
    "git (commit|merge|notes|stash|tag)": "-[anqsv]*m|--message|--author",
    "git log": "-[GS]|--(author|grep|since|until)",
    "[ef]?grep|git grep|rg": "-[EFHIPRchilnoqrsvwx]*e|--regexp",
    "find": "-i?(name|path)",
}
_RUNS_NO_INPUT = re.compile(
    rf"{FILE_PROGRAM.pattern}|git (commit|diff|log|push|status|tag)"
    r"|\[|date|echo|false|printf|pwd|sleep|sort|test|true"
)
_IN_AN_OPTION = re.compile(r"\$*-[\w$-]*")
_ENDS_A_GROUP = {"}", "done", "fi", "exec"}


def filled(
    command: str, marks: Sequence[re.Match[str]], value: Callable[[re.Match[str], Rule], str]
) -> str:
    """Return the command with each mark replaced by its value, quoted for where it stands.

    `value` is told which rule the value must meet there.
    """
    scanned = shell_words.scan(command, marks)
    for words in scanned.commands:
        shell_rules.check(words, scanned)
    pieces, end = [], 0
    for mark, place in zip(marks, scanned.places, strict=True):
        quote = place.quote
        if not quote and command.endswith("$", 0, mark.start()):
            raise Unsafe("after a $ that is not in quotes")  # $'…' is a string with escapes
        text = value(mark, _rule(place, scanned))
        literal = "'" + text.replace("'", "'\\''") + "'"
        pieces += [command[end : mark.start()], quote, literal, quote]
        end = mark.end()
    return "".join([*pieces, command[end:]])


def _rule(place: Place, scan: Scan) -> Rule:
    """Allow any text where a value is known to be data, and only a plain word elsewhere."""
    if place.redirection not in ("", "<<<"):
        return value_rules.anything
    if place.redirection:
        return value_rules.anything if _only_data_flows(scan) else value_rules.plain
    known = _known_rule(place.command, place.word, place.before)
    group_sends = any(c.sends and c[0].text in _ENDS_A_GROUP for c in scan.commands)
    may_travel = place.command.sends or group_sends or scan.indirect
    if known and (not may_travel or _only_data_flows(scan, place.command)):
        return known
    return value_rules.digits if _IN_AN_OPTION.fullmatch(place.before) else value_rules.plain


def _only_data_flows(scan: Scan, source: Command | None = None) -> bool:
    """Whether no program that a value may reach, by a pipe, a file or $(…), could run it."""
    for command in scan.commands:
        name, _ = _program(command)
        is_a_keyword = len(command) == 1 and command[0].fixed in _ENDS_A_GROUP - {"exec"}
        if not (command is source or is_a_keyword or _RUNS_NO_INPUT.fullmatch(name)):
            return False
        for word in command if scan.indirect and name != "echo" else []:
            before = word.text.partition("$")[0]
            if word.expands and _known_rule(command, word, before) is not value_rules.anything:
                return False
    return True


def _known_rule(command: Command, word: Word, before: str) -> Rule | None:
    """Return the rule if the program is known. `before` is the word's text up to the value."""
    name, arguments = _program(command)
    if word not in arguments:
        return None
    earlier = [argument.fixed for argument in arguments[: arguments.index(word)]]
    # A variable, a glob or one of {a,b} may expand to nothing, and leave the value at the start.
    is_first = not before.strip("$*{,}")
    if name == "echo":
        return value_rules.echoed if is_first else value_rules.anything
    if name == "printf":
        form = next((text for text in earlier if text != "--"), "")
        return value_rules.anything if form and not form.startswith("-") else None
    if _follows_a_text_option(name, earlier, before):
        return value_rules.anything
    takes_files = FILE_PROGRAM.fullmatch(name)
    if "--" in earlier and (takes_files or _PATHS_AFTER_DASHES.fullmatch(name)):
        return value_rules.anything
    is_a_test = name in ("[", "test") and "-v" not in earlier  # -v evaluates an array's index
    takes_data = takes_files or is_a_test or _runs_a_script(name, earlier)
    if takes_data and not _IN_AN_OPTION.fullmatch(before):
        return value_rules.operand if is_first else value_rules.anything
    return None


def _program(command: Command) -> tuple[str, Sequence[Word]]:
    """Return the program, with git's subcommand, and its arguments. Both are empty if unsure."""
    index = max(program_indexes(command), default=None)
    if index is None or any(word.text.startswith("-") for word in command[:index]):
        return "", []
    program, arguments = command[index], command[index + 1 :]
    name = re.sub("^(/usr)?/bin/", "", program.fixed)
    if name != "git":
        return program.name if INTERPRETER.fullmatch(program.name) else name, arguments
    while arguments and arguments[0].text.startswith("-"):
        arguments = arguments[1 if re.fullmatch(r"--no-[\w-]+|--.+=.*", arguments[0].text) else 2 :]
    return (f"git {arguments[0].fixed}", arguments[1:]) if arguments else ("", [])


def _follows_a_text_option(name: str, earlier: list[str], before: str) -> bool:
    for programs, options in _TEXT_OPTIONS.items():
        if re.fullmatch(programs, name):
            is_attached = re.match(f"(?=--)({options})=|(?!--)({options})", before)
            return bool(is_attached or (earlier and re.fullmatch(options, earlier[-1])))
    return False


def _runs_a_script(name: str, earlier: list[str]) -> bool:
    """Whether an interpreter has been given all its code, so that the rest is for that code."""
    # Perl's <> runs an argument that ends with |.
    if not (SHELL.fullmatch(name) or INTERPRETER.fullmatch(name)) or name.startswith("perl"):
        return False
    match earlier:
        case ["-m", module, *rest]:
            # Several of Python's own modules, such as timeit, take code as an argument.
            is_fixed = module.partition(".")[0] not in sys.stdlib_module_names
        case ["-c" | "-e", code, *rest]:
            is_fixed = bool(code)
        case [script, *rest]:
            is_fixed = "." in script or "/" in script
        case _:
            return False
    return is_fixed and rest[-1:] not in (["-c"], ["-e"])

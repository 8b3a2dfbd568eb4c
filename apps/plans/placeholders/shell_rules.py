"""Refusing a placeholder where even one plain word would decide what a command runs.

That is so for a program's name, for code, and for a target or subcommand such as `make clean`.
A wrong refusal only sends a plan back to the model, so each rule errs toward refusing.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from apps.plans.placeholders.shell_words import Scan, Unsafe, Word

_KEYWORDS = {"!", "{", "do", "elif", "else", "if", "then", "until", "while"}
_WRAPPER = re.compile(
    "builtin|bunx|busybox|command|doas|env|exec|nice|nohup|npx|setsid|stdbuf|sudo|time|timeout|uvx"
)
_RUNNER = re.compile("(hatch|pdm|pipenv|pipx|poetry|uv) run|(bundle|npm|pnpm|yarn) (dlx|exec)")
_RUNS_TEXT = re.compile(r"eval|flock|foreach|parallel|ssh|su|xargs|\[\[")
_RUNS_TEXT_AS_PROGRAM = re.compile(r"\.|alias|coproc|function|script|source|trap|watch")
SHELL = re.compile("(a|ba|c|da|fi|k|tc|z)?sh")
INTERPRETER = re.compile(r"(python|pypy|perl|ruby|php|lua|node|deno|bun|Rscript)[\d.]*")
_HAS_A_SCRIPT = re.compile("[gmn]?awk|g?sed|jq|sqlite3|psql|mysql")
_CODE_OPTION = re.compile(r"-(-?(exec|ok)(dir)?|-[\w-]*(cmd|command|eval|filter|run))(=|$)")
_NAMES_CODE = re.compile(r"((BASH|LD_)\w*|\w*(COMMAND|EDITOR|ENV|OPTIONS|PAGER|SHELL)|PATH)\+?=")
_MAKE_RUNS = re.compile(r"(AR|AS|CC|CPP|CXX|LD|PYTHON|RM|\w*CMD|(GNU)?MAKE\w*)\+?=")
_ASSIGNMENT = re.compile(r"\w+\+?=")

# Programs that never run any of their options or operands.
FILE_PROGRAM = re.compile(
    "basename|cat|cd|cmp|cp|cut|diff|dirname|du|[ef]?grep|head|ln|ls|mkdir|mv|readlink|realpath|rm"
    "|rmdir|(md5|sha1|sha256)sum|stat|tail|tee|touch|tr|uniq|wc|git (add|mv|rm)"
)
_HAS_NO_SUBCOMMANDS = re.compile(
    rf"{FILE_PROGRAM.pattern}|\[|case|date|echo|export|for|printf|seq|sleep|test"
    "|[gmn]?awk|chmod|chown|curl|file|find|g(un)?zip|nl|rg|sort|tree|(un)?zip|wget|which"
    "|black|eslint|flake8|isort|mypy|prettier|pytest|shellcheck"
)
# Each of these runs whatever any of its operands names.
_TAKES_TARGETS = re.compile(
    "g?make|ansible-playbook|ant|doit|fab|gradlew?|grunt|gulp|inv|invoke|just|lein|mage|mvnw?|ninja"
    "|nox|npm-run-all|nx|poe|rake|run-[ps]|sbt|scons|task|tox|turbo"
    "|(docker|podman)([ -]compose| container)? (exec|run)|kubectl (exec|run)"
)
# After each of these comes a subcommand, or the name of a script.
_TAKES_A_NAME = re.compile(
    "(bun|bundle|composer|deno|go|hatch|mise|npm|pdm|pipenv|pipx|pixi|pnpm|poetry|uv|yarn)"
    "( (dlx|exec|run|run-script|task|tool|tool run|x))?|yarn workspace( [^ ]+( run)?)?"
    "|git( (bisect|bisect run|lfs|notes|reflog|remote|stash|submodule|worktree))?"
    "|(docker|podman)([ -]compose| (container|image|network|system|volume))?"
    "|(aws|az|gcloud|gh)( [^ ]+)?|bazel( run)?|pre-commit( run)?"
    r"|alembic|artisan|cargo|django(-admin)?|dotnet|flask|helm|kubectl|(manage|setup)\.py|mix"
    r"|pip[\d.]*|rails|systemctl|terraform"
)
_TARGET_OPTIONS = {"cargo": "--(bin|example)", "cmake": "-[EPt]|--target"}
_DATA_OPTIONS = {"git": "-[Cm]|--message"}
_VARIABLE = re.compile(r"(-[DP])?\w[\w.]*=")
_TAKES_NO_VALUE = re.compile(r"--|-[qsv]|--(no-[\w-]+|quiet|silent|verbose)")
_ADVICE = (
    "Write that target, script or subcommand in the plan, and ask the user first if you don't know "
    "it. To offer a choice, list each one: `case VALUE in a) make a;; b) make b;; *) false;; esac`."
)


def check(words: list[Word], scan: Scan) -> None:
    """Raise Unsafe unless this simple command leaves a plain value as text."""
    if any(word.marked and _NAMES_CODE.match(word.text) for word in words):
        raise Unsafe("in a variable that the shell or a program acts on")
    if any(word.varies and _MAKE_RUNS.match(word.text) for word in words):
        raise Unsafe("in a variable that names a program or a target")
    for index in program_indexes(words):
        _check_program(words[index], words[index + 1 :], scan)
    # A program that we don't know, such as `find -exec` or `uv run`, may start any of these.
    for index, word in enumerate(words):
        _check_anywhere(word, words[index + 1 :], scan)
    _check_subcommands(words)


def program_indexes(words: list[Word]) -> list[int]:
    """Return the positions of words that may name a program: wrappers, and what they start."""
    found: list[int] = []
    texts = [word.text for word in words]
    for index, word in enumerate(words):
        previous = words[index - 1] if found else Word()
        is_a_setting = found and not word.varies and re.match(r"[-\d]", word.text)
        if word.text in _KEYWORDS or _ASSIGNMENT.match(word.text) or is_a_setting:
            continue
        found.append(index)
        pairs = (f"{previous.name} {word.text}", " ".join([word.name, *texts[index + 1 :][:1]]))
        wraps = _WRAPPER.fullmatch(word.name) or any(map(_RUNNER.fullmatch, pairs))
        # After a wrapper's option, a word may be the option's value, with the program to come.
        if not (wraps or previous.text.startswith("-")):
            break
    return found


def _check_program(program: Word, arguments: list[Word], scan: Scan) -> None:
    name = program.name
    if program.marked or "$" in name or name in scan.written:
        raise Unsafe("in a command whose program is not fixed")
    if _RUNS_TEXT_AS_PROGRAM.fullmatch(name):
        raise Unsafe(f"in a command that uses {name}")
    if (SHELL.fullmatch(name) or INTERPRETER.fullmatch(name)) and not arguments:
        raise Unsafe(f"in a command where {name} reads code from its input")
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
    is_shell = bool(SHELL.fullmatch(name))
    if rest and (is_shell or INTERPRETER.fullmatch(name)):
        # Its first argument must be a fixed file, module or piece of code.
        told = not is_shell and rest[0].text in ("-c", "-e", "-m") and len(rest) > 1
        code = rest[1] if told else rest[0]
        from_input = code.text.startswith(("-", "/dev/", "/proc/")) and code.text != "--version"
        if code.varies or from_input or code.name in scan.written:
            raise Unsafe(f"in a command that gives code to {name}")


def _check_subcommands(words: list[Word]) -> None:
    """Raise Unsafe if a value could choose what this simple command runs."""
    start = max(program_indexes(words), default=None)
    if start is None or _HAS_NO_SUBCOMMANDS.fullmatch(words[start].name):
        return
    program = words[start]
    # Another program may start a runner, as in `xvfb-run make` or `python -m pip`.
    end = start + 1 if program.name == "git" else len(words)
    for index, word in enumerate(words[:end]):
        if not word.varies and _chooses(word.name, words[index + 1 :]):
            raise Unsafe(f"where it would choose what {word.name} runs", _ADVICE)
    if not _is_known(program) and _may_be_a_subcommand(words[start + 1 :]):
        raise Unsafe(f"where {program.name} may take it for a subcommand", _ADVICE)


def _chooses(name: str, arguments: Sequence[Word]) -> bool:
    """Whether a value stands where a known runner expects a target, a script or a subcommand."""
    if any(_is_value_of(_TARGET_OPTIONS.get(name), *pair) for pair in _with_previous(arguments)):
        return True
    so_far = name
    for previous, word in _with_previous(arguments):
        if _is_value_of(_DATA_OPTIONS.get(name), previous, word):
            continue
        if _TAKES_TARGETS.fullmatch(so_far):
            if word.varies and not (_VARIABLE.match(word.lead) or word.lead in ("-j", "--jobs=")):
                return True
        elif not _TAKES_A_NAME.fullmatch(so_far):
            return False
        elif word.varies:
            return True
        elif not word.text.startswith("-"):
            longer = f"{so_far} {word.text}"
            if _is_a_runner(longer) or not _may_take_a_value(previous):
                so_far = longer
    return False


def _may_be_a_subcommand(arguments: Sequence[Word]) -> bool:
    """Whether a value is the first operand, and is not clearly a path, a URL or a setting."""
    for previous, word in _with_previous(arguments):
        if not (word.lead.startswith("-") or _may_take_a_value(previous)):
            return word.varies and not re.search("[/=]", word.lead)
    return False


def _is_known(program: Word) -> bool:
    """Whether it is a listed runner, or a fixed script, whose arguments count as data."""
    name = program.name
    is_a_script = "/" in program.text and "bin/" not in program.text
    return is_a_script or _is_a_runner(name) or any(p.fullmatch(name) for p in (SHELL, INTERPRETER))


def _is_a_runner(command: str) -> bool:
    return bool(_TAKES_TARGETS.fullmatch(command) or _TAKES_A_NAME.fullmatch(command))


def _is_value_of(options: str | None, previous: Word, word: Word) -> bool:
    if not (options and word.varies):
        return False
    return bool(re.fullmatch(options, previous.fixed) or re.match(f"({options})(=|$)", word.lead))


def _may_take_a_value(word: Word) -> bool:
    return bool(re.fullmatch(r"-[\w-]+", word.fixed)) and not _TAKES_NO_VALUE.fullmatch(word.text)


def _with_previous(words: Sequence[Word]) -> Iterator[tuple[Word, Word]]:
    return zip([Word(), *words], words, strict=False)

"""Rules for a value in a command or a glob. Each raises a Refusal that says what to change."""

import re
import unicodedata
from collections.abc import Callable

from apps.errors import Refusal

Rule = Callable[[str], None]

_PLAIN_MARKS = "._/-+@:~^"
_OPTION_STARTS = ("-", "+", "@")
_GIT_FILES = re.compile(r"(^|/)(\.git|\.gitconfig|\.config/+git)(/|$)", re.IGNORECASE)
_REFINE = "or refine the plan so that it holds this text itself."


def anything(value: str) -> None:
    """The value is known to be data, whatever it holds."""


def operand(value: str) -> None:
    """The value is data, unless the program takes it for an option or a file of options."""
    if value.startswith(_OPTION_STARTS):
        raise Refusal(
            f"A command could take a value that begins with “{value[0]}” for an option. Begin "
            f"with something else, such as ./ before a file's name, {_REFINE}"
        )


def echoed(value: str) -> None:
    """The value is data, unless it is one of echo's few options."""
    if re.fullmatch("-[neE]*", value):
        operand(value)


def plain(value: str) -> None:
    """Nothing is known of the program, which may hand the value to a shell, to make or to SQL."""
    operand(value)
    # Letters, combining marks (the vowels and accents of many scripts) and numbers are plain.
    odd = [c for c in value if c not in _PLAIN_MARKS and unicodedata.category(c)[0] not in "LMN"]
    odd += re.findall("^[:~^]|--", value)
    if odd:
        raise Refusal(
            f"A command could read {_named(odd[0])} in this value as code. Use one word of letters "
            f"and digits, with any of {' '.join(_PLAIN_MARKS)} between them, {_REFINE}"
        )


def digits(value: str) -> None:
    """The value follows a dash, as in `head -5`, where letters would choose an option."""
    if not value.isdecimal():
        raise Refusal(
            f"This becomes part of an option's name in a command. Use only digits, {_REFINE}"
        )


def in_writes(value: str) -> None:
    """The value names one file or folder, and can't make a step's `writes` cover more."""
    if odd := re.search(r"[*?\[\]{}]|^[!~]", value):
        cause = f"“{odd[0]}” would make it cover other files"
    elif ".." in value.split("/") or not value.strip("./"):
        cause = "it can't be the whole workspace, or lead out of a folder"
    elif _GIT_FILES.search(value):
        cause = "it can't be one of git's own files"
    else:
        return
    raise Refusal(f"This sets what a step may change, and {cause}. Name one file or folder.")


def in_braces(value: str) -> None:
    """As `in_writes`, in a glob such as `{a,b}`, where a comma would add a choice."""
    if "," in value:
        raise Refusal("This sets what a step may change. Name one file or folder, with no comma.")
    in_writes(value)


def _named(text: str) -> str:
    if text.isspace():
        return "a line break" if text in "\r\n" else "a space"
    return f"“{text}”" if text.isprintable() else "an invisible character"

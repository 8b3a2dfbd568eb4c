"""Reading the sample project, and noticing when it no longer fits the lines."""

import re

from apps.demo.dialogue import Call, Result

FAULTY_LINE = "return [total // people] * people"


def read(*paths: str) -> list[Call]:
    return [Call("read_file", {"path": path}) for path in paths]


def lines(result: Result) -> list[str]:
    """The file that `read_file` showed, without its line numbers."""
    return [] if result.failed else re.findall(r"^\d+\t(.*)$", result.text, re.MULTILINE)


def surprise(split_py: Result) -> str:
    """Return why the script can't go on with this `split.py`, or ""."""
    if any(FAULTY_LINE in line for line in lines(split_py)):
        return ""
    found = "can't be read" if split_py.failed else "no longer has the line that lost the cent"
    return (
        f"`split.py` {found}. I am a script, and know only the sample project as it starts out. "
        "**Start over** gives you a fresh copy."
    )

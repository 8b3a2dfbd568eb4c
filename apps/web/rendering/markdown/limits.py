"""How much work one text may cause. Past that, it is shown as plain text."""

from markdown_it.utils import EnvType

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 60
"""Of nested blocks. A quotation takes one level, and a list two."""
MAX_STEPS = 400_000
STEPS_PER_CHARACTER = 5
FREE_STEPS = 2000


class TooComplex(Exception):
    pass


def allowance(text: str) -> EnvType:
    """Return a parser's environment. A step is a few microseconds, such as a look at a symbol."""
    if len(text) > MAX_CHARACTERS or text.count("\n") > MAX_STEPS // 4:
        raise TooComplex
    return {"steps": min(FREE_STEPS + STEPS_PER_CHARACTER * len(text), MAX_STEPS)}


def spend(env: EnvType, steps: int = 1) -> None:
    env["steps"] -= steps
    if env["steps"] < 0:
        raise TooComplex

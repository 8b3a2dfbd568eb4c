"""Code as HTML, in the few colours that the stylesheet has."""

from collections.abc import Callable

from django.utils.html import escape
from django.utils.safestring import SafeString

from apps.web.rendering import lexer_process
from apps.web.rendering.invisible import reveal

MAX_CHARACTERS = 50_000
MAX_CHARACTERS_IN_ALL = 200_000
MAX_LINE = 1000
FREE_SECONDS = 1.0
SECONDS_PER_CHARACTER = 10e-6


class Allowance:
    """Processor time for colouring one text. On some input, a lexer takes quadratic time."""

    def __init__(self) -> None:
        self.seconds = FREE_SECONDS
        self.characters = MAX_CHARACTERS_IN_ALL


def highlight(code: str, name: str, allowance: Allowance | None = None) -> SafeString:
    """`name` is a language or a file name. The code blocks of a reply share an allowance."""
    runs = _runs(f"{code}\n", name, allowance or Allowance())
    html = "".join(_in_span(css, escape(text)) for css, text in runs)
    return SafeString("".join(html.rsplit("\n", 1)))


def lines(code: str, name: str, draw: Callable[[str], str] = escape) -> list[SafeString]:
    """Return the HTML of each line."""
    parts = []
    for css, text in _runs(f"{code}\n", name, Allowance()):
        parts.append("\n".join(_in_span(css, piece) for piece in draw(text).split("\n")))
    return [SafeString(line) for line in "".join(parts).split("\n")[:-1]]


def exact_lines(code: list[str], name: str) -> list[str]:
    """Return the HTML of each line, in which every character can be seen."""
    return [*lines("\n".join(code), name, reveal)[: len(code)]]


def runs_by_line(code: list[str], name: str) -> list[list[tuple[str, str]]]:
    """Return each line in pieces, each with its CSS class."""
    found: list[list[tuple[str, str]]] = [[]]
    for css, text in _runs("\n".join([*code, ""]), name, Allowance()):
        first, *others = text.split("\n")
        found[-1].append((css, first))
        found += ([(css, piece)] for piece in others)
    return found[: len(code)]


def _in_span(css: str, html: str) -> str:
    return f'<span class="{css}">{html}</span>' if css else html


def _runs(code: str, name: str, allowance: Allowance) -> list[tuple[str, str]]:
    """Return the code in pieces, each with its CSS class."""
    is_short = len(code) <= min(MAX_CHARACTERS, allowance.characters)
    if name and is_short and allowance.seconds > 0 and max(map(len, code.split("\n"))) <= MAX_LINE:
        allowance.characters -= len(code)
        allowance.seconds += SECONDS_PER_CHARACTER * len(code)
        runs, spent = lexer_process.lex(code, name[-100:], allowance.seconds)
        allowance.seconds -= spent
        # A few lexers drop or add text.
        if "".join(text for _, text in runs) == code:
            return runs
    return [("", code)]

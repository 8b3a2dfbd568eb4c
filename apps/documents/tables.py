"""The start of a CSV file, as rows of cells. Values stay as they were written."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice, takewhile
from typing import NamedTuple

from apps.media import Unfit

MAX_ROWS = 500
MAX_COLUMNS = 50
MAX_CELL = 500
MAX_CHARACTERS = 1_000_000

# Where several fit, the first is taken: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;,|"
_DECLARED = re.compile(r'"?sep=([^\w\n"])"?[,;]*\n', re.IGNORECASE)
_SAMPLE_ROWS = 50


class Table(NamedTuple):
    titles: list[str]
    """The lines above the header."""
    header: list[str]
    rows: list[list[str]]
    has_more_rows: bool
    has_more_columns: bool


def read(text: str) -> Table:
    """Raise Unfit if there is no table in the text, whose line ends must be LF."""
    if is_cut := len(text) > MAX_CHARACTERS:
        text = text[:MAX_CHARACTERS].rpartition("\n")[0]
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda each: _fit(text, each))
    try:
        rows = list(islice(_rows(text, separator), _SAMPLE_ROWS + MAX_ROWS + 2))
    except csv.Error:
        raise Unfit("a cell is too long, or a quotation mark is never closed") from None
    if not rows:
        raise Unfit("its first line is too long" if is_cut else "it has no rows")
    titles = [row[0] for row in takewhile(lambda row: not any(row[1:]), rows[:_SAMPLE_ROWS])]
    if len(titles) == len(rows[:_SAMPLE_ROWS]) or len(titles) > len(rows) / 2:
        titles = []  # They are the values of the first column.
    rows = rows[len(titles) :]
    shown = rows[: MAX_ROWS + 1]
    width = max(max(i for i, cell in enumerate(row, 1) if cell) for row in shown)
    header, *body = (_cells(row, min(width, MAX_COLUMNS)) for row in shown)
    has_more_rows = is_cut or len(rows) > len(shown)
    return Table(list(map(_short, titles)), header, body, has_more_rows, width > MAX_COLUMNS)


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return filter(any, ([cell.strip() for cell in row] for row in reader))


def _fit(text: str, separator: str) -> int:
    """How many rows it splits alike. csv.Sniffer is misled by titles and by decimal commas."""
    try:
        widths = Counter(map(len, islice(_rows(text, separator), _SAMPLE_ROWS)))
    except csv.Error:
        return 0
    whole = widths.pop(1, 0)
    # A single column may have a comma in a few of its values.
    return max(widths.values(), default=0) if widths.total() >= whole / 4 else 0


def _cells(row: list[str], width: int) -> list[str]:
    return [*map(_short, row[:width]), *[""] * (width - len(row))]


def _short(cell: str) -> str:
    return cell if len(cell) <= MAX_CELL else f"{cell[:MAX_CELL]}…"

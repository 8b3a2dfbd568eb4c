"""Tables, fences and quotations as models write them."""

import re

from markdown_it import rules_block
from markdown_it.rules_block import StateBlock

from apps.web.rendering.markdown import limits

_RULER_CELL = re.compile(r":?-+:?")
_ALIGNMENTS = {"::": "align-center", "-:": "align-right"}
_CODE = r"(?<!`)(?P<ticks>`{1,3})(?!`).{1,300}?(?<!`)(?P=ticks)(?!`)"
_FORMULA = r"\$(?![\s\d])[^$]{1,300}(?<!\s)\$|\\\(.{1,300}?\\\)"
# Ways to find the pipes between cells, from the one that spares the most to the one of GitHub.
_SEPARATORS = [
    re.compile(rf"{spared}\\\||\|") for spared in (f"{_CODE}|{_FORMULA}|", f"{_CODE}|", "")
]
_FENCE = re.compile(r"(`{3,}+|~{3,}+)([^`]*)")


def line_at(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()


def table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Unlike GitHub's, it keeps a pipe in code, and the cells that the header has no column for."""
    if start + 1 >= end or not (_is_row(state, start + 1) and _is_row(state, start)):
        return False
    ruler = line_at(state, start + 1)
    columns = [cell.strip() for cell in ruler.removeprefix("|").removesuffix("|").split("|")]
    if ruler.startswith("- ") or not all(map(_RULER_CELL.fullmatch, columns)):
        return False
    if silent:
        return True
    alignments = [_ALIGNMENTS.get(column[0] + column[-1], "") for column in columns]
    opening = state.push("table_open", "table", 1)
    state.push("thead_open", "thead", 1)
    _add_row(state, start, "th", alignments)
    state.push("thead_close", "thead", -1)
    state.push("tbody_open", "tbody", 1)
    number, other_blocks = start + 2, state.md.block.ruler.getRules("blockquote")
    while number < end and _is_row(state, number):
        if any(begins(state, number, end, True) for begins in other_blocks):
            break
        _add_row(state, number, "td", alignments)
        number += 1
    state.push("tbody_close", "tbody", -1)
    state.push("table_close", "table", -1)
    opening.map, state.line = [start, number], number
    return True


def _is_row(state: StateBlock, number: int) -> bool:
    is_in_line = state.sCount[number] >= state.blkIndent and not state.is_code_block(number)
    return is_in_line and "|" in line_at(state, number)


def _add_row(state: StateBlock, number: int, tag: str, alignments: list[str]) -> None:
    row = line_at(state, number)
    limits.spend(state.env, 4 * row.count("|") + row.count("`") + row.count("\\("))
    cells = _cells(row, len(alignments))
    state.push("tr_open", "tr", 1)
    for index, cell in enumerate(cells):
        opening = state.push(f"{tag}_open", tag, 1)
        if index < len(alignments) and alignments[index]:
            opening.attrSet("class", alignments[index])
        content = state.push("inline", "", 0)
        content.content, content.children = cell, []
        state.push(f"{tag}_close", tag, -1)
    # One cell for all that are missing, or a short text could ask for millions.
    if (missing := len(alignments) - len(cells)) > 0:
        state.push("td_open", "td", 1).attrSet("colspan", missing)
        state.push("td_close", "td", -1)
    state.push("tr_close", "tr", -1)


def _cells(row: str, wanted: int) -> list[str]:
    """Split the row in the way that fits the header. If none does, keep code in one piece."""
    for separator in _SEPARATORS:
        if len(cells := _split(row, separator)) == wanted:
            return cells
    return _split(row, _SEPARATORS[1])


def _split(row: str, separator: re.Pattern[str]) -> list[str]:
    pipes = [found.start() for found in separator.finditer(row) if found[0] == "|"]
    cells = [row[a + 1 : b] for a, b in zip([-1, *pipes], [*pipes, len(row)], strict=True)]
    inner = cells[not cells[0] : len(cells) - (not cells[-1])]
    return [cell.strip().replace("\\|", "|") for cell in inner]


def fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A code block may hold others whose fences are as long as its own."""
    if not rules_block.fence(state, start, end, silent):
        return False
    if not silent:
        limits.spend(state.env, 10)
        token = state.tokens[-1]
        if lines := _nested_end(state, start, end):
            last, state.line = lines
            token.content = state.getLines(start + 1, last, state.sCount[start], True)
            token.map = [start, state.line]
    return True


def _nested_end(state: StateBlock, start: int, end: int) -> tuple[int, int] | None:
    """Return the line after the code and the line after the block, if the fences pair up."""
    outer, depth = state.tokens[-1], 1
    is_markdown = outer.info.strip().lower() in ("markdown", "md", "mdx")
    for number in range(start + 1, end):
        limits.spend(state.env)
        line = line_at(state, number)
        if line and state.sCount[number] < state.blkIndent:
            return None
        found = _FENCE.fullmatch(line)
        if not (found and line.startswith(outer.markup)) or state.is_code_block(number):
            continue
        opens = found[2] or (is_markdown and depth == 1 and _introduces_code(state, number, end))
        depth += 1 if opens else -1
        if depth == 0:
            return number, number + 1
    return (end, end) if state.env.get("unfinished") else None


def _introduces_code(state: StateBlock, number: int, end: int) -> bool:
    """A fence with no language opens a block if it stands apart from the text above, not below."""
    above = line_at(state, number - 1)
    return (not above or above.endswith(":")) and number + 1 < end and not state.isEmpty(number + 1)


def quotation(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`>= 3` and Python's `>>>` prompt are text."""
    is_text = state.src.startswith((">=", ">>> "), state.bMarks[start] + state.tShift[start])
    return not is_text and rules_block.blockquote(state, start, end, silent)

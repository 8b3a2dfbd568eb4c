"""A Jupyter notebook as lines of text, and edits that quote its cells as they were shown."""

import json
import re
from collections.abc import Iterator
from typing import Any

from apps.errors import Refusal
from apps.media import Unfit
from apps.text import clean, json_files, shorten
from apps.text.encoding import detect
from apps.workspaces import edits
from apps.workspaces.errors import WorkspaceError

MAX_OUTPUT_CHARACTERS = 5000

_KEY = "[A notebook. update_file edits a cell's source as shown here. raw=true shows the JSON.]"
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_BASE64 = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{100,}")
_READABLE = ("text/markdown", "text/plain", "text/latex", "application/json", "text/html")
# A quote within a JSON string has a backslash before it, so this finds only keys.
_SOURCE_KEY = re.compile(r'(?<!\\)"source"\s*:\s*(?=["\[])')


def lines(data: bytes) -> Iterator[str]:
    import nbformat

    try:
        parsed: Any = json_files.parse(data, "it")
    except Refusal as refusal:
        raise Unfit(str(refusal).removesuffix(".")) from None
    # Scripts that write notebooks often leave out the metadata, which nbformat insists on.
    for part in (parsed, *parsed.get("cells", [])):
        part.setdefault("metadata", {})
    # `nbformat.reads` would also validate, which is slow and only logs what it finds.
    library: Any = nbformat
    notebook = library.convert(library.reader.reads(json.dumps(parsed)), 4)
    yield _KEY
    for number, cell in enumerate(notebook.cells, 1):
        yield f"[Cell {number}: {cell.cell_type}]"
        yield _BASE64.sub("…", cell.get("source", ""))
        for output in cell.get("outputs", []):
            yield f"[Output of cell {number}]"
            shown = _BASE64.sub("…", _COLOUR.sub("", _output(output))).rstrip()
            yield shorten(shown, MAX_OUTPUT_CHARACTERS)


def _output(output: dict[str, Any]) -> str:
    if output["output_type"] == "stream":
        # A progress bar redraws its line, and only the last state is seen.
        rows = output["text"].split("\n")
        return "\n".join(row.rstrip("\r").rpartition("\r")[2] for row in rows)
    if output["output_type"] == "error":
        return "\n".join([f"{output['ename']}: {output['evalue']}", *output.get("traceback", [])])
    forms = output.get("data", {})
    readable = [forms[kind] for kind in _READABLE if kind in forms]
    # The plain form of HTML or JSON is often only "<IPython.core.display.HTML object>".
    best = [form for form in readable if not str(form).startswith("<IPython.")][:1]
    texts = [form if isinstance(form, str) else json.dumps(form) for form in best]
    return "\n".join(texts + [f"[{kind}, not shown]" for kind in forms if kind not in _READABLE])


def replace(data: bytes, old: str, new: str, *, everywhere: bool = False) -> edits.Edit:
    """Replace text in the cells' sources or, if they lack it, in the JSON, which must stay JSON."""
    found, notebook = detect(data), _parsed(data)
    if not found or not isinstance(notebook, dict):
        return edits.replace(data, old, new, everywhere=everywhere)
    text = found.decode(data)
    matches = [(start, end, source) for start, end, source in _sources(text) if old in source]
    if not old or old == new or not matches:
        edit = edits.replace(data, old, new, everywhere=everywhere)
        if _parsed(edit.data) is None:
            raise WorkspaceError(
                "That edit would leave the notebook's JSON broken. Quote text from one cell's "
                "source, or read the file with raw=true and edit its JSON."
            )
        return edit
    count = sum(source.count(old) for _, _, source in matches)
    if count > 1 and not everywhere:
        raise WorkspaceError(
            f"The text to replace occurs {count:,} times in the cells. "
            "Quote more of the text around it, or set replace_all."
        )
    pieces, position = [], 0
    for start, end, source in matches:
        pieces += [text[position:start], _written_like(text[start:end], source.replace(old, new))]
        position = end
    edited = "".join([*pieces, text[position:]]).encode(found.encoding, "backslashreplace")
    return edits.Edit(found.bom + edited, count, text.count("\n", 0, matches[0][0]) + 1)


def _parsed(data: bytes) -> object:
    try:
        return json_files.parse(data, "it")
    except Refusal:
        return None


def _sources(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield where each cell's source is in the JSON, and what it says."""
    cells = json.loads(text).get("cells")
    sources = [cell.get("source") for cell in reversed(cells or []) if isinstance(cell, dict)]
    waiting = [source for source in sources if isinstance(source, str | list)]
    decoder = json.JSONDecoder()
    for key in _SOURCE_KEY.finditer(text):
        value, end = decoder.raw_decode(text, key.end())
        if waiting and value == waiting[-1]:  # metadata and outputs may have such a key too
            yield key.end(), end, "".join(map(str, waiting.pop()))


def _written_like(before: str, source: str) -> str:
    """Return a source as JSON, laid out like the one that it replaces."""
    escaped = before.isascii() and "\\u" in before
    if before.startswith('"'):
        return json.dumps(clean(source), ensure_ascii=escaped)
    inside = before[1:-1]
    indent, closing = inside.removesuffix(inside.lstrip()), inside.removeprefix(inside.rstrip())
    rows = (json.dumps(row, ensure_ascii=escaped) for row in re.findall(".*\n|.+", clean(source)))
    return f"[{indent}{(',' + (indent or ' ')).join(rows)}{closing}]"

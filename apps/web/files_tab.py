"""What the Files tab shows of one file: its preview if it has one, or else its text."""

import os
import posixpath
from pathlib import PurePosixPath
from urllib.parse import urlencode

from django import forms
from django.core.paginator import Paginator
from django.http import QueryDict
from django.utils.html import format_html
from django.utils.safestring import SafeString

from apps.changes import editing
from apps.contexts.models import Context
from apps.documents import previews, tables
from apps.errors import Refusal
from apps.media import Unfit
from apps.text.encoding import MAX_TEXT_BYTES, text_of
from apps.web.rendering import highlighting, markdown
from apps.workspaces import files, pictures

TEXT_CHARACTERS = 50_000
TEXT_LINES = 5000
LINES_ABOVE = 20
MARKDOWN_CHARACTERS = 200_000
PDF_PAGES = 5

_KINDS = {
    ".pdf": "pdf",
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **dict.fromkeys((".csv", ".tsv"), "table"),
    **dict.fromkeys((".html", ".htm"), "html"),
}
Values = dict[str, object]


class Choices(forms.Form):
    source = forms.BooleanField(required=False)
    lines = forms.RegexField(r"^\d{1,9}(-\d{1,9})?$", required=False)
    page = forms.IntegerField(required=False)


def file(context: Context, path: str, query: QueryDict) -> Values:
    """Return the values of `files/file.html`. An invalid choice is ignored."""
    (form := Choices(query)).is_valid()
    chosen = {name: value for name, value in form.cleaned_data.items() if value}
    suffix = PurePosixPath(path).suffix.lower()
    kind = "picture" if pictures.is_picture(path) else _KINDS.get(suffix, "")
    with files.open_file(context.workspace, path) as opened:
        start = opened.read(MAX_TEXT_BYTES)  # as much as read_file judges by, so that both agree
        status = os.fstat(opened.fileno())
    text = None if kind == "pdf" else text_of(start)
    values: Values = {
        "query": urlencode({"path": path, **chosen}),
        "stamp": f"{status.st_mtime_ns}-{status.st_size}",
        "has_source": bool(kind) and text is not None,
        "is_editable": text is not None and status.st_size <= editing.MAX_BYTES,
    }
    if kind and (text is None or not chosen.keys() & {"source", "lines"}):
        try:
            preview = _preview(kind, context, path, text, chosen.get("page", 1))
            return values | preview | {"preview": f"files/previews/{kind}.html"}
        except Unfit as reason:
            values["unfit"] = f"{path} can't be previewed: {reason}."
        except Refusal as refusal:
            values["unfit"] = str(refusal)
    return values if text is None else values | _source(text, path, chosen.get("lines", "0"))


def _preview(kind: str, context: Context, path: str, text: str | None, page: int) -> Values:
    if kind == "picture":
        return {}
    if kind == "pdf":
        numbers = range(1, previews.count_pages(context.workspace, path) + 1)
        return {"pages": Paginator(numbers, PDF_PAGES).get_page(page)}
    if text is None:
        raise Unfit("it is not text")
    if kind == "table":
        return {"table": tables.read(text)}
    if kind == "markdown":
        place = markdown.Place(context.pk, 0, posixpath.dirname(path), str(context.revision))
        html = markdown.render_document(text[:MARKDOWN_CHARACTERS], place)
        return {"html": html, "cut": len(text) > MARKDOWN_CHARACTERS}
    return {}


def _source(text: str, path: str, wanted: str) -> Values:
    """Number the lines and mark the wanted ones. A long text begins a little above those."""
    numbers = [int(number) for number in wanted.split("-")]
    marked, lines = range(min(numbers), max(numbers) + 1), text.removesuffix("\n").split("\n")
    is_long = len(text) > TEXT_CHARACTERS or len(lines) > TEXT_LINES
    skipped = max(min(marked.start, len(lines)) - 1 - LINES_ABOVE, 0) if is_long else 0
    shown = "\n".join(lines[skipped : skipped + TEXT_LINES])[:TEXT_CHARACTERS]
    rows = []
    for number, html in enumerate(highlighting.lines(shown, posixpath.basename(path)), skipped + 1):
        tag = "mark" if number in marked else "span"
        rows.append(format_html('<{0} data-line="{1}">{2}</{0}>', tag, number, html))
    return {"code": SafeString("\n".join(rows)), "cut": is_long, "skipped": skipped}

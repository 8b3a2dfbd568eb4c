"""A workspace's HTML page as one document that needs no request, and can make none.

A content security policy stops what a page loads, but not a click on a link, a preconnect or
WebRTC. So only listed elements and attributes stay, and every address is a fragment or data.
"""

import posixpath
import re
from base64 import b64encode
from contextlib import suppress
from html import escape
from html.parser import HTMLParser

import nh3

from apps.media import Unfit
from apps.text.encoding import text_of
from apps.workspaces import files, links, pictures
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.workspace import Workspace

MAX_EMBEDDED_BYTES = 30 * 2**20
MAX_IMPORT_DEPTH = 3

_TAGS = nh3.ALLOWED_TAGS | set(
    """address button fieldset form input label legend main meter optgroup option picture progress
    section select tfoot font svg g defs symbol use image path rect circle ellipse line polyline
    polygon text tspan textPath marker mask pattern clipPath linearGradient radialGradient stop
    """.split()  # noqa: SIM905
)
_DROPPED_WITH_CONTENT = {"script", "style", "title", "noscript", "iframe", "template", "metadata"}
_ON_THE_ROOT = ("class", "id", "style", "lang", "dir", "bgcolor")
_ATTRIBUTES = {
    *_ON_THE_ROOT,
    *"""href src alt title role hidden open width height align valign border cellpadding cellspacing
    colspan rowspan span scope start reversed type name value placeholder checked selected disabled
    for min max color face size viewBox preserveAspectRatio transform d points x y x1 y1 x2 y2 dx dy
    cx cy r rx ry fx fy fill stroke opacity offset display visibility mask clip-path clip-rule
    text-anchor dominant-baseline alignment-baseline gradientUnits gradientTransform patternUnits
    markerWidth markerHeight markerUnits refX refY orient
    """.split(),  # noqa: SIM905
}
_PREFIXES = {"aria-", "data-", "fill-", "stroke-", "font-", "stop-", "marker-"}
_FONTS = (".woff2", ".woff", ".ttf", ".otf")
_CSS_ADDRESS = re.compile(
    r"""url\(\s*+(?:"([^"]*+)"|'([^']*+)'|([^()"']*+))\s*+\)|(?<=@import)\s*+["']([^"']*+)["']""",
    re.IGNORECASE,
)
_NOTHING = "data:,"


def self_contained(workspace: Workspace, path: str) -> str:
    if (source := text_of(files.read(workspace, path))) is None:
        raise Unfit("it is not text")
    embedder, folder = _Embedder(workspace), posixpath.dirname(path)

    def kept(tag: str, attribute: str, value: str) -> str | None:
        if attribute == "style":
            return embedder.css(value, folder)
        if (tag, attribute) in (("img", "src"), ("image", "href")):
            return embedder.address(value, folder)
        if attribute in ("href", "src"):
            return value if attribute == "href" and value.startswith("#") else None
        return value

    def opening(tag: str) -> str:
        given = (pair for pair in outline.roots.get(tag, {}).items() if pair[0] in _ON_THE_ROOT)
        pairs = (f' {name}="{escape(kept(tag, name, value) or "")}"' for name, value in given)
        return f"<{tag}{''.join(pairs)}>"

    (outline := _Outline()).feed(source)
    # As data, no stylesheet can end its element and go on as markup.
    sheets = (_as_data(embedder.css(css, folder).encode(), "text/css") for css in outline.styles)
    head = "".join(f'<link rel="stylesheet" href="{sheet}">' for sheet in sheets)
    body = nh3.clean(
        source,
        tags=_TAGS,
        clean_content_tags=_DROPPED_WITH_CONTENT,
        attributes={"*": _ATTRIBUTES},
        generic_attribute_prefixes=_PREFIXES,
        attribute_filter=kept,
        url_schemes={"data", "file", "sandbox"},
        link_rel=None,
    )
    return f"<!DOCTYPE html>{opening('html')}<head>{head}</head>{opening('body')}{body}"


class _Outline(HTMLParser):
    """Collects what the sanitiser drops: the styles, in order, and the outermost attributes."""

    def __init__(self) -> None:
        super().__init__()
        self.styles: list[str] = []
        self.roots: dict[str, dict[str, str]] = {}
        self._media: str | None = None
        """Set within a style element."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        media = given.get("media", "")
        self._media = media if tag == "style" else None
        if tag in ("html", "body"):
            self.roots.setdefault(tag, given)
        elif tag == "link" and given.get("rel", "").strip().lower() == "stylesheet":
            self.styles.append(f'@import url("{given.get("href", "")}") {media};')

    def handle_endtag(self, tag: str) -> None:
        self._media = None

    def handle_data(self, data: str) -> None:
        if self._media is not None:
            self.styles.append(f"@media {self._media} {{{data}}}" if self._media else data)


class _Embedder:
    """Turns the addresses of the workspace's pictures, styles and fonts into their content."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._room = workspace, MAX_EMBEDDED_BYTES

    def css(self, text: str, folder: str, depth: int = 0) -> str:
        def embedded(found: re.Match[str]) -> str:
            address = "".join(filter(None, found.groups())).strip()
            if address.startswith(("#", "data:")):
                return found[0]
            return f' url("{self.address(address, folder, depth)}")'

        return _CSS_ADDRESS.sub(embedded, text)

    def address(self, address: str, folder: str, depth: int = 0) -> str:
        if address.startswith("data:"):
            return address
        if self._room > 0 and (link := links.parse(address, folder)):
            with suppress(WorkspaceError):
                data, kind = self._read(links.locate(self._workspace, link.path), depth)
                self._room -= len(data)
                return _as_data(data, kind) if self._room >= 0 else _NOTHING
        return _NOTHING

    def _read(self, path: str, depth: int) -> tuple[bytes, str]:
        if path.lower().endswith(".css") and depth < MAX_IMPORT_DEPTH:
            text = text_of(files.read(self._workspace, path)) or ""
            return self.css(text, posixpath.dirname(path), depth + 1).encode(), "text/css"
        if path.lower().endswith(_FONTS):
            return files.read(self._workspace, path), "application/octet-stream"
        return pictures.read(self._workspace, path)


def _as_data(data: bytes, kind: str) -> str:
    return f"data:{kind};charset=utf-8;base64,{b64encode(data).decode()}"

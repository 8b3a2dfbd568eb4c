"""Pictures, and links to the workspace's files. No file is read until the browser asks for it."""

import re
from typing import NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.urls import reverse
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline

from apps.web.rendering.markdown import limits
from apps.workspaces import links, pictures
from apps.workspaces.links import Link

MAX_ADDRESS = 1000
# Unlike CommonMark's, an address may hold spaces.
_ADDRESS = re.compile(
    r"""\( *+(?:<(?P<bracketed>[^<>\n]++)>"""
    r"""|(?P<bare>(?:[^()\n ]|\([^()\n]*+\)| (?![ "')]))++))"""
    r"""(?: ++(?:"[^"\n]*+"|'[^'\n]*+'))? *+\)"""
)
_END_OF_CODE = re.compile(r"[A-Za-z0-9\]]")
_EXTENSION = re.compile(r"\.\d*[A-Za-z]\w*$")
_WITHOUT_EXTENSION = re.compile(r"\S*/\S*|[A-Z][a-z]+file|LICEN[CS]E|README|CHANGELOG")


class Place(NamedTuple):
    """Where a text was written, which decides what its paths mean."""

    context_id: UUID
    revision: int = 0
    """A message's. Its pictures are shown as they were then."""
    folder: str = ""
    stamp: str = ""
    """A page fetches an address only once, so this changes when its pictures may have."""

    def file_url(self, link: Link) -> str:
        return self._url("view_file", path=link.path, lines=link.lines)

    def picture_url(self, path: str) -> str:
        return self._url("picture", path=path, revision=self.revision, stamp=self.stamp)

    def _url(self, name: str, **query: object) -> str:
        given = {key: value for key, value in query.items() if value}
        return f"{reverse(name, args=[self.context_id])}?{urlencode(given)}"


def picture_or_link(state: StateInline, silent: bool) -> bool:
    """Take every image, and the links that name a file. Other links are left to the library."""
    is_image = state.src.startswith("![", state.pos)
    place: Place | None = state.env.get("place")
    if not (is_image or (place and _may_begin_link(state))):
        return False
    start = state.pos + is_image + 1
    end = state.md.helpers.parseLinkLabel(state, start - 1, not is_image)
    limit = min(state.posMax, end + MAX_ADDRESS)
    if end < 0 or not (found := _ADDRESS.match(state.src, end + 1, limit)):
        return False
    limits.spend(state.env, 10 + len(found[0]) // 4)
    address, label = unescapeAll(found["bracketed"] or found["bare"]), state.src[start:end]
    link = place and links.parse(address, place.folder)
    if place and link and (is_image or _names_a_file(address, label)):
        attributes = {"href": place.file_url(link), "data-file": ""}
    elif is_image and state.md.validateLink(address):
        # A picture from elsewhere is fetched only on a click.
        link, attributes = None, {"href": state.md.normalizeLink(address)}
    else:
        return False
    if not silent:
        is_picture = bool(is_image and link and pictures.is_picture(link.path))
        if is_picture:  # The panel is narrower than the reply, so it opens as a page.
            del attributes["data-file"]
        if is_outermost := not state.linkLevel:
            state.push("link_open", "a", 1).attrs = dict(attributes)
        if place and link and is_picture:
            image = {"src": place.picture_url(link.path), "alt": unescapeAll(label) or link.path}
            state.push("picture", "img", 0).attrs = {**image, "class": "picture", "loading": "lazy"}
        elif label.strip():
            _add_label(state, start, end)
        else:
            state.push("text", "", 0).content = address
        if is_outermost:
            state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


def _may_begin_link(state: StateInline) -> bool:
    """`handlers[name](event.data)` is code."""
    follows_code = state.pos and _END_OF_CODE.match(state.src, state.pos - 1)
    return state.src[state.pos] == "[" and not follows_code


def _names_a_file(address: str, label: str) -> bool:
    """`[note](see below)` is prose."""
    path = (links.parse(address) or Link("")).path
    is_named = path == label.strip("`")
    return is_named or bool(_EXTENSION.search(path) or _WITHOUT_EXTENSION.fullmatch(path))


def _add_label(state: StateInline, start: int, end: int) -> None:
    limit, state.pos, state.posMax = state.posMax, start, end
    state.linkLevel += 1
    state.md.inline.tokenize(state)
    state.linkLevel -= 1
    state.posMax = limit

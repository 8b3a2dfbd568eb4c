"""What pages load from a workspace: pictures, a PDF's pages, and the HTML in a preview's frame."""

from collections.abc import Callable
from hashlib import sha256
from textwrap import wrap
from uuid import UUID

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.cache import get_conditional_response
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_GET

from apps.changes import versions
from apps.contexts import access
from apps.contexts.models import Context
from apps.documents import previews
from apps.errors import Refusal
from apps.web.http import Request
from apps.workspaces import links, pictures
from apps.workspaces.snapshots.deltas import LINK

_HEADERS = {
    # `sandbox` gives it an origin of its own, and no scripts, forms, pop-ups or refreshes.
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; img-src data:; font-src data:; "
        "style-src data: 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "private, no-cache",
}


@require_GET
def picture(request: Request, context_id: UUID) -> HttpResponse:
    """The file as it is, as it was at a `revision`, or as the `blob` that a change names."""
    context = access.context(request.user, context_id)
    return _picture(request, lambda: _read_picture(request, context))


@require_GET
def pdf_page(request: Request, context_id: UUID, number: int) -> HttpResponse:
    workspace, path = access.context(request.user, context_id).workspace, _path(request)
    return _picture(request, lambda: (previews.draw_page(workspace, path, number), "image/png"))


@require_GET
@xframe_options_sameorigin
def web_page(request: Request, context_id: UUID) -> HttpResponse:
    workspace = access.context(request.user, context_id).workspace
    try:
        page = previews.web_page(workspace, _path(request))
    except Refusal as refusal:
        kind = "text/plain; charset=utf-8"
        return HttpResponse(str(refusal), kind, refusal.status, headers=_HEADERS)
    return HttpResponse(page, headers=_HEADERS)


def _path(request: Request) -> str:
    return request.GET.get("path", "")


def _read_picture(request: Request, context: Context) -> tuple[bytes, str]:
    workspace, revision = context.workspace, request.GET.get("revision", "")[:18]
    if blob := request.GET.get("blob"):
        return pictures.read_stored(workspace, _path(request), blob)
    path = links.locate(workspace, _path(request))
    then = versions.replaced_since(context, path, int(revision)) if revision.isdecimal() else None
    if then and then.mode != LINK:
        return pictures.read_stored(workspace, path, then.blob)
    return pictures.read(workspace, path)


def _picture(request: Request, read: Callable[[], tuple[bytes, str]]) -> HttpResponse:
    """A refusal is a picture too, so that its reason shows where the picture would have."""
    try:
        data, kind = read()
    except Refusal as refusal:
        reason = "".join(c if c.isprintable() else " " for c in str(refusal))
        lines = wrap(reason, 44, max_lines=6)
        svg = render_to_string("files/no_picture.svg", {"lines": lines})
        return HttpResponse(svg, pictures.SVG, refusal.status, headers=_HEADERS)
    headers = _HEADERS | {"ETag": f'"{sha256(data).hexdigest()}"'}
    if kind == pictures.SVG:
        # An <img> ignores this. Opened by itself, an SVG would be a page whose links work.
        headers["Content-Disposition"] = 'attachment; filename="picture.svg"'
    response = HttpResponse(data, kind, headers=headers)
    return get_conditional_response(request, headers["ETag"], response=response) or response

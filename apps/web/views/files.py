"""The Files tab."""

from contextlib import suppress
from pathlib import PurePosixPath
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from apps.changes import editing, uploads
from apps.contexts import access, downloads
from apps.contexts.models import Context
from apps.web import files_tab
from apps.web.http import Request, typed
from apps.workspaces import files, links
from apps.workspaces.errors import WorkspaceError

MAX_ENTRIES = 1000


@require_GET
def browse(request: Request, context_id: UUID) -> HttpResponse:
    return _folder(request, access.context(request.user, context_id), request.GET.get("path", ""))


@require_POST
def upload(request: Request, context_id: UUID) -> HttpResponse:
    context, path = access.context(request.user, context_id), request.POST.get("path", "")
    saved = uploads.save(context, path, request.FILES.getlist("files"))
    return _folder(request, context, path, f"Saved {', '.join(saved)}." if saved else "")


@require_POST
def delete(request: Request, context_id: UUID) -> HttpResponse:
    context, path = access.context(request.user, context_id), request.GET.get("path", "")
    uploads.delete(context, path)
    folder = str(above[-1]) if (above := _above(path)) else ""
    return _folder(request, context, folder, f"Deleted {path}.")


@require_GET
@never_cache
def view(request: Request, context_id: UUID) -> HttpResponse:
    """Show a file, or the folder that a link turns out to name."""
    context = access.context(request.user, context_id)
    path = links.locate(context.workspace, request.GET.get("path", ""))
    with suppress(WorkspaceError):
        return _folder(request, context, path)
    return _file(request, context, path)


@require_http_methods(["GET", "POST"])
def edit(request: Request, context_id: UUID) -> HttpResponse:
    context, path = access.context(request.user, context_id), request.GET.get("path", "")
    if request.method == "GET":
        opened = editing.open_text(context, path)
        return _show(request, "files/editor.html", _place(context, path) | {"opened": opened})
    version = request.POST.get("version", "")
    saved = editing.save(context, request.user, path, typed(request, "text"), version)
    note = "Nothing has changed." if saved == version else "Saved. You can undo it in Changes."
    return _file(request, context, path, note)


@require_GET
def refresh(request: Request, context_id: UUID) -> HttpResponse:
    """Show a file or folder again or, if the agent has removed it, the nearest folder above."""
    context, path = access.context(request.user, context_id), request.GET.get("path", "")
    for show in (_folder, _file):
        with suppress(WorkspaceError):
            return show(request, context, path)
    note = f"{path} is no longer there."
    for folder in _above(path)[::-1]:
        with suppress(WorkspaceError):
            return _folder(request, context, str(folder), note, gone=path)
    return _folder(request, context, "", note, gone=path)


@require_GET
def download(request: Request, context_id: UUID) -> StreamingHttpResponse:
    context, path = access.context(request.user, context_id), request.GET.get("path", "")
    return downloads.response(files.open_file(context.workspace, path), path)


def _file(request: Request, context: Context, path: str, note: str = "") -> HttpResponse:
    values = files_tab.file(context, path, request.GET) | {"note": note}
    return _show(request, "files/file.html", _place(context, path) | values)


def _folder(
    request: Request, context: Context, path: str, note: str = "", gone: str = ""
) -> HttpResponse:
    """`gone` is a path that was removed. Refreshes keep asking for it, so its note stays."""
    entries = files.entries(context.workspace, path)
    values = {
        "entries": entries[:MAX_ENTRIES],
        "unlisted": max(len(entries) - MAX_ENTRIES, 0),
        "note": note,
        "gone": gone,
        "upload_mb": settings.AGENTCHAT_UPLOAD_MB,
    }
    return _show(request, "files/folder.html", _place(context, path) | values)


def _show(request: Request, view: str, values: dict[str, object]) -> HttpResponse:
    """Outside the panel, as when a link is opened in a new tab, it is a page of its own."""
    return render(request, view if request.htmx else "files/page.html", values | {"view": view})


def _place(context: Context, path: str) -> dict[str, object]:
    name = PurePosixPath(path).name
    return {"context": context, "path": path, "name": name, "above": _above(path)}


def _above(path: str) -> list[PurePosixPath]:
    return [folder for folder in reversed(PurePosixPath(path).parents) if folder.name]

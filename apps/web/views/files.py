"""The Files tab."""

from contextlib import suppress
from pathlib import PurePosixPath
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from apps.changes import uploads
from apps.contexts import access, downloads
from apps.contexts.models import Context
from apps.text.encoding import MAX_TEXT_BYTES, detect
from apps.web.http import Request
from apps.workspaces import files
from apps.workspaces.errors import WorkspaceError

MAX_ENTRIES = 1000
PREVIEW_BYTES = 50_000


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
def view(request: Request, context_id: UUID) -> HttpResponse:
    return _file(request, access.context(request.user, context_id), request.GET.get("path", ""))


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


def _file(request: Request, context: Context, path: str) -> HttpResponse:
    with files.open_file(context.workspace, path) as file:
        start = file.read(MAX_TEXT_BYTES)  # as much as read_file judges by, so that both agree
    found = detect(start)
    values = {
        "text": found.show(found.decode(start[:PREVIEW_BYTES])) if found else None,
        "cut": len(start) > PREVIEW_BYTES,
    }
    return render(request, "files/file.html", _place(context, path) | values)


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
    return render(request, "files/folder.html", _place(context, path) | values)


def _place(context: Context, path: str) -> dict[str, object]:
    name = PurePosixPath(path).name
    return {"context": context, "path": path, "name": name, "above": _above(path)}


def _above(path: str) -> list[PurePosixPath]:
    return [folder for folder in reversed(PurePosixPath(path).parents) if folder.name]

from uuid import UUID

from django.http import StreamingHttpResponse
from django.urls import register_converter
from django.urls.converters import PathConverter
from ninja import Router, Schema

from apps.api.base import BYTES, ApiRequest, Strict, Text
from apps.changes import editing, uploads
from apps.contexts import access, downloads
from apps.workspaces import files


class AnyPath(PathConverter):
    """The stock converter stops at a line break, which a file's name can hold."""

    regex = r"[\s\S]+"


register_converter(AnyPath, "any_path")
router = Router(tags=["files"])

_ROUTE = "/{context_id}/files/{any_path:path}"
_TEXT_ROUTE = "/{context_id}/text/{any_path:path}"


class FileText(Strict):
    text: Text
    version: Text


class Saved(Schema):
    version: str


@router.get(_ROUTE, openapi_extra={"responses": {200: BYTES}})
def get_file(request: ApiRequest, context_id: UUID, path: str) -> StreamingHttpResponse:
    workspace = access.context(request.auth, context_id).workspace
    return downloads.response(files.open_file(workspace, path), path)


@router.put(_ROUTE, response={204: None}, openapi_extra={"requestBody": BYTES})
def put_file(request: ApiRequest, context_id: UUID, path: str) -> None:
    """The body is the file's bytes. A file that is there is replaced."""
    uploads.put(access.context(request.auth, context_id), path, request)


@router.get(_TEXT_ROUTE, response=FileText)
def get_text(request: ApiRequest, context_id: UUID, path: str) -> FileText:
    """A small text file, with LF line ends, and the version that an edit of it must name."""
    opened = editing.open_text(access.context(request.auth, context_id), path)
    return FileText(text=opened.text, version=opened.version)


@router.put(_TEXT_ROUTE, response=Saved)
def put_text(request: ApiRequest, context_id: UUID, path: str, body: FileText) -> Saved:
    """Save an edit as a change that can be undone. 409 if the file is no longer that version."""
    context = access.context(request.auth, context_id)
    return Saved(version=editing.save(context, request.auth, path, body.text, body.version))

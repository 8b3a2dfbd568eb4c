from uuid import UUID

from django.http import StreamingHttpResponse
from django.urls import register_converter
from django.urls.converters import PathConverter
from ninja import Router

from apps.api.base import BYTES, ApiRequest
from apps.changes import uploads
from apps.contexts import access, downloads
from apps.workspaces import files


class AnyPath(PathConverter):
    """The stock converter stops at a line break, which a file's name can hold."""

    regex = r"[\s\S]+"


register_converter(AnyPath, "any_path")
router = Router(tags=["files"])

_ROUTE = "/{context_id}/files/{any_path:path}"


@router.get(_ROUTE, openapi_extra={"responses": {200: BYTES}})
def get_file(request: ApiRequest, context_id: UUID, path: str) -> StreamingHttpResponse:
    workspace = access.context(request.auth, context_id).workspace
    return downloads.response(files.open_file(workspace, path), path)


@router.put(_ROUTE, response={204: None}, openapi_extra={"requestBody": BYTES})
def put_file(request: ApiRequest, context_id: UUID, path: str) -> None:
    """The body is the file's bytes. A file that is there is replaced."""
    uploads.put(access.context(request.auth, context_id), path, request)

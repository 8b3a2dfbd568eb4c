from uuid import UUID

from django.http import StreamingHttpResponse
from ninja import Router, Status

from apps.api.auth import ApiRequest
from apps.contexts import access, downloads, uploads
from apps.workspaces import files

router = Router(tags=["files"])


@router.get("/{context_id}/files/{path:path}")
def get_file(request: ApiRequest, context_id: UUID, path: str) -> StreamingHttpResponse:
    workspace = access.context(request.auth, context_id).workspace
    return downloads.response(files.open_file(workspace, path), path)


@router.put("/{context_id}/files/{path:path}", response={204: None})
def put_file(request: ApiRequest, context_id: UUID, path: str) -> Status[None]:
    """The body is the file's bytes. A file that is there is replaced."""
    workspace = access.context(request.auth, context_id).workspace
    files.write(workspace, path, uploads.read(path, request), overwrite=True)
    return Status(204, None)

from datetime import datetime
from uuid import UUID

from django.http import StreamingHttpResponse
from ninja import Field, Query, Router, Schema

from apps.accounts import git_tokens
from apps.accounts.models import GitToken
from apps.api.base import BYTES, ApiRequest, Page, Position, Strict, Text, page
from apps.changes import baseline
from apps.contexts import access
from apps.contexts.downloads import response
from apps.delivery import applying, downloads, pushing, review, updating
from apps.delivery.models import Application, Push
from apps.text import clean

router = Router(tags=["delivery"])


class PendingOut(Schema):
    tree: str = Field(description="Names this state of the workspace, for a push or an Apply.")
    paths: list[str]


class NewPush(Strict):
    branch: Text = Field("", description="By default, the last one that was pushed.")
    message: Text = ""
    tree: Text | None = None
    squash: bool = False
    remote: bool | None = Field(None, description="Send a folder's branch to its remote too.")


class PushOut(Schema):
    branch: str
    commit: str
    url: str
    left_out: list[str]


class UpdateOut(Schema):
    files: list[str]
    conflicts: list[str]


class SourceOut(Schema):
    moved_on: bool
    conflicts: list[str]


class NewApplication(Strict):
    tree: Text


class ApplicationOut(Schema):
    files: int
    backup: str


class NewGitToken(Strict):
    token: Text
    username: Text = ""


class GitTokenOut(Schema):
    host: str
    username: str
    saved_at: datetime


@router.get("/contexts/{context_id}/diff", openapi_extra={"responses": {200: BYTES}})
def get_patch(request: ApiRequest, context_id: UUID) -> StreamingHttpResponse:
    patch = downloads.patch(access.context(request.auth, context_id))
    answer = response(patch.file, patch.name)
    answer["ETag"] = f'"{patch.tree}"'
    return answer


@router.get("/contexts/{context_id}/zip", openapi_extra={"responses": {200: BYTES}})
def get_zip(request: ApiRequest, context_id: UUID) -> StreamingHttpResponse:
    archive = downloads.archive(access.context(request.auth, context_id))
    return response(archive.file, archive.name)


@router.get("/contexts/{context_id}/pending", response=PendingOut)
def get_pending(request: ApiRequest, context_id: UUID) -> PendingOut:
    pending = baseline.pending(access.context(request.auth, context_id))
    return PendingOut(tree=pending.tree, paths=[clean(delta.path) for delta in pending.deltas])


@router.post("/contexts/{context_id}/push", response={201: PushOut})
def push(request: ApiRequest, context_id: UUID, body: NewPush) -> Push:
    context = access.context(request.auth, context_id)
    return pushing.push(request.auth, context, **body.dict())


@router.get("/contexts/{context_id}/source", response=SourceOut)
def get_source(request: ApiRequest, context_id: UUID) -> SourceOut:
    context = access.context(request.auth, context_id)
    conflicts = review.open_conflicts(context)
    return SourceOut(moved_on=updating.has_moved_on(context), conflicts=conflicts)


@router.post("/contexts/{context_id}/sync", response=UpdateOut)
def sync(request: ApiRequest, context_id: UUID) -> updating.Updated:
    return updating.update(request.auth, access.context(request.auth, context_id))


@router.post("/contexts/{context_id}/apply", response=ApplicationOut)
def apply(request: ApiRequest, context_id: UUID, body: NewApplication) -> Application:
    return applying.apply(request.auth, access.context(request.auth, context_id), body.tree)


@router.get("/me/git-tokens", response=Page[GitTokenOut])
def list_git_tokens(request: ApiRequest, position: Query[Position]) -> object:
    return page(request, request.auth.git_tokens.order_by("id"), position)


@router.put("/me/git-tokens/{host}", response=GitTokenOut)
def save_git_token(request: ApiRequest, host: str, body: NewGitToken) -> GitToken:
    return git_tokens.save(request.auth, host, body.token, body.username)


@router.delete("/me/git-tokens/{host}", response={204: None})
def remove_git_token(request: ApiRequest, host: str) -> None:
    git_tokens.remove(request.auth, host)

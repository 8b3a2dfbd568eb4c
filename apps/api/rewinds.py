"""Rewinding a conversation, and restoring what was rewound."""

from datetime import datetime
from uuid import UUID

from ninja import Body, Field, Query, Router, Schema

from apps.api.base import ApiRequest, Page, Position, Strict, Text, page
from apps.api.contexts import MessageOut
from apps.contexts import access
from apps.contexts.models import Json, Rewind
from apps.errors import Refusal
from apps.rewinds import access as rewinds
from apps.rewinds import previews, services

router = Router(tags=["rewinds"])


class Seen(Strict):
    revision: int | None = Field(
        default=None, description="A preview's. 409 if that no longer holds."
    )


class Target(Schema):
    message_id: int = Field(description="One of the user's.")


class NewRewind(Seen):
    message_id: int = Field(description="One of the user's.")
    text: Text | None = Field(None, description="A message to send in its place.")
    attachments: list[Text] | None = Field(None, description="For `text`. By default, its own.")


class RewindOut(Schema):
    id: UUID
    request: str = Field(description="How the user's first message in it starts.")
    created_at: datetime


class FileOut(Schema):
    path: str
    kind: str
    added: int
    removed: int


class PreviewOut(Schema):
    revision: int
    message_count: int
    plan_ids: list[UUID]
    files: list[FileOut]
    overwritten: list[str] = Field(description="Files in which the user's own edits are replaced.")
    also: list[str] = Field(description="What else changes.")
    stays: list[str] = Field(description="What can't be taken back.")

    @staticmethod
    def resolve_plan_ids(preview: previews.Preview) -> list[UUID]:
        return [plan.pk for plan in preview.plans]


class RewoundOut(Schema):
    messages: list[MessageOut]
    preview: PreviewOut = Field(description="Of restoring it.")


@router.get("/{context_id}/rewind", response=PreviewOut)
def preview(request: ApiRequest, context_id: UUID, target: Query[Target]) -> previews.Preview:
    context = access.context(request.auth, context_id)
    return previews.of_rewind(context, rewinds.message(context, target.message_id))


@router.post("/{context_id}/rewind", response=RewindOut)
def rewind(request: ApiRequest, context_id: UUID, body: NewRewind) -> Rewind:
    context = access.context(request.auth, context_id)
    message = rewinds.message(context, body.message_id)
    if body.text is not None:
        attachments = message.attachments if body.attachments is None else body.attachments
        return services.edit(context, message, body.text, attachments, body.revision)
    if body.attachments:
        raise Refusal("Attachments need a message. Give `text` too, which may be empty.")
    return services.rewind(context, message, body.revision)


@router.get("/{context_id}/rewinds", response=Page[RewindOut])
def list_rewinds(request: ApiRequest, context_id: UUID, position: Query[Position]) -> object:
    """Those that can be restored now."""
    return page(request, rewinds.restorable(access.context(request.auth, context_id)), position)


@router.get("/{context_id}/rewinds/{rewind_id}", response=RewoundOut)
def get_rewind(request: ApiRequest, context_id: UUID, rewind_id: UUID) -> Json:
    context = access.context(request.auth, context_id)
    found = rewinds.rewind(context, rewind_id)
    return {"messages": previews.messages_in(found), "preview": previews.of_restore(context, found)}


@router.post("/{context_id}/rewinds/{rewind_id}/restore", response=RewindOut)
def restore(
    request: ApiRequest,
    context_id: UUID,
    rewind_id: UUID,
    body: Body[Seen] = Seen(),  # noqa: B008
) -> Rewind:
    """The answer is the rewind that holds what had taken its place."""
    context = access.context(request.auth, context_id)
    return services.restore(context, rewinds.rewind(context, rewind_id), body.revision)

from datetime import datetime
from uuid import UUID

from ninja import Query, Router, Schema

from apps.api.auth import ApiRequest
from apps.api.pages import Page, Position, page
from apps.inbox import items

router = Router(tags=["inbox"])


class ItemOut(Schema):
    kind: items.Kind
    context_id: UUID
    question_id: UUID | None
    plan_id: UUID | None
    text: str
    detail: str
    since: datetime


@router.get("/inbox", response=Page[ItemOut])
def list_inbox(request: ApiRequest, position: Query[Position]) -> dict[str, object]:
    return page(request, items.of(request.auth), position)

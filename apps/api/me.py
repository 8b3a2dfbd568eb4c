"""A user's own settings, inbox and calendar."""

from datetime import datetime
from uuid import UUID

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import StrictBool

from apps.accounts import services
from apps.api.base import ApiRequest, Page, Position, Strict, Text, page
from apps.calendars import feeds
from apps.inbox import items, notices

_ICALENDAR = {"content": {"text/calendar": {"schema": {"type": "string"}}}}
router = Router(tags=["me"])


class Me(Schema):
    username: str
    timezone: str
    shows_narration: bool


class MeChange(Strict):
    timezone: Text | None = Field(None, description="A name such as Europe/Berlin.")
    shows_narration: StrictBool | None = Field(None, description="True turns the filter off.")


@router.get("/me", response=Me)
def get_me(request: ApiRequest) -> Me:
    user = request.auth
    return Me(username=user.username, timezone=user.zone.key, shows_narration=user.shows_narration)


@router.patch("/me", response=Me)
def change_me(request: ApiRequest, change: MeChange) -> Me:
    if change.timezone is not None:
        services.set_zone(request.auth, change.timezone)
    if change.shows_narration is not None:
        services.show_narration(request.auth, change.shows_narration)
    return get_me(request)


class ItemOut(Schema):
    kind: items.Kind
    context_id: UUID | None
    notice_id: UUID | None = Field(description="Set if the item can be dismissed.")
    question_id: UUID | None
    plan_id: UUID | None
    text: str
    detail: str
    since: datetime


@router.get("/inbox", tags=["inbox"], response=Page[ItemOut])
def list_inbox(request: ApiRequest, position: Query[Position]) -> dict[str, object]:
    return page(request, items.of(request.auth), position)


@router.delete("/inbox/{notice_id}", tags=["inbox"], response={204: None})
def dismiss_notice(request: ApiRequest, notice_id: UUID) -> None:
    notices.dismiss(request.auth, notice_id)


@router.get("/calendar.ics", tags=["calendar"], openapi_extra={"responses": {200: _ICALENDAR}})
def get_calendar(request: ApiRequest) -> HttpResponse:
    return feeds.response(request.auth)

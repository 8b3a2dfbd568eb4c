from ninja import Field, Router, Schema
from pydantic import StrictBool

from apps.accounts import services
from apps.api.auth import ApiRequest
from apps.api.schemas import Strict, Text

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

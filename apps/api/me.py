from ninja import Field, Router, Schema
from pydantic import ConfigDict

from apps.accounts import services
from apps.api.auth import ApiRequest
from apps.api.schemas import Text

router = Router(tags=["me"])


class Me(Schema):
    username: str
    timezone: str


class MeChange(Schema):
    model_config = ConfigDict(extra="forbid")

    timezone: Text = Field(description="A name such as Europe/Berlin.")


@router.get("/me", response=Me)
def get_me(request: ApiRequest) -> Me:
    return Me(username=request.auth.username, timezone=request.auth.zone.key)


@router.patch("/me", response=Me)
def change_me(request: ApiRequest, change: MeChange) -> Me:
    services.set_zone(request.auth, change.timezone)
    return get_me(request)

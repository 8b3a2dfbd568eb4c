from django.http import HttpResponse
from ninja import Router

from apps.api.auth import ApiRequest
from apps.calendars import feeds

router = Router(tags=["calendar"])

_ICALENDAR = {"content": {"text/calendar": {"schema": {"type": "string"}}}}


@router.get("/calendar.ics", openapi_extra={"responses": {200: _ICALENDAR}})
def get_calendar(request: ApiRequest) -> HttpResponse:
    return feeds.response(request.auth)

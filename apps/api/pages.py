"""Lists come a page at a time, oldest first."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from django.conf import settings
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja import Field, Schema

PAGE_SIZE = 200
T = TypeVar("T")


class Page(Schema, Generic[T]):
    items: list[T]
    next: str | None


class Position(Schema):
    offset: int = Field(0, ge=0, le=2**31)


def page(
    request: HttpRequest,
    rows: QuerySet[Model] | list[T],
    position: Position,
    add_details: Callable[[list[Any]], None] = lambda _: None,
) -> dict[str, object]:
    """`add_details` is given the page's rows, to fetch for all at once what each will need."""
    end = position.offset + PAGE_SIZE
    items = list(rows[position.offset : end + 1])
    query = urlencode(request.GET.dict() | {"offset": end})
    # Behind a proxy, the request's own scheme and host may not be the ones that the caller used.
    address = request.build_absolute_uri(f"{settings.AGENTCHAT_URL}{request.path}?{query}")
    following = address if len(items) > PAGE_SIZE else None
    add_details(items := items[:PAGE_SIZE])
    return {"items": items, "next": following}

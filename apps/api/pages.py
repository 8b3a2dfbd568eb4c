"""Lists come a page at a time, oldest first."""

from typing import Generic, TypeVar
from urllib.parse import urlencode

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


def page(request: HttpRequest, rows: QuerySet[Model], position: Position) -> dict[str, object]:
    end = position.offset + PAGE_SIZE
    items = list(rows[position.offset : end + 1])
    query = urlencode(request.GET.dict() | {"offset": end})
    following = request.build_absolute_uri(f"?{query}") if len(items) > PAGE_SIZE else None
    return {"items": items[:PAGE_SIZE], "next": following}

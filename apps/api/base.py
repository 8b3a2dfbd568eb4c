"""What the routes share: the request's type, the rules for bodies, and paging."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import urlencode

from django.conf import settings
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja import Field, Schema
from pydantic import BeforeValidator, ConfigDict

from apps.accounts.models import User
from apps.text import clean

BYTES = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}
PAGE_SIZE = 200
T = TypeVar("T")
Text = Annotated[str, BeforeValidator(lambda v: clean(v) if isinstance(v, str) else v)]
Keys = Annotated[list[str], BeforeValidator(list)]
"""The keys of a stored dict, as a list."""


class Strict(Schema):
    # A misspelt `skip`, for one, would otherwise run the very steps that it names.
    model_config = ConfigDict(extra="forbid")


class ApiRequest(HttpRequest):
    auth: User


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
    """Return one page. `add_details` gets its rows, to fetch what they need all at once."""
    end = position.offset + PAGE_SIZE
    items = list(rows[position.offset : end + 1])
    query = urlencode(request.GET.dict() | {"offset": end})
    # Behind a proxy, the request's own scheme and host may not be the ones that the caller used.
    address = request.build_absolute_uri(f"{settings.AGENTCHAT_URL}{request.path}?{query}")
    following = address if len(items) > PAGE_SIZE else None
    add_details(items := items[:PAGE_SIZE])
    return {"items": items, "next": following}

"""The list of a user's conversations."""

from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.contexts import search
from apps.contexts.models import Context
from apps.plans.status import with_status
from apps.sql import Prepared

MAX_LISTED = 100


def listing(user: User, query: str = "") -> dict[str, object]:
    rows = list(_matching(user.pk, query)) if query else _newest(user.pk)
    today, zone = timezone.localdate(), timezone.get_current_timezone()
    groups: dict[str, list[Context]] = {}
    for context in rows[:MAX_LISTED]:
        is_today = context.updated_at.astimezone(zone).date() == today
        groups.setdefault("Today" if is_today else "Earlier", []).append(context)
    return {"groups": groups, "query": query.strip(), "more": len(rows) > MAX_LISTED}


def _matching(user_id: int, query: str) -> QuerySet[Context]:
    found = with_status(search.matching(user_id, query))
    return found.only("title", "updated_at").order_by("-updated_at")[: MAX_LISTED + 1]


@Prepared
def _newest(user_id: int) -> QuerySet[Context]:
    return _matching(user_id, "")

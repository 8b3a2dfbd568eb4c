"""The list of a user's conversations."""

from django.utils import timezone

from apps.accounts.models import User
from apps.contexts.models import Context
from apps.plans.status import with_status

MAX_LISTED = 100


def listing(user: User, query: str = "") -> dict[str, object]:
    found = with_status(Context.objects.owned_by(user).matching(query)).order_by("-updated_at")
    rows = list(found[: MAX_LISTED + 1])
    groups: dict[str, list[Context]] = {}
    for context in rows[:MAX_LISTED]:
        today = timezone.localdate(context.updated_at) == timezone.localdate()
        groups.setdefault("Today" if today else "Earlier", []).append(context)
    return {"groups": groups, "query": query.strip(), "more": len(rows) > MAX_LISTED}

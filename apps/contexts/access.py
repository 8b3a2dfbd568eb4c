from uuid import UUID

from django.db.models import QuerySet

from apps.accounts.models import User
from apps.contexts.models import Context
from apps.errors import Missing
from apps.sql import Prepared


def context(user: User, context_id: UUID) -> Context:
    """The one way from a request to a conversation. Someone else's looks like none at all."""
    if not (found := _owned.first(user.pk, context_id)):
        raise Missing("There is no such conversation.")
    found.owner = user
    return found


@Prepared
def _owned(user_id: int, context_id: UUID) -> QuerySet[Context]:
    return Context.objects.owned_by(user_id).filter(pk=context_id)

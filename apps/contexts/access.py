from uuid import UUID

from apps.accounts.models import User
from apps.contexts.models import Context
from apps.errors import Missing


def context(user: User, context_id: UUID) -> Context:
    """The one way from a request to a conversation. Someone else's looks like none at all."""
    owned = Context.objects.owned_by(user).select_related("owner")
    if found := owned.filter(pk=context_id).first():
        return found
    raise Missing("There is no such conversation.")

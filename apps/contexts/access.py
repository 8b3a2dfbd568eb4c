from uuid import UUID

from apps.accounts.models import User
from apps.contexts.models import Context
from apps.errors import Missing


def context(user: User, context_id: UUID) -> Context:
    """The one way from a request to a conversation. Someone else's looks like none at all."""
    try:
        found = Context.objects.owned_by(user).get(pk=context_id)
    except Context.DoesNotExist:
        raise Missing("There is no such conversation.") from None
    found.owner = user
    return found

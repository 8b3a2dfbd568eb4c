from uuid import UUID

from django.db.models import Q, QuerySet

from apps.accounts.models import User
from apps.errors import Missing
from apps.saved_plans import shipped
from apps.saved_plans.models import Template


def stored(user: User) -> QuerySet[Template]:
    """The user's own, and those shared with the team."""
    return Template.objects.filter(Q(owner=user) | Q(shared=True)).select_related("owner")


def template(user: User, template_id: UUID, *, to_change: bool = False) -> Template:
    """The one way from a request to a template. Someone else's private one looks like none."""
    found = shipped.by_id().get(template_id) or stored(user).filter(pk=template_id).first()
    if not found:
        raise Missing("There is no such template. It may have been deleted or made private.")
    if to_change and found.owner_id != user.pk:
        raise Missing("You have no such template. Only its owner can change one.")
    return found

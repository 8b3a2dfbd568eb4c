from uuid import UUID

from django.db.models import QuerySet

from apps.accounts.models import User
from apps.errors import Missing
from apps.plans import versions
from apps.plans.models import Plan


def plans(user: User) -> QuerySet[Plan]:
    return Plan.objects.filter(context__owner=user)


def plan(user: User, plan_id: UUID, *, or_to_review: bool = False) -> Plan:
    """The one way from a request to a plan. Someone else's looks like none at all.

    A reviewer may be given any of its versions, and must be shown nothing that it leads to.
    """
    found = Plan.objects.select_related("context__owner").filter(pk=plan_id).first()
    if found and (found.context.owner_id == user.pk or (or_to_review and _reviews(user, found))):
        return found
    raise Missing("There is no such plan.")


def _reviews(user: User, plan: Plan) -> bool:
    return versions.latest(plan).reviews.standing().filter(reviewer=user).exists()

from uuid import UUID

from django.db.models import QuerySet

from apps.accounts.models import User
from apps.errors import Missing
from apps.plans.models import Plan


def plans(user: User) -> QuerySet[Plan]:
    return Plan.objects.filter(context__owner=user)


def plan(user: User, plan_id: UUID) -> Plan:
    """The one way from a request to a plan. Someone else's looks like none at all."""
    if found := plans(user).select_related("context__owner").filter(pk=plan_id).first():
        return found
    raise Missing("There is no such plan.")

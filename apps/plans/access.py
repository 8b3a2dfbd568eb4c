from uuid import UUID

from django.db.models import Q, QuerySet

from apps.accounts.models import User
from apps.errors import Missing
from apps.plans.models import Plan, Review


def plans(user: User, *, or_to_review: bool = False) -> QuerySet[Plan]:
    """The user's own plans and, if asked for, the versions that they were asked to review."""
    return Plan.objects.standing().filter(_visible(user, or_to_review))


def _visible(user: User, or_to_review: bool) -> Q:
    asked = Review.objects.standing().filter(reviewer=user).values("plan")
    return Q(context__owner=user) | (Q(pk__in=asked) if or_to_review else Q())


def plan(user: User, plan_id: UUID, *, or_to_review: bool = False) -> Plan:
    """Return a plan that the user may see, or raise Missing, just as if it didn't exist.

    A reviewer may see the plan only. Never show them its conversation or its workspace.
    """
    visible = Plan.objects.filter(_visible(user, or_to_review)).select_related("context__owner")
    if found := visible.filter(pk=plan_id).first():
        return found
    raise Missing("There is no such plan.")

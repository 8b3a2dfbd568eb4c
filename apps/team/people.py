"""What administrators do to accounts. `leaving` has what follows from a deactivation."""

from decimal import Decimal

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from apps.accounts.models import User
from apps.audit import trail
from apps.errors import Missing, Refusal, Stale
from apps.runs.models import Spend
from apps.runs.services import allowances
from apps.text import dollars


def everyone() -> QuerySet[User]:
    """Each with `spent` this month, or None."""
    spend = Spend.objects.filter(user=OuterRef("pk"), month=allowances.this_month())
    people = User.objects.annotate(spent=Subquery(spend.values("usd")))
    return people.order_by("-is_active", "username")


def person(user_id: int) -> User:
    if found := everyone().filter(pk=user_id).first():
        return found
    raise Missing("There is no such user.")


@transaction.atomic
def set_active(by: User, user: User, active: bool) -> None:
    if by == user and not active:
        raise Refusal("You can't deactivate yourself. Ask another administrator.")
    # Two administrators who deactivate each other at once would leave none.
    both = User.objects.filter(pk__in=[by.pk, user.pk]).order_by("pk")
    is_active = dict(both.select_for_update(no_key=True).values_list("pk", "is_active"))
    if not is_active[by.pk]:
        raise Stale("Your own account has been deactivated.")
    if is_active[user.pk] != active:
        user.is_active = active
        user.save(update_fields=["is_active"])
        action = trail.Action.REACTIVATED if active else trail.Action.DEACTIVATED
        trail.record(by, action, None, user.username)


@transaction.atomic
def set_limits(by: User, user: User, monthly_cap_usd: Decimal | None, max_runs: int | None) -> None:
    user.monthly_cap_usd, user.max_runs = monthly_cap_usd, max_runs
    user.save(update_fields=["monthly_cap_usd", "max_runs"])
    cap = "none" if monthly_cap_usd is None else dollars(monthly_cap_usd)
    details = f"Monthly cap: {cap}\nRuns at once: {max_runs or 'the default'}"
    trail.record(by, trail.Action.LIMITED, None, user.username, details)

"""What administrators do to accounts, and what ends when one is deactivated."""

from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import chain

from django.db import transaction
from django.db.models import OuterRef, Q, QuerySet, Subquery

from apps.accounts import alerts
from apps.accounts.models import User
from apps.accounts.services import end_logins
from apps.audit import trail
from apps.calendars import feeds
from apps.connectors.services import sign_out_everywhere
from apps.contexts.revisions import changing
from apps.errors import Missing, Refusal, Stale
from apps.plans.models import Plan, Review
from apps.plans.services import reviews
from apps.runs.models import Run, Spend
from apps.runs.services import allowances, requests
from apps.team.models import Invitation
from apps.text import dollars

DEACTIVATED = "Your account was deactivated."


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


def apply_active_flag(user: User) -> None:
    """`User.save` calls this when it saves `is_active`, so the admin and scripts get it too."""
    if not user.is_active:
        end_logins(user)
        feeds.reset(user)
        user.schedules.all().pause(DEACTIVATED)
        unused = user.invitations.filter(status=Invitation.Status.OPEN)
        unused.update(status=Invitation.Status.REVOKED)
        # Starting a run locks its conversation and then its user, so release the user first.
        transaction.on_commit(partial(_stop_runs, user))
        transaction.on_commit(partial(_end_approvals, user))
        sign_out_everywhere(user)
    # The inboxes of both sides of a review depend on whether this user is active.
    shared = Review.objects.awaited().filter(Q(reviewer=user) | Q(plan__context__owner=user))
    alerts.on_commit(*chain(*shared.values_list("reviewer", "plan__context__owner")))


def _end_approvals(user: User) -> None:
    """End the approvals that the user gave. They stay ended if the account is reactivated."""
    given = user.reviews.filter(status=Review.Status.APPROVED).select_related("plan__context")
    for review in list(given.filter(plan__status__in=[*Plan.STARTABLE, Plan.Status.RUNNING])):
        with suppress(Missing):
            with changing(review.plan.context_id):
                reviews.outdate(Plan.objects.filter(pk=review.plan_id), reviewer=user)
                # `outdate` skips running plans, so an approval that is left belongs to one.
                is_running = given.filter(pk=review.pk).update(status=Review.Status.LAPSED)
            if is_running:
                requests.stop(review.plan.context)


def _stop_runs(user: User) -> None:
    for run in list(Run.objects.unfinished().filter(context__owner=user).select_related("context")):
        with suppress(Missing):
            requests.stop(run.context)

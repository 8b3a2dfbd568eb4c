"""What ends with a user's account. `User.save` calls this, so the admin and scripts get it too."""

from contextlib import suppress
from functools import partial
from itertools import chain

from django.db import transaction
from django.db.models import Q

from apps.accounts import alerts
from apps.accounts.models import User
from apps.accounts.services import end_logins
from apps.calendars import feeds
from apps.contexts.revisions import changing
from apps.errors import Missing
from apps.plans.models import Plan, Review
from apps.plans.services import reviews
from apps.runs.models import Run
from apps.runs.services import requests
from apps.team.models import Invitation


def apply_active_flag(user: User) -> None:
    """Called whenever an existing user's `is_active` is saved."""
    if not user.is_active:
        _shut_out(user)
    _alert_partners_in_review(user)


def _shut_out(user: User) -> None:
    end_logins(user)
    feeds.reset(user)
    user.invitations.filter(status=Invitation.Status.OPEN).update(status=Invitation.Status.REVOKED)
    # Starting a run locks its conversation and then its user, so don't hold the user meanwhile.
    transaction.on_commit(partial(_stop_runs, user))
    transaction.on_commit(partial(_end_approvals, user))


def _end_approvals(user: User) -> None:
    """They stay ended if the account is reactivated."""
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


def _alert_partners_in_review(user: User) -> None:
    """Their inboxes depend on whether this user is active."""
    shared = Review.objects.awaited().filter(Q(reviewer=user) | Q(plan__context__owner=user))
    alerts.on_commit(*chain(*shared.values_list("reviewer", "plan__context__owner")))

"""Links by which newcomers make their own accounts."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import Group
from django.db import IntegrityError, transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.accounts.services import digest
from apps.audit import trail
from apps.errors import Missing, Refusal, Stale
from apps.team.models import Invitation

DAYS = 7
MAX_OPEN = 100
_ASK_AGAIN = "Ask an administrator for a new one."


@transaction.atomic
def create(inviter: User, note: str, group: Group | None = None) -> str:
    """Return the link's secret, which can't be read again."""
    if Invitation.objects.open().count() >= MAX_OPEN:
        raise Refusal(f"{MAX_OPEN} invitations can be open at once. Revoke one first.")
    code = secrets.token_urlsafe(32)
    expires_at = timezone.now() + timedelta(days=DAYS)
    invitation = inviter.invitations.create(
        note=note, group=group, digest=digest(code), expires_at=expires_at
    )
    details = f"Group: {group}" if group else ""
    trail.record(inviter, trail.Action.INVITED, None, str(invitation), details)
    return code


@transaction.atomic
def revoke(by: User, invitation_id: int) -> None:
    row = Invitation.objects.filter(pk=invitation_id)
    if row.open().update(status=Invitation.Status.REVOKED):
        trail.record(by, trail.Action.REVOKED, None, str(row.get()))
    elif row.filter(status=Invitation.Status.USED).exists():
        raise Stale("This invitation has been used. Deactivate the account instead.")


def find(code: str) -> Invitation:
    """Return the invitation if it can still be used, or say why not."""
    if not (invitation := Invitation.objects.filter(digest=digest(code)).first()):
        raise Missing("There is no such invitation. Check that you have the whole link.")
    if invitation.status == Invitation.Status.USED:
        raise Missing("This invitation has been used. If that was you, log in.")
    if invitation.status == Invitation.Status.REVOKED:
        raise Missing(f"This invitation has been revoked. {_ASK_AGAIN}")
    if invitation.expires_at <= timezone.now():
        raise Missing(f"This invitation has expired, as each does after {DAYS} days. {_ASK_AGAIN}")
    return invitation


@transaction.atomic
def accept(invitation: Invitation, username: str, password: str) -> User:
    # Two people can submit at once; the row count picks the winner.
    if not Invitation.objects.open().filter(pk=invitation.pk).update(status=Invitation.Status.USED):
        raise Missing(f"This invitation is no longer open. {_ASK_AGAIN}")
    try:
        user = User.objects.create_user(username, password=password)
    except IntegrityError:
        raise Stale("Someone has just taken that name. Go back, and choose another.") from None
    if invitation.group:
        user.groups.add(invitation.group)
    details = f"Invited by {invitation.inviter}"
    trail.record(user, trail.Action.JOINED, None, str(invitation), details)
    return user

from typing import Self

from django.contrib.auth.models import Group
from django.db import models
from django.utils import timezone

from apps.accounts.models import User


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def open(self) -> Self:
        return self.filter(status=Invitation.Status.OPEN, expires_at__gt=timezone.now())


class Invitation(models.Model):
    """A link that makes one account. Only its digest is kept."""

    class Status(models.TextChoices):
        OPEN = "open"
        USED = "used"
        REVOKED = "revoked"

    note = models.CharField(max_length=100, help_text="Who it is for.")
    digest = models.CharField(max_length=64, unique=True)
    inviter = models.ForeignKey(User, models.PROTECT, related_name="invitations")
    group = models.ForeignKey(Group, models.SET_NULL, null=True, related_name="+")
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    expires_at = models.DateTimeField()

    objects = InvitationQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Invitation for {self.note}"

from datetime import timedelta

from django.db import models
from django.utils import timezone


class Checkup(models.Model):
    """The latest checks that were started on the set-up page. There is at most one row."""

    LEASE = timedelta(seconds=30)

    started_at = models.DateTimeField(null=True)
    lease_expires_at = models.DateTimeField(
        null=True, help_text="Empty once the checks have ended."
    )
    findings = models.JSONField(default=list)
    summary = models.TextField(blank=True)

    def __str__(self) -> str:
        return "The latest checks"

    @property
    def is_running(self) -> bool:
        return bool(self.lease_expires_at and self.lease_expires_at > timezone.now())

from django.db import models

from apps.accounts.models import User


class Record(models.Model):
    """It copies what it needs, so it outlives the conversation and the people in it."""

    class Action(models.TextChoices):
        EXECUTED = "executed", "Executed a plan"
        RESUMED = "resumed", "Resumed a plan"
        EDITED = "edited", "Edited a plan"
        ASKED = "asked", "Asked for a review"
        WITHDREW = "withdrew", "Withdrew a review"
        APPROVED = "approved", "Approved a plan"
        OBJECTED = "objected", "Asked for changes"
        ALLOWED = "allowed"
        ALLOWED_PREFIX = "allowed_prefix", "Allowed a command prefix"
        DENIED = "denied"
        CORRECTED = "corrected", "Corrected a step"
        WAIVED = "waived", "Accepted a step despite its check"
        APPROVED_FIX = "approved_fix", "Approved a correction"
        DECLINED_FIX = "declined_fix", "Declined a correction"
        RECOVERED = "recovered", "Settled a cut-off call"
        PUSHED = "pushed"
        OPENED_REQUEST = "opened_request", "Opened a pull request"
        UPDATED = "updated", "Updated from the source"
        APPLIED = "applied"
        UNDID = "undid"
        REDID = "redid"
        REWOUND = "rewound"
        RESTORED = "restored", "Restored what was rewound"
        EDITED_FILE = "edited_file", "Edited a file"
        REVERTED = "reverted", "Reverted a file"
        INVITED = "invited", "Made an invitation"
        REVOKED = "revoked", "Revoked an invitation"
        JOINED = "joined"
        DEACTIVATED = "deactivated", "Deactivated a user"
        REACTIVATED = "reactivated", "Reactivated a user"
        LIMITED = "limited", "Set a user's limits"
        ALLOWED_HOST = "allowed_host", "Allowed a host"
        REMOVED_HOST = "removed_host", "Removed a host"
        SWITCHED_WEB = "switched_web", "Switched web search and fetch"
        SET_WEB_DOMAINS = "set_web_domains", "Set a project's web domains"
        SCHEDULED = "scheduled", "Approved a schedule"
        RESUMED_SCHEDULE = "resumed_schedule", "Resumed a schedule"
        UNSCHEDULED = "unscheduled", "Deleted a schedule"

    at = models.DateTimeField("when", auto_now_add=True, db_index=True)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    username = models.CharField("who", max_length=150, default="")
    action = models.CharField(max_length=16, choices=Action)
    subject = models.TextField("what")
    details = models.TextField(blank=True)
    owner = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    owner_name = models.CharField("conversation's owner", max_length=150, default="")
    conversation = models.UUIDField(null=True, db_index=True)
    title = models.CharField("conversation's title", max_length=200, blank=True)

    def __str__(self) -> str:
        return f"Record {self.pk}"

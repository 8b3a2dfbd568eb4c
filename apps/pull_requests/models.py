from django.db import models
from django.utils import timezone

from apps.contexts.models import Context, Message
from apps.forges.hosts import Remote


class PullRequest(models.Model):
    """A request on a forge, as it was when it was last read."""

    class State(models.TextChoices):
        OPEN = "open"
        DRAFT = "draft"
        MERGED = "merged"
        CLOSED = "closed"

    context = models.ForeignKey(Context, models.CASCADE, related_name="pull_requests")
    kind = models.CharField(max_length=16)
    host = models.TextField()
    path = models.TextField(help_text="The repository's.")
    number = models.PositiveIntegerField()
    branch = models.TextField()
    base = models.TextField()
    title = models.TextField()
    state = models.CharField(max_length=16, choices=State)
    commit = models.CharField(max_length=64)
    checks = models.JSONField(default=list)
    comments = models.JSONField(default=list)
    problem = models.TextField(blank=True, help_text="Why the last reading is incomplete.")
    read_at = models.DateTimeField(null=True, help_text="When the last reading began.")
    paused_until = models.DateTimeField(default=timezone.now, help_text="By a rate limit.")
    created_at = models.DateTimeField(auto_now_add=True)
    opened_at = models.DateTimeField(default=timezone.now, help_text="Or last adopted.")

    class Meta:
        ordering = ["-opened_at", "-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["context", "host", "path", "number"], name="one_row_per_request"
            )
        ]

    def __str__(self) -> str:
        return f"{'!' if self.kind == 'gitlab' else '#'}{self.number}"

    @property
    def remote(self) -> Remote:
        return Remote(self.kind, self.host, self.path)

    @property
    def url(self) -> str:
        return self.remote.link(self.number)

    @property
    def is_open(self) -> bool:
        return self.state in (self.State.OPEN, self.State.DRAFT)


class Handover(models.Model):
    """Comments and failed checks that one message gave to the agent."""

    request = models.ForeignKey(PullRequest, models.CASCADE, related_name="handovers")
    message = models.OneToOneField(Message, models.CASCADE, related_name="+")
    keys = models.JSONField()

    def __str__(self) -> str:
        return f"Handover {self.pk}"

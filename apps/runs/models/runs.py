from typing import NamedTuple, Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.contexts.models import Context, Rewindable
from apps.sql import QuickModel


class Outcome(models.TextChoices):
    COMPLETED = "completed"
    STOPPED = "stopped"
    MAX_ITERATIONS = "max_iterations"
    REFUSED = "refused"
    FAILED = "failed"


class Ending(NamedTuple):
    outcome: Outcome
    notice: str = ""


class RunQuerySet(models.QuerySet["Run"]):
    def of_agent(self) -> Self:
        return self.filter(is_edit=False)

    def unfinished(self) -> Self:
        return self.exclude(status=Run.Status.FINISHED)

    def claimable(self) -> Self:
        """Runs that nobody has taken up, or whose holder has stopped renewing the lease."""
        expired = Q(status=Run.Status.RUNNING, lease_expires_at__lt=timezone.now())
        return self.filter(Q(status=Run.Status.QUEUED) | expired)


class Run(QuickModel, Rewindable):
    """The agent's work from a request to its answer."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        FINISHED = "finished"

    UNANSWERED = "The work ended before the agent read your last message, so it has no answer yet."

    context = models.ForeignKey(Context, models.CASCADE, related_name="runs")
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED, db_index=True)
    outcome = models.CharField(max_length=16, choices=Outcome, blank=True)
    lease_expires_at = models.DateTimeField(null=True)
    generation = models.PositiveIntegerField(default=0, help_text="Rises with every claim.")
    takeovers = models.PositiveIntegerField(default=0, help_text="Claims of an expired lease.")
    stalls = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Takeovers in a row with no call finished between them."
    )
    calls_at_takeover = models.PositiveIntegerField(
        default=0, db_default=0, help_text="How many calls had finished by the last takeover."
    )
    woken = models.BooleanField(default=False, help_text="Something has happened since the claim.")
    wants_summary = models.BooleanField(default=False, help_text="A person has asked for one.")
    only_summary = models.BooleanField(default=False, help_text="It was started for that alone.")
    is_edit = models.BooleanField(
        default=False, db_default=False, help_text="It only holds a person's own edit of a file."
    )
    stop_revision = models.PositiveBigIntegerField(null=True, help_text="When Stop was pressed.")
    draft_revision = models.PositiveBigIntegerField(null=True, help_text="When the draft began.")
    draft = models.JSONField(default=dict, help_text="The reply so far, as fields of a Message.")
    note = models.TextField(blank=True, help_text="Why the user is being kept waiting.")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        permissions = [("stop_run", "Can stop anyone's run")]
        constraints = [
            models.UniqueConstraint(
                fields=["context"], condition=~Q(status="finished"), name="one_unfinished_run"
            )
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    @property
    def can_retry(self) -> bool:
        if self.outcome == Outcome.STOPPED:
            latest = self.context.messages.order_by("revision", "id").values_list("speaker", "text")
            return latest.last() == ("system", self.UNANSWERED)
        return self.outcome in (Outcome.FAILED, Outcome.MAX_ITERATIONS)


class WriteRetry(models.Model):
    """A write found the database locked, and was tried again. It outlives any conversation."""

    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Write retry {self.pk}"

from django.db import models

from apps.accounts.models import User
from apps.contexts.models import Context, Prefix
from apps.runs.models.runs import Run
from apps.sql import QuickModel


class ModelCall(QuickModel):
    """One attempt. Its request is not stored: it is the prefix and the messages to `revision`."""

    class Phase(models.TextChoices):
        TURN = "turn"
        STEP = "step"
        SUB_AGENT = "sub_agent"
        PLAN_WRITING = "plan_writing"
        SYNTHESIS = "synthesis"
        COMPACTION = "compaction"

    run = models.ForeignKey(Run, models.CASCADE, related_name="model_calls")
    context = models.ForeignKey(Context, models.CASCADE, related_name="model_calls")
    prefix = models.ForeignKey(Prefix, models.CASCADE, null=True, related_name="+")
    revision = models.PositiveBigIntegerField()
    phase = models.CharField(max_length=16, choices=Phase)
    model = models.CharField(max_length=200)
    started_at = models.DateTimeField(db_index=True)
    first_token = models.DurationField(null=True, help_text="From the start to the first delta.")
    duration = models.DurationField()
    retries = models.PositiveIntegerField(default=0, help_text="Failed attempts just before it.")
    may_use_tools = models.BooleanField(default=True)
    max_tokens = models.PositiveIntegerField(null=True, help_text="The most that it could write.")
    thinks = models.BooleanField(null=True, help_text="Whether it was asked to.")
    aside_json = models.TextField(blank=True, help_text="With no prefix: its system and messages.")
    options_json = models.TextField(
        blank=True, default="", db_default="", help_text="What else shaped its request."
    )
    request_id = models.CharField(
        max_length=100, blank=True, default="", db_default="", help_text="The service's own."
    )
    saved_revision = models.PositiveBigIntegerField(default=0, help_text="When it ended.")
    stop_reason = models.CharField(max_length=100, blank=True)
    error = models.TextField(blank=True)
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cache_read_tokens = models.PositiveIntegerField(default=0)
    cache_write_tokens = models.PositiveIntegerField(default=0)
    web_searches = models.PositiveIntegerField(default=0, db_default=0)
    cost_usd = models.DecimalField(max_digits=14, decimal_places=8, null=True)
    is_estimate = models.BooleanField(
        default=False, db_default=False, help_text="It was cut off, so its output is estimated."
    )
    events_json = models.TextField()

    def __str__(self) -> str:
        return f"{self.phase} call {self.pk}"


class Reservation(models.Model):
    """The most that a model call under way can cost. It holds only as long as its run's lease."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="reservations")
    generation = models.PositiveIntegerField()
    usd = models.DecimalField(max_digits=14, decimal_places=8)

    def __str__(self) -> str:
        return f"Reservation {self.pk}"


class Spend(models.Model):
    """What a user's model calls cost in one month. Deleting a conversation doesn't lower it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    month = models.DateField(help_text="Its first day, in UTC.")
    usd = models.DecimalField(max_digits=16, decimal_places=8, default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "month"], name="one_spend_a_month")]

    def __str__(self) -> str:
        return f"{self.user} in {self.month:%B %Y}"

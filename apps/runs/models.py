import json
import uuid
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple, Self

from django.db import models
from django.db.models import Q, Sum
from django.utils import timezone

from apps.contexts.models import Context, Json, Message, Prefix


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
    def unfinished(self) -> Self:
        return self.exclude(status=Run.Status.FINISHED)

    def claimable(self) -> Self:
        """Runs that nobody has taken up, or whose holder has stopped renewing the lease."""
        expired = Q(status=Run.Status.RUNNING, lease_expires_at__lt=timezone.now())
        return self.filter(Q(status=Run.Status.QUEUED) | expired)


class Run(models.Model):
    """The agent's work from a request to its answer."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        FINISHED = "finished"

    context = models.ForeignKey(Context, models.CASCADE, related_name="runs")
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED, db_index=True)
    outcome = models.CharField(max_length=16, choices=Outcome, blank=True)
    lease_expires_at = models.DateTimeField(null=True)
    generation = models.PositiveIntegerField(default=0, help_text="Rises with every claim.")
    takeovers = models.PositiveIntegerField(default=0, help_text="Claims of an expired lease.")
    woken = models.BooleanField(default=False, help_text="Something has happened since the claim.")
    wants_summary = models.BooleanField(default=False, help_text="A person has asked for one.")
    only_summary = models.BooleanField(default=False, help_text="It was started for that alone.")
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
        return self.outcome in (Outcome.FAILED, Outcome.MAX_ITERATIONS)


class ModelCallQuerySet(models.QuerySet["ModelCall"]):
    def usage(self) -> Json:
        """Totals, with cached tokens counted as input. A model with no price adds no cost."""
        sent = sum(
            map(models.F, ["cache_read_tokens", "cache_write_tokens"]), models.F("input_tokens")
        )
        totals = self.aggregate(sent=Sum(sent), received=Sum("output_tokens"), usd=Sum("cost_usd"))
        return {
            "input_tokens": totals["sent"] or 0,
            "output_tokens": totals["received"] or 0,
            "cost_usd": float(totals["usd"] or 0),
        }


class ModelCall(models.Model):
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
    saved_revision = models.PositiveBigIntegerField(default=0, help_text="When it ended.")
    stop_reason = models.CharField(max_length=100, blank=True)
    error = models.TextField(blank=True)
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cache_read_tokens = models.PositiveIntegerField(default=0)
    cache_write_tokens = models.PositiveIntegerField(default=0)
    cost_usd = models.DecimalField(max_digits=14, decimal_places=8, null=True)
    events_json = models.TextField()

    objects = ModelCallQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.phase} call {self.pk}"


class WriteRetry(models.Model):
    """A write found the database locked, and was tried again. It outlives any conversation."""

    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"Write retry {self.pk}"


class ToolCallQuerySet(models.QuerySet["ToolCall"]):
    def open(self) -> Self:
        return self.filter(status__in=ToolCall.OPEN)


class ToolCall(models.Model):
    """A call that a reply asked for, or with no `reply`, one that a plan spells out."""

    class Status(models.TextChoices):
        PENDING = "pending"
        WAITING = "waiting"
        STARTED = "started"
        DONE = "done"
        FAILED = "failed"
        DENIED = "denied"
        CANCELLED = "cancelled"
        UNKNOWN = "unknown"

    OPEN = (Status.PENDING, Status.WAITING, Status.STARTED)

    run = models.ForeignKey(Run, models.CASCADE, related_name="tool_calls")
    context = models.ForeignKey(Context, models.CASCADE, related_name="tool_calls", db_index=False)
    reply = models.ForeignKey(Message, models.CASCADE, null=True, related_name="tool_calls")
    child = models.OneToOneField(
        Context, models.SET_NULL, null=True, related_name="task", help_text="Its sub-agent's."
    )
    tool_use_id = models.TextField()
    name = models.TextField()
    arguments_json = models.TextField()
    read_only = models.BooleanField(help_text="Safe to run beside others, or again after a crash.")
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    result = models.TextField(blank=True, help_text="While it runs, the end of its output so far.")
    has_log = models.BooleanField(default=False)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    created_revision = models.PositiveBigIntegerField()
    revision = models.PositiveBigIntegerField()

    objects = ToolCallQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["context", "status"])]

    def __str__(self) -> str:
        return f"{self.name} {self.subject}".strip()

    @property
    def arguments(self) -> Json:
        return dict(json.loads(self.arguments_json))

    @property
    def is_planned(self) -> bool:
        return self.reply_id is None

    @property
    def went_wrong(self) -> bool:
        return self.status not in (*ToolCall.OPEN, ToolCall.Status.DONE)

    @property
    def subject(self) -> str:
        """The argument that tells this call from others of the same tool."""
        arguments = self.arguments
        names = (
            "command",
            "pattern",
            "action",
            "path",
            "glob",
            "question",
            "goal",
            "title",
            "description",
        )
        return next((str(arguments[name])[:200] for name in names if arguments.get(name)), "")

    @property
    def duration(self) -> timedelta | None:
        return self.finished_at - self.started_at if self.started_at and self.finished_at else None

    @property
    def log(self) -> Path:
        """Where the whole output is, when the result had to be cut."""
        return self.context.workspace.logs / f"{self.pk}.log"


class QuestionQuerySet(models.QuerySet["Question"]):
    def open(self) -> Self:
        return self.filter(status=Question.Status.OPEN)

    def shown_in(self, conversation: Context) -> Self:
        """Its own, and its sub-agents'."""
        return self.filter(run__context=conversation)


class Question(models.Model):
    """What only a person can settle. Its run waits for as long as it is open."""

    class Kind(models.TextChoices):
        CLARIFY = "clarify"
        APPROVE = "approve"

    class Severity(models.TextChoices):
        CRITICAL = "critical"
        MAJOR = "major"
        MINOR = "minor"

    class Status(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        WITHDRAWN = "withdrawn"

    ALLOW, DENY = "allow", "deny"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="questions")
    context = models.ForeignKey(
        Context, models.CASCADE, related_name="questions", help_text="The one that asks."
    )
    card = models.OneToOneField(Message, models.CASCADE, related_name="question")
    call = models.ForeignKey(ToolCall, models.CASCADE, null=True, related_name="questions")
    kind = models.CharField(max_length=16, choices=Kind)
    text = models.TextField()
    background = models.TextField(blank=True)
    severity = models.CharField(max_length=16, choices=Severity)
    options = models.JSONField(default=list, help_text="Each has a value, label and description.")
    default = models.TextField(blank=True)
    allow_custom = models.BooleanField()
    diff = models.TextField(blank=True, help_text="What the call would change.")
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    answer = models.TextField(blank=True, help_text="An option's value, or the user's own words.")
    answered_at = models.DateTimeField(null=True)
    revision = models.PositiveBigIntegerField()

    objects = QuestionQuerySet.as_manager()

    class Meta:
        ordering = ["card_id"]

    def __str__(self) -> str:
        return self.text

    def value_of(self, typed: str) -> str:
        """Return the value of the option that this text names, or ""."""
        names = {o[key].casefold(): o["value"] for key in ("label", "value") for o in self.options}
        exact = {option["value"]: option["value"] for option in self.options}
        return str(exact.get(typed.strip()) or names.get(typed.strip().casefold(), ""))

    @property
    def answer_label(self) -> str:
        return next((o["label"] for o in self.options if o["value"] == self.answer), self.answer)

    @property
    def answer_in_full(self) -> str:
        """The answer as the model is given it."""
        label = self.answer_label
        return self.answer if label == self.answer else f"{label} ({self.answer})"

    @property
    def exchange(self) -> str:
        return f"The user was asked: {self.text}\nThey answered: {self.answer_in_full}"

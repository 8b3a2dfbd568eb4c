from datetime import timedelta
from functools import cached_property
from typing import Literal

from django.db import models

from apps.contexts.models import Context
from apps.plans.models.plans import Plan
from apps.runs.models import ToolCall
from apps.tools.planning import PlannedStep


class Step(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        COMPLETED = "completed"
        FAILED = "failed"
        SKIPPED = "skipped"

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="steps")
    number = models.PositiveIntegerField(help_text="Its position, from 1.")
    spec_json = models.TextField()
    filled_json = models.TextField(blank=True, help_text="The same, with the approver's values.")
    corrected = models.JSONField(
        default=dict, db_default={}, help_text="The fields that corrections have replaced."
    )
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    unticked = models.BooleanField(default=False, help_text="The approver left it out.")
    result = models.TextField(blank=True, help_text="Its output, or why it failed or was skipped.")
    context = models.OneToOneField(
        Context,
        models.SET_NULL,
        null=True,
        related_name="step",
        help_text="Holds its calls and its sub-agent's messages, once it has started.",
    )
    check_call = models.ForeignKey(
        ToolCall, models.SET_NULL, null=True, related_name="+", help_text="Its latest check."
    )
    earlier = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="The step that it continues, in the last version that ran.",
    )
    done_in = models.PositiveIntegerField(
        null=True, help_text="The earlier version that did it, if it was kept."
    )
    kept_calls = models.ManyToManyField(
        ToolCall, related_name="kept_by", help_text="Earlier versions' effects that count as its."
    )
    kept_result = models.TextField(
        blank=True,
        default="",
        db_default="",
        help_text="An earlier version's sub-agent's, if this step began with only a new check.",
    )
    dropped = models.JSONField(
        default=list, db_default=[], help_text="Where it changed files that never left its layer."
    )
    check_tries = models.PositiveIntegerField(default=0, help_text="Failed checks handed back.")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    write_seconds = models.FloatField(default=0, help_text="Spent on storing its work.")
    started_revision = models.PositiveBigIntegerField(default=0)
    revision = models.PositiveBigIntegerField()

    class Meta:
        ordering = ["number"]

    def __str__(self) -> str:
        return f"Step {self.number}"

    @cached_property
    def spec(self) -> PlannedStep:
        """What is to be done, with every default, and with any values and corrections."""
        spec = PlannedStep.model_validate_json(self.filled_json or self.spec_json)
        return spec.model_copy(update=self.corrected) if self.corrected else spec

    @cached_property
    def as_proposed(self) -> PlannedStep:
        return PlannedStep.model_validate_json(self.spec_json)

    @property
    def as_corrected(self) -> PlannedStep:
        """With its accepted corrections, and its placeholders unfilled."""
        return self.as_proposed.model_copy(update=self.corrected)

    @property
    def needs_only_its_check(self) -> bool:
        """Whether an earlier version did its work, and no sub-agent has taken that up again."""
        return bool(self.kept_result) and not (self.context and self.context.messages.exists())

    @property
    def check_status(self) -> Literal["unchecked", "pending", "passed", "failed"]:
        if not self.check_call:
            return "pending" if self.spec.check else "unchecked"
        return "failed" if self.check_call.went_wrong else "passed"

    @property
    def can_be_corrected(self) -> bool:
        return bool(self.spec.check) or (self.spec.writes, self.spec.commands) != (None, None)

    @property
    def can_be_accepted(self) -> bool:
        """Whether a person can count it as done despite its check."""
        has_failed = self.status == Step.Status.FAILED and self.check_status == "failed"
        return has_failed and self.plan.can_resume

    @property
    def depends_on(self) -> list[str]:
        return self.spec.depends_on or []

    @property
    def duration(self) -> timedelta | None:
        return self.finished_at - self.started_at if self.started_at and self.finished_at else None

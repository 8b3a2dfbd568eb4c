import uuid
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models, transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import User
from apps.contexts.models import Context
from apps.errors import Missing
from apps.inbox import notices
from apps.plans.models import Plan
from apps.projects.models import Project
from apps.saved_plans.models import Template
from apps.schedules import cron

CLOCK_FAULT = timedelta(days=1)
"""A clock that goes back further than this was wrong before, so its times are not waited for."""


def lock_file(schedule_id: uuid.UUID) -> Path:
    return Path(settings.AGENTCHAT_DATA_DIR, "schedules", f"{schedule_id}.lock")


class ScheduleQuerySet(models.QuerySet["Schedule"]):
    def active(self) -> Self:
        return self.filter(pause_reason="")

    @transaction.atomic
    def pause(self, reason: str) -> None:
        """Pause those that are active, and tell each one's owner once."""
        for schedule in self.active().select_for_update(no_key=True):
            schedule.pause_reason, schedule.next_at = reason, None
            schedule.save(update_fields=["pause_reason", "next_at"])
            link = schedule.get_absolute_url()
            notices.post(schedule.owner_id, notices.Kind.PAUSED, schedule.name, reason, link)

    @transaction.atomic
    def await_approval(self, labels: list[str]) -> None:
        """Hold them, as someone other than their owners has changed these fields of the project."""
        for schedule in self.select_for_update(no_key=True):
            every = filter(None, [*schedule.project_changes.split(", "), *labels])
            schedule.project_changes = ", ".join(dict.fromkeys(every))
            schedule.save(update_fields=["project_changes"])


class Schedule(models.Model):
    """An approved version of a template, with all that it needs to run unattended."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, related_name="schedules")
    template_id = models.UUIDField(help_text="No foreign key, as built-in templates have no rows.")
    name = models.CharField(max_length=200, help_text="The template's, when it was approved.")
    proposal_json = models.TextField(help_text="The approved version. Only this ever runs.")
    project = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="schedules")
    project_changes = models.TextField(
        blank=True, default="", help_text="The fields that others have changed since the approval."
    )
    values = models.JSONField(default=dict, help_text="As they were entered.")
    budget_usd = models.TextField(blank=True, help_text="For each run. Empty for no limit.")
    reviewers = models.ManyToManyField(User, related_name="+", blank=True)
    opens_pull_request = models.BooleanField(default=False)
    cron = models.CharField(max_length=cron.MAX_CHARACTERS, blank=True)
    next_at = models.DateTimeField(null=True, db_index=True, help_text="None while paused.")
    counted_from = models.DateTimeField(default=timezone.now, help_text="No earlier time is due.")
    timezone = models.CharField(max_length=64, blank=True, help_text="The one `next_at` is for.")
    pause_reason = models.TextField(blank=True)
    failures = models.PositiveIntegerField(default=0, help_text="In a row.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ScheduleQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("schedule", args=[self.pk])

    @property
    def approved(self) -> Template:
        return Template(id=self.template_id, name=self.name, proposal_json=self.proposal_json)

    @property
    def paused(self) -> bool:
        return bool(self.pause_reason)

    @property
    def in_words(self) -> str:
        return cron.in_words(self.cron)

    @cached_property
    def upcoming(self) -> list[datetime]:
        """The next three times."""
        if not (first := self.next_in_owners_zone()):
            return []
        return [first, *islice(cron.times(self.cron, self.owner.zone, first), 2)]

    def next_in_owners_zone(self) -> datetime | None:
        if not self.next_at or self.timezone == self.owner.timezone:
            return self.next_at
        return cron.moved(
            self.cron, self.next_at, ZoneInfo(self.timezone or "UTC"), self.owner.zone
        )

    def count_from(self, now: datetime) -> None:
        """Set the next time. Missed ones are dropped, and a clock that went back repeats none."""
        if not now < self.counted_from <= now + CLOCK_FAULT:
            self.counted_from = now
        self.timezone = self.owner.timezone
        times = cron.times(self.cron, self.owner.zone, self.counted_from)
        self.next_at = None if self.paused else next(times, None)

    def locked(self) -> "Schedule":
        """Read the row again, and lock it until the transaction ends."""
        if found := Schedule.objects.select_for_update(no_key=True).filter(pk=self.pk).first():
            return found
        raise Missing("This schedule has been deleted.")


class ScheduledRun(models.Model):
    """One run of a schedule, from its claim to its report. It outlives its conversation."""

    class Status(models.TextChoices):
        STARTING = "starting"
        STARTED = "started", "Under way"
        COMPLETED = "completed"
        FAILED = "failed"
        STOPPED = "stopped"

    UNFINISHED = (Status.STARTING, Status.STARTED)
    MENDED = Q(is_resumable=True, plan__status=Plan.Status.COMPLETED)

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="runs")
    due_at = models.DateTimeField(null=True, help_text="None if it was started on request.")
    status = models.CharField(max_length=16, choices=Status, default=Status.STARTING)
    context = models.OneToOneField(
        Context, models.SET_NULL, null=True, related_name="scheduled_run"
    )
    plan = models.ForeignKey(Plan, models.SET_NULL, null=True, related_name="+")
    copies = models.PositiveSmallIntegerField(default=0, help_text="Tries at copying the source.")
    skipped = models.PositiveIntegerField(default=0, help_text="Times that came while it ran.")
    result = models.TextField(blank=True)
    is_resumable = models.BooleanField(
        default=False, help_text="It ended before its plan did, and is reported again if that does."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["schedule"],
                condition=Q(status__in=["starting", "started"]),
                name="one_unfinished_scheduled_run",
            )
        ]

    def __str__(self) -> str:
        return f"Scheduled run {self.pk}"

    @property
    def awaits_review(self) -> bool:
        is_proposed = self.plan is not None and self.plan.status == Plan.Status.PROPOSED
        return self.status == self.Status.STARTED and is_proposed

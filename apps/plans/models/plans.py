import uuid
from itertools import chain
from typing import Any, Self
from zoneinfo import ZoneInfo

from django.db import models, transaction
from django.db.models import Q
from django.utils import timezone

from apps.accounts import alerts
from apps.accounts.models import User
from apps.contexts.models import Context, Message, Rewindable, StandingManager
from apps.errors import Stale
from apps.plans import wording
from apps.runs.models import Run
from apps.tools.planning import Proposal


class PlanQuerySet(models.QuerySet["Plan"]):
    def standing(self) -> Self:
        return self.exclude(status=Plan.Status.REWOUND)

    def approved(self) -> Self:
        """Plans that started with colleagues' approval, even if it has lapsed since."""
        standing = ("open", "approved", "changes", "lapsed")
        return self.filter(started_at__isnull=False, reviews__status__in=standing)


PlanManager = StandingManager.from_queryset(PlanQuerySet)


class Plan(models.Model):
    """One version of a plan. What it says never changes: Refine or an edit makes the next."""

    class Status(models.TextChoices):
        PROPOSED = "proposed"
        SUPERSEDED = "superseded"
        RUNNING = "running"
        COMPLETED = "completed"
        FAILED = "failed"
        STOPPED = "stopped"
        REWOUND = "rewound"

    STARTABLE = (Status.PROPOSED, Status.FAILED, Status.STOPPED)
    """The statuses from which Execute or Resume can start a plan."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    context = models.ForeignKey(Context, models.CASCADE, related_name="plans")
    card = models.OneToOneField(Message, models.CASCADE, related_name="plan")
    version = models.PositiveIntegerField(default=1)
    previous = models.OneToOneField("self", models.CASCADE, null=True, related_name="next")
    goal = models.TextField()
    strategy = models.TextField(blank=True)
    estimated_time = models.TextField(blank=True)
    risks = models.JSONField(default=list)
    prerequisites = models.JSONField(default=list)
    placeholders = models.JSONField(default=list, help_text="The fields of its form.")
    values = models.JSONField(default=dict, help_text="What the approver filled in, as understood.")
    budget_usd = models.DecimalField(max_digits=14, decimal_places=8, null=True)
    allowed_usd = models.DecimalField(
        max_digits=14, decimal_places=8, null=True, help_text="The spend at which it next pauses."
    )
    spent_usd = models.DecimalField(
        max_digits=14, decimal_places=8, default=0, help_text="Counted only under a budget."
    )
    given_json = models.TextField(
        blank=True, default="", db_default="", help_text="Its terms as they were last entered."
    )
    terms_json = models.TextField(blank=True, help_text="What its reviewers were asked about.")
    terms_digest = models.CharField(max_length=64, blank=True, help_text="The same, as understood.")
    terms_zone = models.CharField(max_length=64, blank=True, help_text="Its owner's, at the time.")
    workspace_changes = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Since it was first reviewed or rehearsed."
    )
    template_name = models.CharField(max_length=200, blank=True, help_text="If it came from one.")
    edited = models.BooleanField(
        default=False, db_default=False, help_text="Its owner made it from the previous version."
    )
    status = models.CharField(max_length=16, choices=Status, default=Status.PROPOSED)
    feedback = models.TextField(blank=True, help_text="What Refine asked to have changed in it.")
    approver = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", help_text="None if it ran by itself."
    )
    run = models.ForeignKey(
        Run, models.SET_NULL, null=True, related_name="plans", help_text="The one that took it up."
    )
    runs = models.ManyToManyField(
        Run, related_name="worked_on", help_text="All that drafted it or carried it out."
    )
    requested_at = models.DateTimeField(null=True, help_text="When the user last spoke before it.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    started_at = models.DateTimeField(null=True, help_text="When it was first set going.")
    finished_at = models.DateTimeField(null=True)
    write_seconds = models.FloatField(default=0, help_text="Spent on starting and ending steps.")
    revision = models.PositiveBigIntegerField()

    objects = PlanManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["context", "status"],
                condition=Q(status__in=["proposed", "running"]),
                name="one_proposed_and_one_running_plan",
            )
        ]

    def __str__(self) -> str:
        return wording.goal(self)

    def save(self, **options: Any) -> None:
        """Also record each start, since Resume replaces the approver, and update the inboxes."""
        super().save(**options)
        if self.status == Plan.Status.RUNNING and not self.run_id:
            self.starts.get_or_create(revision=self.revision, approver=self.approver)
        # Look up reviewers after the commit: the caller may add a review after this save.
        transaction.on_commit(self._alert_owner_and_reviewers, robust=True)

    def _alert_owner_and_reviewers(self) -> None:
        people = Plan.objects.filter(pk=self.pk).values_list("context__owner", "reviews__reviewer")
        alerts.on_commit(*filter(None, chain(*people)))

    @property
    def awaits_next_version(self) -> bool:
        was_refined = self.status == Plan.Status.SUPERSEDED and bool(self.feedback)
        return was_refined and not hasattr(self, "next")

    @property
    def is_revision(self) -> bool:
        """Whether an edit or Refine made it. Any other later version may be about other work."""
        if self.edited or self.template_name:
            return self.edited
        return bool(self.previous and self.previous.feedback)

    @property
    def can_refine(self) -> bool:
        """Also true if an earlier Refine produced no new version, so the user can try again."""
        return self.status == Plan.Status.PROPOSED or self.awaits_next_version

    @property
    def can_resume(self) -> bool:
        return self.status in (Plan.Status.FAILED, Plan.Status.STOPPED) and self.can_edit

    @property
    def can_edit(self) -> bool:
        is_open = self.status not in (
            Plan.Status.RUNNING,
            Plan.Status.COMPLETED,
            Plan.Status.REWOUND,
        )
        return is_open and not hasattr(self, "next")

    @property
    def can_be_reviewed(self) -> bool:
        return self.status == Plan.Status.PROPOSED or (self.can_resume and bool(self.terms_digest))

    @property
    def review_token(self) -> str:
        """Changes when the terms or the workspace do, so that a stale approval is refused."""
        count = self.workspace_changes
        return f"{self.terms_digest}-{count}" if count and self.terms_digest else self.terms_digest

    @property
    def may_meet_a_budget(self) -> bool:
        """A plan that the agent started itself shares the budget of its run's earlier plan."""
        return bool(self.budget_usd) or not self.approver_id

    @property
    def needs_no_model(self) -> bool:
        """True for a template of exact steps, whose closing report needs no model either."""
        return bool(self.template_name) and all(step.spec.calls for step in self.steps.all())

    @property
    def zone(self) -> ZoneInfo:
        """The time zone of the plan's dates: its owner's, frozen when a review is asked for."""
        return ZoneInfo(self.terms_zone) if self.terms_zone else self.context.owner.zone

    @property
    def tools_needed(self) -> list[str]:
        return list(dict.fromkeys(n for step in self.steps.all() for n in step.spec.tool_names))

    def check_proposed(self) -> None:
        if self.status == Plan.Status.PROPOSED:
            return
        if self.status == Plan.Status.REWOUND:
            raise Stale("This plan is in a part of the conversation that has been rewound.")
        if self.status == Plan.Status.SUPERSEDED or hasattr(self, "next"):
            raise Stale("This version of the plan has been replaced. Use the latest one.")
        raise Stale(f"This plan has already been started, and is {self.status}.")

    def check_editable(self) -> None:
        if hasattr(self, "next"):
            cause = "an edit, perhaps in another tab" if self.next.edited else "a newer plan"
            raise Stale(f"Version {self.version} has been replaced meanwhile by {cause}.")
        if not self.can_edit:
            raise Stale(f"This plan is {self.status}, so it can't be edited.")

    def as_proposed(self) -> Proposal:
        """The plan as written and corrected: placeholders unfilled, and unticked steps included."""
        return Proposal(
            goal=self.goal,
            strategy=self.strategy,
            steps=[step.as_corrected for step in self.steps.all()],
            estimated_time=self.estimated_time,
            risks=self.risks,
            prerequisites=self.prerequisites,
        )

    def as_json(self) -> str:
        """The plan as the model would write it."""
        return self.as_proposed().model_dump_json(exclude_defaults=True)


class Start(Rewindable):
    """One start of a plan: first by Execute or by the agent, and after that by Resume."""

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="starts")
    approver = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    revision = models.PositiveBigIntegerField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Start {self.pk}"


class Rehearsal(models.Model):
    """What came of trying a proposed plan's exact steps on a copy of the workspace."""

    class Status(models.TextChoices):
        RUNNING = "running"
        PASSED = "passed"
        FAILED = "failed"

    plan = models.OneToOneField(Plan, models.CASCADE, related_name="rehearsal")
    status = models.CharField(max_length=16, choices=Status, default=Status.RUNNING)
    terms_json = models.TextField(help_text="The values and unticked steps that it was given.")
    digest = models.CharField(max_length=64, help_text="Of the steps as those made them.")
    workspace_changes = models.PositiveIntegerField(help_text="The plan's count when it began.")
    steps = models.JSONField(default=list, help_text="How each step fared.")
    diff = models.TextField(blank=True)
    problem = models.TextField(blank=True, help_text="Why it could not be carried out.")

    def __str__(self) -> str:
        return f"Rehearsal {self.pk}"

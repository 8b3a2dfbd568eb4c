import uuid
from datetime import timedelta
from functools import cached_property
from itertools import chain
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from django.db import models, transaction
from django.db.models import Q
from django.utils import timezone

from apps.accounts import alerts
from apps.accounts.models import User
from apps.contexts.models import Context, Message, Rewindable, StandingManager
from apps.errors import Stale
from apps.plans import wording
from apps.runs.models import Question, Run, ToolCall
from apps.text import listing
from apps.tools.planning import PlannedStep, Proposal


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


class ReviewQuerySet(models.QuerySet["Review"]):
    def standing(self) -> Self:
        """Reviews that have not been withdrawn."""
        return self.exclude(status=Review.Status.WITHDRAWN)

    def awaited(self) -> Self:
        """Reviews that wait for their reviewer's answer."""
        return self.filter(
            status=Review.Status.OPEN, plan__status__in=Plan.STARTABLE, plan__next=None
        )


class Review(models.Model):
    """One colleague's review of one version of a plan, and of the terms stored on that plan."""

    class Status(models.TextChoices):
        OPEN = "open", "Waiting"
        APPROVED = "approved"
        CHANGES = "changes", "Asked for changes"
        LAPSED = "lapsed", "To be asked again"
        WITHDRAWN = "withdrawn"

    plan = models.ForeignKey(Plan, models.CASCADE, related_name="reviews")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="reviews")
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    changed_at = models.DateTimeField(auto_now=True)

    objects = ReviewQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["plan", "reviewer"], name="one_review_each")]

    def __str__(self) -> str:
        return f"Review by {self.reviewer}"


class Comment(models.Model):
    plan = models.ForeignKey(Plan, models.CASCADE, related_name="comments")
    step = models.ForeignKey(Step, models.CASCADE, null=True, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Comment by {self.author}"


class CorrectionQuerySet(models.QuerySet["Correction"]):
    def put_to_reviewers(self) -> Self:
        """Reviewers see no others: an agent's words may quote the conversation."""
        return self.filter(was_reviewed=True)

    def awaited(self) -> Self:
        """Those in review whose step has not moved on, as it does after Stop or Resume."""
        return self.filter(_is_awaited())

    def awaiting(self, reviewer: User | int) -> Self:
        asked = Review.objects.standing().filter(reviewer=reviewer).values("plan")
        theirs = self.filter(step__plan__in=asked, step__plan__context__owner__is_active=True)
        return theirs.awaited().exclude(approvers=reviewer)

    def detailed(self) -> Self:
        """Add what `state` and a description need."""
        found = self.annotate(is_awaited=_is_awaited())
        return found.select_related("step", "call").prefetch_related("approvers")


def _is_awaited() -> Q:
    step_waits = models.Exists(Question.objects.open().filter(call=models.OuterRef("call")))
    ended = (Plan.Status.FAILED, Plan.Status.STOPPED)
    still_failed = Q(
        step__check_call=models.F("call"), step__plan__status__in=ended, step__plan__next=None
    )
    return Q(status=Correction.Status.IN_REVIEW) & (Q(step_waits) | still_failed)


class Correction(models.Model):
    """Another check or scope for a step that has started, or a waiver of its failed check."""

    class Status(models.TextChoices):
        PROPOSED = "proposed"
        IN_REVIEW = "in_review"
        ACCEPTED = "accepted"
        DECLINED = "declined"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    step = models.ForeignKey(Step, models.CASCADE, related_name="corrections")
    call = models.ForeignKey(
        ToolCall,
        models.CASCADE,
        related_name="corrections",
        help_text="The call that proposed it, or the check that is waived.",
    )
    before = models.JSONField(help_text="The step's fields that it is about, as they were.")
    after = models.JSONField(default=dict, help_text="Their new values. Empty for a waiver.")
    reason = models.TextField(blank=True)
    status = models.CharField(max_length=16, choices=Status, default=Status.PROPOSED)
    was_reviewed = models.BooleanField(default=False, help_text="It was put to the reviewers.")
    approvers = models.ManyToManyField(User, related_name="+")
    objection = models.TextField(blank=True, help_text="The reviewer who declined it, and why.")
    created_at = models.DateTimeField(auto_now_add=True)
    changed_at = models.DateTimeField(auto_now=True)

    objects = CorrectionQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        if self.is_waiver:
            return f"Done despite its failed check “{self.before['check']}”"
        changes = (
            f"{name} from {_in_words(self.before[name])} to {_in_words(value)}"
            for name, value in sorted(self.after.items())
        )
        return f"Correction of its {'; '.join(changes)}"

    @property
    def is_waiver(self) -> bool:
        return not self.after

    @property
    def subject(self) -> str:
        kinds = {"check" if name == "check" else "scope" for name in self.before}
        return " and ".join(sorted(kinds))

    @property
    def state(self) -> str:
        """Its status in words. The row must come from `detailed`."""
        if self.status == Correction.Status.ACCEPTED:
            names = listing([user.display_name for user in self.approvers.all()])
            return f"accepted, and approved by {names}" if names else "accepted"
        if self.status == Correction.Status.DECLINED:
            return f"declined by {self.objection}" if self.objection else "declined"
        return "in review" if vars(self)["is_awaited"] else "not answered"


def _in_words(value: str | list[str] | None) -> str:
    if value is None:
        return "any"
    return f"“{value if isinstance(value, str) else ', '.join(value)}”" if value else "none"

import uuid
from typing import Self

from django.db import models
from django.db.models import Q

from apps.accounts.models import User
from apps.plans.models.plans import Plan
from apps.plans.models.reviews import Review
from apps.plans.models.steps import Step
from apps.runs.models import Question, ToolCall
from apps.text import listing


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

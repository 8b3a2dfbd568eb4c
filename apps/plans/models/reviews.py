from typing import Self

from django.db import models

from apps.accounts.models import User
from apps.plans.models.plans import Plan
from apps.plans.models.steps import Step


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

"""A plan's reviews, as its card and the reviewer's page show them."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Prefetch, prefetch_related_objects

from apps.plans import wording
from apps.plans.models import Comment, Plan, Review
from apps.plans.placeholders.values import as_text
from apps.plans.services.reviews import approval
from apps.web.details import words

_BADGES = {
    Review.Status.CHANGES: ("critical", "Changes asked for"),
    Review.Status.LAPSED: ("major", "Needs a new review"),
    Review.Status.OPEN: ("major", "In review"),
    Review.Status.APPROVED: ("success", "Approved"),
}


def prefetch(plans: list[Plan]) -> None:
    prefetch_related_objects(
        [plan for plan in plans if _may_have_any(plan)],
        Prefetch("reviews", Review.objects.select_related("reviewer")),
        Prefetch("comments", Comment.objects.select_related("author")),
    )


def _may_have_any(plan: Plan) -> bool:
    """Most plans are never reviewed, and are spared the queries."""
    return bool(plan.terms_json or plan.previous_id)


@dataclass(frozen=True)
class Reviewing:
    plan: Plan

    @cached_property
    def reviews(self) -> list[Review]:
        every = self.plan.reviews.all() if _may_have_any(self.plan) else []
        return [review for review in every if review.status != Review.Status.WITHDRAWN]

    @property
    def is_locked(self) -> bool:
        """Whether the card shows the terms under review, in place of its form."""
        return self.plan.status == Plan.Status.PROPOSED and bool(self.plan.terms_digest)

    @cached_property
    def obstacle(self) -> str:
        return approval.obstacle(self.plan, self.reviews)

    @property
    def badge(self) -> tuple[str, str] | None:
        """The tone and the words for the review that is furthest from an approval."""
        statuses = {review.status for review in self.reviews}
        return next((badge for status, badge in _BADGES.items() if status in statuses), None)

    @property
    def to_ask_again(self) -> str:
        done = (Review.Status.OPEN, Review.Status.APPROVED)
        return ", ".join(r.reviewer.username for r in self.reviews if r.status not in done)

    def comments_on(self, step_id: int | None) -> list[Comment]:
        every = self.plan.comments.all() if _may_have_any(self.plan) else []
        return [comment for comment in every if comment.step_id == step_id]

    @property
    def comments(self) -> list[Comment]:
        """Those on the plan as a whole."""
        return self.comments_on(None)

    @property
    def values(self) -> list[tuple[str, str, str]]:
        """Each value's label, its text, and how it was read."""
        values, zone = self.plan.values, self.plan.zone
        return [
            (
                wording.label(name),
                as_text(values[name]),
                words.understood(field, values[name], zone),
            )
            for field in self.plan.placeholders
            if (name := field["name"]) in values
        ]

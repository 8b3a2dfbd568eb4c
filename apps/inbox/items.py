"""What waits for a user. All but notices is read from questions and plans, so it stays true."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet, TextChoices
from django.urls import reverse
from django.utils.text import Truncator

from apps.accounts.models import User
from apps.inbox.models import Notice
from apps.plans import wording
from apps.plans.models import Correction, Plan, Review
from apps.runs.models import Question
from apps.sql import Prepared
from apps.text import listing

TEXT_CHARACTERS = 300


class Kind(TextChoices):
    CLARIFY = "clarify", "Question"
    APPROVE = "approve", "Approval"
    RECOVER = "recover", "Interrupted call"
    PROPOSED = "proposed", "Proposed plan"
    REVIEW = "review", "Plan to review"
    CORRECTION = "correction", "Correction to review"
    APPROVED = "approved", "Plan approved"
    CHANGES = "changes", "Changes requested"
    STRANDED = "stranded", "Reviewer deactivated"
    FAILED = "failed", "Failed run"
    CHANGED = "changed", "Changes to look at"
    PAUSED = "paused", "Paused schedule"


@dataclass(frozen=True)
class Item:
    kind: Kind
    text: str
    detail: str
    since: datetime
    context_id: UUID | None
    question_id: UUID | None = None
    plan_id: UUID | None = None
    notice_id: UUID | None = None
    link: str = ""

    @property
    def key(self) -> str:
        """A review that is asked for or answered again is a new item."""
        about = self.question_id or self.plan_id or self.notice_id
        return f"{self.kind}:{about}:{self.since.timestamp()}"

    @property
    def url(self) -> str:
        if self.link:
            return self.link
        if self.kind in (Kind.REVIEW, Kind.CORRECTION):
            return reverse("review_plan", args=[self.plan_id])
        card = f"question-{self.question_id}" if self.question_id else f"plan-{self.plan_id}"
        return f"{reverse('context', args=[self.context_id])}#{card}"


def of(user: User) -> list[Item]:
    """Oldest first."""
    found = [*_question_items(user), *_review_items(user), *_plan_items(user), *_notice_items(user)]
    return sorted(found, key=lambda item: (item.since, item.key))


def count(user: User) -> int:
    return len(_ids(user.pk))


@Prepared
def _ids(user_id: int) -> QuerySet[Question, tuple[UUID]]:
    asked = _questions(user_id).order_by().values_list("pk")
    to_review = _reviews(user_id).order_by().values_list("plan")
    corrections = Correction.objects.awaiting(user_id).order_by().values_list("pk")
    plans = _plans(user_id).values_list("pk")
    notices = Notice.objects.filter(user=user_id).values_list("pk")
    return asked.union(to_review, corrections, plans, notices, all=True)


def _questions(user: User | int) -> QuerySet[Question]:
    return Question.objects.open().filter(context__owner=user).exclude(about=Question.About.REVIEW)


def _reviews(user: User | int) -> QuerySet[Review]:
    return Review.objects.awaited().filter(reviewer=user, plan__context__owner__is_active=True)


def _plans(user: User | int) -> QuerySet[Plan]:
    """The user's proposed plans, except those that wait only for their reviewers."""
    reviews, status = Review.objects.standing().filter(plan=OuterRef("pk")), Review.Status
    stuck = Q(status__in=[status.CHANGES, status.LAPSED]) | Q(reviewer__is_active=False)
    awaited = Exists(reviews.filter(status=status.OPEN))
    proposed = Plan.objects.filter(context__owner=user, status=Plan.Status.PROPOSED)
    return proposed.filter(Exists(reviews.filter(stuck)) | ~awaited)


def _question_items(user: User) -> Iterator[Item]:
    fields = ("pk", "kind", "text", "card__created_at", "run__context", "run__context__title")
    for pk, kind, text, since, context_id, title in _questions(user).values_list(*fields):
        where = f"In “{title}”" if title else ""
        yield Item(Kind(kind), _brief(text), where, since, context_id, question_id=pk)


def _review_items(user: User) -> Iterator[Item]:
    """The conversation is not the reviewer's to see, and that includes its title."""
    for review in _reviews(user).select_related("plan__context__owner"):
        asked = f"{review.plan.context.owner.display_name} asks for your review."
        yield _about(review.plan, Kind.REVIEW, asked, review.changed_at)
    for each in Correction.objects.awaiting(user).select_related("step__plan__context__owner"):
        plan = each.step.plan
        wish = "to accept it despite its check" if each.is_waiver else f"for another {each.subject}"
        asked = f"{each.step}: {plan.context.owner.display_name} asks {wish}."
        yield _about(plan, Kind.CORRECTION, asked, each.changed_at)


def _plan_items(user: User) -> Iterator[Item]:
    """Each plan is one item, whose kind says what its owner has to do next."""
    standing = Prefetch("reviews", Review.objects.standing().select_related("reviewer"))
    for plan in _plans(user).select_related("context").prefetch_related(standing):
        if not (every := list(plan.reviews.all())):
            where = f"In “{plan.context.title}”" if plan.context.title else ""
            yield _about(plan, Kind.PROPOSED, where, plan.created_at)
            continue
        kind, sentence, reviews = _answer(every)
        if reviews:  # they may have changed between the two queries
            names = listing([review.reviewer.display_name for review in reviews])
            since = max(review.changed_at for review in reviews)
            yield _about(plan, kind, sentence.format(names), since)


def _notice_items(user: User) -> Iterator[Item]:
    for each in Notice.objects.filter(user=user):
        words = Kind(each.kind), _brief(each.text), _brief(each.detail)
        yield Item(*words, each.created_at, each.context_id, notice_id=each.pk, link=each.link)


def _answer(reviews: list[Review]) -> tuple[Kind, str, list[Review]]:
    status = Review.Status
    if objections := [review for review in reviews if review.status == status.CHANGES]:
        return Kind.CHANGES, "{} asked for changes.", objections
    if gone := [review for review in reviews if not review.reviewer.is_active]:
        advice = "{} can no longer answer. Withdraw the review, and ask another colleague."
        return Kind.STRANDED, advice, gone
    if lapsed := [review for review in reviews if review.status == status.LAPSED]:
        return Kind.PROPOSED, "It needs a new review. Ask {} again.", lapsed
    approvals = [review for review in reviews if review.status == status.APPROVED]
    return Kind.APPROVED, "{} approved it. You can execute it now.", approvals


def _about(plan: Plan, kind: Kind, detail: str, since: datetime) -> Item:
    goal = _brief(wording.goal(plan))
    return Item(kind, goal, detail, since, plan.context_id, plan_id=plan.pk)


def _brief(text: str) -> str:
    return Truncator(" ".join(text.split())).chars(TEXT_CHARACTERS)

"""A colleague's say on a plan. An approval holds for one version and one set of terms."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.audit import trail
from apps.contexts.revisions import changing
from apps.errors import Missing, Refusal, Stale, TooLarge
from apps.plans import colleagues, records, terms, versions
from apps.plans.models import Comment, Plan, Review
from apps.plans.terms import Terms
from apps.text import clean, listing

Status = Review.Status
MAX_COMMENTS = 200
COMMENT_CHARACTERS = 5000


@contextmanager
def _changing(plan: Plan) -> Iterator[int]:
    """Open a write to a proposed plan, and have its card drawn again."""
    with changing(plan.context_id) as revision:
        plan.refresh_from_db()
        plan.check_proposed()
        plan.revision = revision
        yield revision
        plan.save()


def ask(plan: Plan, reviewers: Sequence[User], given: Terms) -> None:
    """Add reviewers. Other terms than before open every review again."""
    owner = plan.context.owner
    if owner in reviewers:
        raise Refusal("Nobody reviews their own plan. Name a colleague.")
    with _changing(plan) as revision:
        standing = plan.reviews.standing()
        if _pin(plan, given, revision):
            standing.update(status=Status.OPEN, changed_at=timezone.now())
        for reviewer in reviewers:
            review, _ = plan.reviews.get_or_create(reviewer=reviewer)
            if review.status not in (Status.OPEN, Status.APPROVED):
                review.status = Status.OPEN
                review.save()
        colleagues.check_count(len(names := [review.reviewer.username for review in standing]))
        asked = f"Reviewers: {listing(names)}"
        trail.record(owner, trail.Action.ASKED, plan.context, *records.of(plan, asked))


def _pin(plan: Plan, given: Terms, revision: int) -> bool:
    """Return whether these terms differ from the last."""
    last, plan.terms_digest = plan.terms_digest, terms.settle(plan, given, revision)
    plan.terms_json, plan.terms_zone = given.as_json(), plan.context.owner.zone.key
    return last != plan.terms_digest


def carry_over(plan: Plan, revision: int) -> None:
    """A new version needs the last one's reviewers again: at once, if the terms still fit it."""
    assert plan.previous, "only a later version has reviews to take over"
    if not (earlier := list(plan.previous.reviews.standing().filter(reviewer__is_active=True))):
        return
    status, was = Status.LAPSED, Terms.under_review(plan.previous)
    names = {field["name"] for field in plan.placeholders}
    values = {name: value for name, value in was.values.items() if name in names}
    # An id that was left out may now mean another step, and a template starts with its form.
    if plan.previous.terms_json and not (was.skip or plan.template_name):
        with suppress(Refusal), transaction.atomic():
            _pin(plan, Terms((), values, was.budget_usd), revision)
            plan.save()
            status = Status.OPEN
    for review in earlier:
        plan.reviews.create(reviewer_id=review.reviewer_id, status=status)


def withdraw(plan: Plan) -> None:
    """End every review, and with them the reviewers' sight of the plan and its versions."""
    with _changing(plan) as revision:
        if not (standing := list(plan.reviews.standing())):
            raise Stale("This plan has no review to withdraw.")
        states = "\n".join(
            f"{review.reviewer}: {review.get_status_display()}" for review in standing
        )
        trail.record(
            plan.context.owner, trail.Action.WITHDREW, plan.context, *records.of(plan, states)
        )
        Review.objects.filter(plan__in=versions.history(plan)).update(status=Status.WITHDRAWN)
        terms.clear(plan, revision)
        plan.terms_digest = plan.terms_zone = ""


def approve(plan: Plan, reviewer: User, seen: str | None = None, note: str = "") -> None:
    """`seen` is the digest of the terms that the reviewer was shown."""
    _decide(plan, reviewer, Status.APPROVED, seen, note)


def ask_for_changes(plan: Plan, reviewer: User, note: str) -> None:
    if not note.strip():
        raise Refusal("Say what should change in the plan.")
    _decide(plan, reviewer, Status.CHANGES, None, note)


def _decide(plan: Plan, reviewer: User, status: Status, seen: str | None, note: str) -> None:
    if reviewer.pk == plan.context.owner_id:
        raise Refusal("Nobody reviews their own plan. Ask a colleague.")
    with _changing(plan):
        if not (review := plan.reviews.standing().filter(reviewer=reviewer).first()):
            raise Missing("You have not been asked to review this version of the plan.")
        if review.status == Status.LAPSED:
            raise Stale("The plan's owner has yet to fill in this version, and ask again.")
        if seen not in (None, plan.terms_digest):
            raise Stale("The plan's values have changed since you read it. Load it again.")
        if review.status == status == Status.APPROVED:
            raise Stale("You have approved this plan already.")
        review.status = status
        review.save()
        if note.strip():
            _add_comment(plan, reviewer, note)
        action = trail.Action.APPROVED if status == Status.APPROVED else trail.Action.OBJECTED
        trail.record(reviewer, action, plan.context, *records.of(plan, note))


def comment(plan: Plan, author: User, text: str, step_id: str = "") -> Comment:
    if not text.strip():
        raise Refusal("The comment is empty. Type something first.")
    with _changing(plan):
        return _add_comment(plan, author, text, step_id)


def _add_comment(plan: Plan, author: User, text: str, step_id: str = "") -> Comment:
    if len(text) > COMMENT_CHARACTERS:
        raise TooLarge(
            f"The comment has {len(text):,} characters, and the limit is {COMMENT_CHARACTERS:,}."
        )
    if plan.comments.count() >= MAX_COMMENTS:
        raise TooLarge(f"A version of a plan can have {MAX_COMMENTS} comments.")
    step = next((step for step in plan.steps.all() if step.spec.id == step_id), None)
    if step_id and not step:
        raise Refusal(f"The plan has no step {step_id[:64]!r}.")
    return plan.comments.create(author=author, step=step, text=clean(text).strip())

"""Colleagues' reviews. An approval covers one version of a plan, its terms and its workspace."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MappingProxyType
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.models import User
from apps.audit import trail
from apps.contexts.models import Context
from apps.contexts.revisions import changing
from apps.errors import Missing, Refusal, Stale, TooLarge
from apps.plans import terms, versions
from apps.plans.models import Comment, Plan, Review
from apps.plans.services.reviews import colleagues
from apps.plans.terms import Terms
from apps.text import clean, listing

Status = Review.Status
Notes = Mapping[str, str]
"""Comments by their step's id, which is empty for the plan as a whole."""
_NONE: Notes = MappingProxyType({})
MAX_COMMENTS = 200
COMMENT_CHARACTERS = 5000


@contextmanager
def _changing(plan: Plan) -> Iterator[int]:
    """Lock the conversation, check that the plan can be reviewed, and save the plan afterwards."""
    with changing(plan.context_id) as revision:
        plan.refresh_from_db()
        if not plan.can_be_reviewed:
            plan.check_proposed()
        plan.revision = revision
        yield revision
        plan.save()


def ask(plan: Plan, reviewers: Sequence[User], given: Terms) -> None:
    """Add reviewers. If the terms have changed, every review is reopened.

    A plan that has started keeps its terms. Its review only decides whether it can be resumed.
    """
    owner = plan.context.owner
    if owner in reviewers:
        raise Refusal("Nobody reviews their own plan. Name a colleague.")
    with _changing(plan) as revision:
        standing = plan.reviews.standing()
        if plan.started_at:
            standing.filter(reviewer__is_active=False).update(status=Status.WITHDRAWN)
        elif _store_terms(plan, given, revision):
            standing.update(status=Status.OPEN, changed_at=timezone.now())
        for reviewer in reviewers:
            review, _ = plan.reviews.get_or_create(reviewer=reviewer)
            if review.status not in (Status.OPEN, Status.APPROVED):
                review.status = Status.OPEN
                review.save()
        names = [review.reviewer.username for review in standing]
        colleagues.check_count(len(names))
        terms.record(owner, trail.Action.ASKED, plan, f"Reviewers: {listing(names)}")


def _store_terms(plan: Plan, given: Terms, revision: int) -> bool:
    """Store the terms to be reviewed, and return whether they differ from the previous ones."""
    last, plan.terms_digest = plan.terms_digest, terms.store(plan, given, revision)
    plan.terms_json, plan.terms_zone = given.as_json(), plan.context.owner.zone.key
    return last != plan.terms_digest


def carry_over(plan: Plan, revision: int) -> None:
    """Give a refined or edited version the previous version's reviewers.

    They are asked at once if the old terms are still valid. Otherwise the owner must ask again.
    """
    assert plan.previous, "only a later version has reviews to take over"
    if not (earlier := list(plan.previous.reviews.standing().filter(reviewer__is_active=True))):
        return
    status, was = Status.LAPSED, Terms.under_review(plan.previous)
    names = {field["name"] for field in plan.placeholders}
    values = {name: value for name, value in was.values.items() if name in names}
    given = Terms.to_start_from(plan) if plan.edited else Terms((), values, was.budget_usd)
    # After Refine, the id of a skipped step may mean another step.
    if plan.edited or (plan.previous.terms_json and not was.skip):
        try:
            with transaction.atomic():
                _store_terms(plan, given, revision)
                plan.save()
            status = Status.OPEN
        except Refusal:
            plan.refresh_from_db()
    for review in earlier:
        plan.reviews.create(reviewer_id=review.reviewer_id, status=status)


def withdraw(plan: Plan) -> None:
    """Withdraw every review. The reviewers can then see only the versions that ran."""
    with _changing(plan) as revision:
        plan.check_proposed()
        if not (standing := list(plan.reviews.standing())):
            raise Stale("This plan has no review to withdraw.")
        states = "\n".join(
            f"{review.reviewer}: {review.get_status_display()}" for review in standing
        )
        terms.record(plan.context.owner, trail.Action.WITHDREW, plan, states)
        never_ran = [version for version in versions.history(plan) if not version.started_at]
        Review.objects.filter(plan__in=never_ran).update(status=Status.WITHDRAWN)
        terms.clear(plan, revision)
        plan.terms_digest = plan.terms_zone = ""


def before_workspace_change(context_id: UUID) -> None:
    """End a conversation's approvals, or raise Stale if a plan is running on one.

    Call it inside `changing`, before a person changes the files or what commands run with.
    """
    plans = Plan.objects.filter(context=context_id)
    if plans.filter(status=Plan.Status.RUNNING).approved().exists():
        raise Stale(
            "A plan is running that a colleague approved for the workspace as it is. "
            "Wait for it to end, or stop it."
        )
    outdate(plans)


def outdate(plans: QuerySet[Plan], reviewer: User | None = None) -> None:
    """End one reviewer's approvals or, after a change to the workspace, everyone's.

    Call it inside `changing`. A proposed plan returns to its reviewers at once. A failed or
    stopped plan may never be resumed, so its reviews lapse until the owner asks again.
    The count of changes also puts a rehearsal out of date.
    """
    for plan in plans.filter(status__in=Plan.STARTABLE, next=None).exclude(
        terms_digest="", rehearsal=None
    ):
        status = Status.LAPSED if plan.started_at else Status.OPEN
        approvals = plan.reviews.filter(status=Status.APPROVED)
        if reviewer:
            approvals = approvals.filter(reviewer=reviewer)
        if approvals.update(status=status, changed_at=timezone.now()) or not plan.started_at:
            plan.revision = Context.objects.values_list("revision", flat=True).get(
                pk=plan.context_id
            )
        plan.workspace_changes += 0 if reviewer else 1
        plan.save(update_fields=["revision", "workspace_changes"])


def approve(
    plan: Plan, reviewer: User, seen: str | None = None, note: str = "", on_steps: Notes = _NONE
) -> None:
    """`seen` is the `review_token` that the plan had when the reviewer's page was drawn."""
    _decide(plan, reviewer, Status.APPROVED, seen, {**on_steps, "": note})


def ask_for_changes(plan: Plan, reviewer: User, note: str, on_steps: Notes = _NONE) -> None:
    if not any(text.strip() for text in (note, *on_steps.values())):
        raise Refusal("Say what should change in the plan.")
    _decide(plan, reviewer, Status.CHANGES, None, {**on_steps, "": note})


def _decide(plan: Plan, reviewer: User, status: Status, seen: str | None, notes: Notes) -> None:
    if reviewer.pk == plan.context.owner_id:
        raise Refusal("Nobody reviews their own plan. Ask a colleague.")
    with _changing(plan):
        if not (review := plan.reviews.standing().filter(reviewer=reviewer).first()):
            raise Missing("You have not been asked to review this version of the plan.")
        if review.status == Status.LAPSED:
            raise Stale("The plan's owner has yet to ask you again.")
        if seen not in (None, plan.review_token):
            raise Stale(
                "The plan's values or workspace have changed since you read it. Load it again."
            )
        if review.status == status == Status.APPROVED:
            raise Stale("You have approved this plan already.")
        review.status = status
        review.save()
        said = [
            _add_comment(plan, reviewer, text, id) for id, text in notes.items() if text.strip()
        ]
        note = "\n\n".join(f"{each.step}: {each.text}" if each.step else each.text for each in said)
        action = trail.Action.APPROVED if status == Status.APPROVED else trail.Action.OBJECTED
        terms.record(reviewer, action, plan, note)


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

"""Whether a plan's reviews allow it to start, and on which terms."""

from collections.abc import Sequence

from apps import toolbox
from apps.errors import Refusal, Stale
from apps.plans import terms, validation
from apps.plans.models import Plan, Review
from apps.plans.terms import Terms
from apps.text import listing

_OBSTACLES = {
    Review.Status.CHANGES: "{} asked for changes. Refine the plan, or ask again.",
    Review.Status.LAPSED: "This version has not been put to {}. Ask again.",
    Review.Status.OPEN: "This plan is waiting for a review by {}.",
}
_OUTDATED = "The approval by {} has ended, as the workspace or their account changed. Ask again."


def check(plan: Plan) -> bool:
    """Raise Stale unless the plan may start. Return whether colleagues have approved it."""
    standing = list(plan.reviews.standing().select_related("reviewer"))
    if problem := obstacle(plan, standing):
        raise Stale(problem)
    return bool(standing)


def obstacle(plan: Plan, standing: Sequence[Review]) -> str:
    """Say why the plan can't start, or return ""."""
    if gone := [each.reviewer.display_name for each in standing if not each.reviewer.is_active]:
        advice = (
            "Ask someone else" if plan.started_at else "Withdraw the review, and ask someone else"
        )
        return f"{listing(gone)} can no longer answer. {advice}."
    for status, problem in _OBSTACLES.items():
        if names := [each.reviewer.display_name for each in standing if each.status == status]:
            is_outdated = plan.started_at and status == Review.Status.LAPSED
            return (_OUTDATED if is_outdated else problem).format(listing(names))
    if standing or not (owner := plan.context.owner).needs_review:
        return ""
    if not validation.only_reads(plan.as_proposed(), toolbox.of(owner.pk)):
        return "Your group needs review, so a colleague must approve this plan first."
    return ""


def terms_as_seen(plan: Plan, digest: str) -> Terms:
    """Return the terms under review, if they are still those that a page showed."""
    if not digest or digest != plan.terms_digest:
        raise Stale("The plan's values have changed since this page showed them. Reload it.")
    return Terms.under_review(plan)


def store_approved_terms(plan: Plan, given: Terms, revision: int) -> None:
    """Store the terms, or raise Stale unless they are those that were approved."""
    try:
        if terms.store(plan, given, revision) == plan.terms_digest:
            return
    except Refusal:
        if given.as_json() == plan.terms_json:
            raise  # the approved terms themselves are no longer valid, so say why
    raise Stale(
        "The approval is for other values, steps, budget or time zone. Execute the plan as it "
        "was approved, or ask for a review of these."
    )

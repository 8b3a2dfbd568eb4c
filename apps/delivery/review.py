"""Checks before a push or an Apply: the user saw these changes, and any reviewers approved."""

from django.db.models import Q

from apps.changes import baseline
from apps.changes.baseline import Pending
from apps.changes.models import Change, deltas_of, paths_of
from apps.contexts.models import Context
from apps.errors import Refusal, Stale
from apps.plans.models import Plan
from apps.runs.models import ToolCall
from apps.text import listing


def reviewed(context: Context, tree: str | None) -> Pending:
    """Return the pending changes. Refuse if there are none, or if they are not those of `tree`."""
    pending = baseline.pending(context)
    if tree is not None and tree != pending.tree:
        raise Stale("The workspace has changed since this diff was shown. Reload, and look again.")
    if not pending.deltas:
        raise Refusal("There are no changes to take out.")
    if context.owner.needs_review:
        _check_approved(context, pending)
    return pending


def _check_approved(context: Context, pending: Pending) -> None:
    if unfinished := _from_unfinished_plans(context, pending):
        raise Refusal(
            "Your group needs review, and a plan is approved only as a whole. These files were "
            f"changed by a plan that has not completed: {listing(unfinished)}. Let it finish, "
            "with Resume if it stopped or failed, or undo its changes. To keep only a part, undo "
            "them and get a new plan for that part reviewed."
        )
    if others := _outside_approved_plans(context, pending):
        raise Refusal(
            "Your group needs review, so only the work of approved plans can go to the source. "
            "These files are from a partly undone plan, or were uploaded or changed otherwise: "
            f"{listing(others)}."
        )


def _from_unfinished_plans(context: Context, pending: Pending) -> list[str]:
    """Return the files that hold work of a plan that is running, stopped or failed.

    A later plan's edit does not clear such a file, since its reviewer never saw that work.
    """
    standing = Change.objects.made_in(context).exclude(status=Change.Status.UNDONE)
    plans = context.plans.approved().exclude(status=Plan.Status.COMPLETED)
    completed = context.plans.approved().filter(status=Plan.Status.COMPLETED)
    # Commands that ran side by side share a change, so each of its calls must have been kept.
    calls = ToolCall.objects.filter(context__step__plan__in=plans)
    unfinished = set(standing.filter(calls__in=calls.exclude(kept_by__plan__in=completed)))
    in_source = {delta.path: delta.before for delta in pending.deltas}
    paths: set[str] = set()
    for change in standing.order_by("pk"):
        for delta in change.deltas:
            if change in unfinished:
                paths.add(delta.path)
            elif delta.before == in_source.get(delta.path):
                # This began from the source's own version, so no earlier work goes out with it.
                paths.discard(delta.path)
    return paths_of([delta for delta in pending.deltas if delta.path in paths])


def _outside_approved_plans(context: Context, pending: Pending) -> list[str]:
    made = Change.objects.made_in(context)
    undone = made.filter(status=Change.Status.UNDONE, calls__is_void=False)
    # With some of its steps undone, a plan is not the one that was approved.
    whole = Plan.objects.approved().exclude(steps__context__tool_calls__changes__in=undone)
    whole = whole.exclude(steps__kept_calls__changes__in=undone)
    standing = made.exclude(status=Change.Status.UNDONE)
    # Work that a later version kept is that version's too, if it was approved when it was done.
    kept = Q(calls__kept_by__plan__in=whole, calls__context__step__plan__in=Plan.objects.approved())
    approved = standing.filter(Q(calls__context__step__plan__in=whole) | kept).exclude(stray__gt="")
    planned = {delta.path: delta.after for delta in deltas_of(approved.order_by("pk"))}
    otherwise = {delta.path for delta in deltas_of(standing.exclude(pk__in=approved))}
    otherwise |= set(context.uploads.values_list("path", flat=True))
    return paths_of(
        [
            delta
            for delta in pending.deltas
            if delta.path in otherwise or (delta.path, delta.after) not in planned.items()
        ]
    )

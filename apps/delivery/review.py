"""Checks before a push or an Apply: the user saw it, nothing conflicts, and reviewers approved."""

from django.db.models import Q, QuerySet

from apps.changes.baseline import Pending
from apps.changes.models import Change, deltas_of, paths_of
from apps.contexts.models import Context
from apps.errors import Refusal, Stale
from apps.plans.models import Plan
from apps.runs.models import ToolCall
from apps.text import clean, listing
from apps.workspaces import snapshots
from apps.workspaces.branching import updates
from apps.workspaces.snapshots import Delta, Version


def check(context: Context, pending: Pending, tree: str | None, leaving: list[Delta]) -> None:
    """Refuse unless the deltas `leaving` may go out, from the workspace shown as `tree`."""
    if tree is not None and tree != pending.tree:
        raise Stale("The workspace has changed since this diff was shown. Reload, and look again.")
    check_no_conflicts(context)
    if context.owner.needs_review:
        _check_approved(context, pending._replace(deltas=leaving))


def open_conflicts(context: Context) -> list[str]:
    """Return the files in which a conflict from an update is still to be resolved."""
    ever = (path for update in context.updates.defer("deltas_json") for path in update.conflicts)
    return list(map(clean, updates.unresolved(context.workspace, ever)))


def check_no_conflicts(context: Context) -> None:
    if conflicts := open_conflicts(context):
        raise Stale(
            f"The update from the source left conflicts in {listing(conflicts)}. "
            "Resolve them first, or hand them to the agent in the Changes tab."
        )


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
    if put_back := _put_back_by_hand(context, pending):
        raise Refusal(
            "Your group needs review, and a plan is approved only as a whole. A part of one has "
            f"been reverted: {listing(put_back)}. Undo that, or undo the whole plan."
        )


def _put_back_by_hand(context: Context, pending: Pending) -> list[str]:
    """Return the files of a plan that a person has reverted, while others of it would go out."""
    standing = Change.objects.made_in(context).exclude(status=Change.Status.UNDONE)
    leaving = {delta.path for delta in pending.deltas}
    last = {
        delta.path: change for change in standing.select_related("run") for delta in change.deltas
    }
    by_hand = {path for path, change in last.items() if change.run.is_edit}
    by_hand.update(context.uploads.values_list("path", flat=True))
    if not (by_hand := by_hand - leaving):
        return []
    found = set()
    for plan in context.plans.approved():
        made = standing.filter(Q(calls__context__step__plan=plan) | Q(calls__kept_by__plan=plan))
        deltas = snapshots.net(deltas_of(made.distinct()))
        if leaving.intersection(delta.path for delta in deltas):
            paths = by_hand.intersection(delta.path for delta in deltas)
            now, planned = (
                snapshots.versions_in(context.workspace, pending.tree, paths),
                _planned(context, made),
            )
            found |= {path for path in paths if now.get(path) != planned[path]}
    return sorted(map(clean, found))


def _planned(context: Context, changes: QuerySet[Change]) -> dict[str, Version | None]:
    """Return the files as these changes left them, with what updates have cleanly merged since."""
    planned = {delta.path: delta.after for delta in deltas_of(changes.order_by("pk"))}
    for update in context.updates.all():
        for path, before, after in update.deltas:
            if (path, before) in planned.items() and path not in update.conflicts:
                planned[path] = after
    return planned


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
    planned = _planned(context, approved)
    otherwise = {delta.path for delta in deltas_of(standing.exclude(pk__in=approved))}
    otherwise |= set(context.uploads.values_list("path", flat=True))
    return paths_of(
        [
            delta
            for delta in pending.deltas
            if delta.path in otherwise or (delta.path, delta.after) not in planned.items()
        ]
    )

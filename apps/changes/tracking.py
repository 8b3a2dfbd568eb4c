"""The rows of a checkpoint: a snapshot that the loop takes as an effect begins or ends."""

from collections.abc import Sequence
from typing import NamedTuple

from apps.changes import attribution
from apps.changes.models import Baseline, Change, Snapshot
from apps.plans.models import Plan
from apps.runs.leases import Lease
from apps.runs.models import ToolCall
from apps.workspaces import snapshots
from apps.workspaces.snapshots import Delta


class Position(NamedTuple):
    base: str = ""
    rules: str = ""
    """Blank until the run's first snapshot."""
    since: str = ""
    """The last snapshot, if any call has been under way since."""


def position(lease: Lease) -> Position:
    if not (baseline := Baseline.objects.filter(context=lease.context_id).first()):
        return Position()
    rules = Snapshot.objects.filter(run=lease.run_id).values_list("rules", flat=True).first()
    return Position(baseline.tree, rules or "", baseline.latest if baseline.working else "")


def record(
    lease: Lease,
    seen: snapshots.Snapshot,
    deltas: Sequence[Delta],
    *,
    begins: ToolCall | Plan | None,
    ends: ToolCall | None,
) -> None:
    """Give the deltas to the calls that were under way, and note which are from now on."""
    with lease.changing() as revision:
        baseline, _ = Baseline.objects.get_or_create(
            context_id=lease.context_id, defaults={"tree": seen.tree}
        )
        working = list(ToolCall.objects.filter(pk__in=baseline.working).select_related("context"))
        if deltas and working:
            _store(deltas, working, revision)
        going_on = [c for c in working if c.status == ToolCall.Status.STARTED and c != ends]
        if isinstance(begins, ToolCall):
            going_on.append(begins)
        baseline.latest, baseline.working = seen.tree, [call.pk for call in going_on]
        baseline.save(update_fields=["latest", "working"])
        plan = begins if isinstance(begins, Plan) else None
        if plan or not Snapshot.objects.filter(run=lease.run_id).exists():
            row = {"context_id": lease.context_id, "run_id": lease.run_id, "plan": plan}
            Snapshot.objects.create(**row, tree=seen.tree, rules=seen.rules)
        if ends:
            # Of several suspects the last to end asks, so that no revert races with the author.
            unasked = ends.changes.filter(stray=Change.Stray.UNDECIDED, asked_by=None)
            unasked.exclude(calls__in=going_on).update(asked_by=ends)


def _store(deltas: Sequence[Delta], working: list[ToolCall], revision: int) -> None:
    for blame, share in attribution.divide(deltas, working).items():
        change = Change.objects.create(
            run_id=blame.calls[0].run_id,
            deltas_json=snapshots.dumps(share),
            stray=Change.Stray.UNDECIDED if blame.stray else "",
            revision=revision,
        )
        change.calls.add(*blame.calls)


def strays(call: ToolCall) -> list[Change]:
    """Those that are on this call's card."""
    undecided = call.strays.filter(stray=Change.Stray.UNDECIDED)
    return list(undecided.exclude(status=Change.Status.UNDONE))

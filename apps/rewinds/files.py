"""What a rewind or a restore writes to the workspace."""

from typing import NamedTuple

from apps.changes import baseline, following
from apps.changes.models import Change, deltas_of, reversal_of
from apps.contexts.models import Rewind
from apps.rewinds.cuts import Cut
from apps.text import clean
from apps.workspaces import snapshots
from apps.workspaces.environments import in_place
from apps.workspaces.snapshots import Delta, Version, resolving


class Writes(NamedTuple):
    deltas: list[Delta]
    """From each file as it is now. Those versions are stored, so a restore can bring them back."""
    overwritten: list[str]
    """The files with an unrecorded change that can't be merged."""


def to_write(cut: Cut, restored: Rewind | None = None) -> Writes:
    """Take back what came after the cut, and then make the restored part's changes again.

    A change that nothing has recorded is kept, except in a file where it conflicts with that.
    """
    following.catch_up(cut.context)
    wanted = _taking_back(cut)
    if restored:
        wanted += [delta.reversed() for delta in reversed(snapshots.loads(restored.deltas_json))]
    if not wanted:
        return Writes([], [])
    in_place.check_idle(workspace := cut.context.workspace)
    try:
        return Writes(snapshots.resolve(workspace, workspace.root, wanted, merge=True), [])
    except snapshots.Conflict as conflict:
        overwritten = conflict.paths
    names = set(overwritten)
    ends = {delta.path: delta.after for delta in wanted if clean(delta.path) in names}
    ends |= _with_updates(cut, ends)
    wanted = [delta for delta in wanted if delta.path not in ends]
    wanted += [Delta(path, snapshots.capture(workspace, path), end) for path, end in ends.items()]
    return Writes(snapshots.resolve(workspace, workspace.root, wanted, merge=True), overwritten)


def _with_updates(cut: Cut, ends: dict[str, Version | None]) -> dict[str, Version | None]:
    """Keep what updates have brought from the source since, where earlier work merges with it."""
    context = cut.context
    updates = context.updates.filter(revision__gte=cut.since)
    if not (paths := ends.keys() & {delta.path for each in updates for delta in each.deltas}):
        return {}
    ever = deltas_of(Change.objects.filter(run__context=context))
    first = {delta.path: delta.before for delta in reversed(ever)}
    in_source = snapshots.versions_in(context.workspace, baseline.tree_of(context), paths)
    with snapshots.opened(context.workspace) as store:
        ours = (Delta(path, first.get(path, ends[path]), ends[path]) for path in paths)
        merged = [resolving.after_merging(store, in_source.get(each.path), each) for each in ours]
    return {delta.path: delta.after for delta in merged if delta}


def _taking_back(cut: Cut) -> list[Delta]:
    """Reverse the writes, last first. A change's revision is that of its last Undo or Redo."""
    later = Change.objects.made_in(cut.context).filter(pk__in=cut.changes)
    made = [*later.exclude(status=Change.Status.UNDONE)]
    made += [c for c in cut.toggled if c.status == Change.Status.REDONE and cut.was_undone(c)]
    undone = [c for c in cut.toggled if c.status == Change.Status.UNDONE and not cut.was_undone(c)]
    writes = [(each.revision, reversal_of([each])) for each in reversed(made)]
    writes += [(each.revision, each.deltas) for each in undone]
    writes += [
        (each.revision, [delta.reversed() for delta in snapshots.loads(each.deltas_json)])
        for each in cut.uploads
    ]
    writes.sort(key=lambda write: write[0], reverse=True)
    return [delta for _, deltas in writes for delta in deltas]

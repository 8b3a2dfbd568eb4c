"""Making one changed file as it is in the source. It is a turn in Changes, and can be undone."""

from typing import NamedTuple

from apps.accounts.models import User
from apps.audit import trail
from apps.changes import baseline, editing, undoing
from apps.changes.models import paths_of
from apps.contexts import quota
from apps.contexts.models import Context
from apps.errors import Missing, Stale
from apps.text import clean, shorten
from apps.workspaces import snapshots
from apps.workspaces.branching.updates import SIDE_SUFFIXES
from apps.workspaces.snapshots import Delta


class Reverted(NamedTuple):
    run_id: int
    files: list[str]


def revert(context: Context, user: User, path: str, seen_tree: str = "") -> Reverted:
    """Take a file out of the pending changes. Refuse if it is no longer as in `seen_tree`."""
    undoing.wait_for_others(context)
    workspace = context.workspace
    deltas = _deltas_of(context, path := path.removeprefix("./"))
    if seen_tree:
        seen = snapshots.versions_in(workspace, seen_tree, (delta.path for delta in deltas))
        if any(seen.get(delta.path) != delta.after for delta in deltas):
            raise Stale(f"{path} has changed since this page was drawn. Reload, and look again.")
    with snapshots.opened(workspace) as store:
        growth = sum(store.size(delta.before.blob) for delta in deltas if delta.before)
        growth -= sum(store.size(delta.after.blob) for delta in deltas if delta.after)
    if growth > 0:
        quota.check(context.owner_id, growth)
    reversal = [delta.reversed() for delta in deltas]
    run = editing.write_as_turn(context, user, reversal, trail.Action.REVERTED, path)
    return Reverted(run.pk, paths_of(reversal))


def _deltas_of(context: Context, path: str) -> list[Delta]:
    """Return the file's own delta, with the other half of its rename and its conflict's copies."""
    pending = baseline.pending(context).deltas
    copies = {path + suffix for suffix in SIDE_SUFFIXES}
    paths = {path, *copies}
    if not (own := [delta for delta in pending if clean(delta.path) in paths]):
        name = shorten(path, 300) or "An empty path"
        raise Missing(f"{name} is not among the changed files, so there is nothing to revert.")
    if all(delta.before and delta.after for delta in own):
        return own
    for file in snapshots.describe(context.workspace, pending, max_files=0):
        if path in (file.path, file.old_path):
            paths |= {file.path, file.old_path}
    return [delta for delta in pending if clean(delta.path) in paths]

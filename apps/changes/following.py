"""Keeping the base in step with the agent's own git.

After a pull, a merge or a rebase, the workspace holds other people's commits. They become part of
the base, and leave the Change that brought them, so that they are never shown, undone or pushed as
the conversation's own.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from apps.changes import sources
from apps.changes.models import Baseline, Change
from apps.contexts.models import Context
from apps.contexts.revisions import changing
from apps.errors import Refusal, Stale
from apps.runs.models import Run
from apps.runs.services import queue
from apps.workspaces import snapshots
from apps.workspaces.branching import agent_git, bases
from apps.workspaces.branching.bases import Base, Start
from apps.workspaces.branching.mirror import Mirror
from apps.workspaces.branching.places import Folder, Place
from apps.workspaces.environments import in_place
from apps.workspaces.snapshots import Delta, resolving
from apps.workspaces.snapshots.objects import Store

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Followed:
    mirror: Mirror
    source_tip: str
    head: str
    """The workspace's commit. Empty if it has none, or if its history is damaged."""
    start: Start
    base: Base


def catch_up(context: Context) -> None:
    """Follow the workspace's HEAD if it has moved. Until it does, this reads two small files."""
    workspace = context.workspace
    if not context.source or not (head := agent_git.head(workspace)):
        return
    rows = Baseline.objects.filter(context=context)
    followed, commit = rows.values_list("head", "commit").first() or ("", "")
    if not (commit or context.cloned_commit) or head == (followed or context.cloned_commit):
        return
    has_only_its_own = not (agent_git.has_fetched(workspace) or Mirror(workspace).exists)
    if (context.is_clone and has_only_its_own) or agent_git.under_way(workspace):
        return
    if _is_at_work(context):
        return
    try:
        if source := sources.repository(context):
            with opened(context, source):
                return
    except Refusal as refusal:
        # Others' work then shows among the changes. A push or an update asks the source again.
        logger.warning("the base of %s could not follow its workspace: %s", context.pk, refusal)
    rows.update(head=head)


@contextmanager
def opened(context: Context, source: Place) -> Iterator[Followed]:
    """Fetch the source and follow the workspace. Keep other pushes and updates out meanwhile."""
    workspace, mirror = context.workspace, source.mirror
    in_place.check_idle(workspace)
    if kind := agent_git.under_way(workspace):
        raise Stale(
            f"A git {kind} is unfinished in the workspace. Have the agent finish or abort it."
        )
    with mirror.opened(_object_format(context, source)):
        if not (row := Baseline.objects.filter(context=context).first()):
            raise Refusal("There are no changes to take out, as the agent has not begun.")
        if (found := agent_git.head(workspace)) != (row.head or context.cloned_commit):
            check_agent_is_idle(context)
        fetched = agent_git.has_fetched(workspace)
        tip = source.fetch_source(context.cloned_branch, row.source_commit, every_branch=fetched)
        head = found if found and agent_git.take_in(mirror, found) else ""
        # A commit that the source has dropped is still in the workspace.
        if row.source_commit and not agent_git.take_in(mirror, row.source_commit):
            raise Refusal(f"{source} no longer has the commit that was copied. Download a patch.")
        first = context.cloned_commit and mirror.commit_at(context.cloned_commit)
        merged = [commit for commit in row.merged if mirror.commit_at(commit)]
        start = Start(row.tree, row.source_commit, first or row.source_commit, merged)
        now = snapshots.take(workspace, keep=row.with_others or row.tree).tree
        base = bases.find(mirror, start, tip, head if start.commit else "", now)
        _record(context, row, found, base)
        yield Followed(mirror, tip, head, start, base)


def check_agent_is_idle(context: Context) -> None:
    if _is_at_work(context):
        raise Stale("The agent is at work in these files. Wait for it, or stop it first.")


def _object_format(context: Context, source: Place) -> str:
    if isinstance(source, Folder):
        return source.repository.run("rev-parse", "--show-object-format")
    return "sha256" if len(context.cloned_commit) == 64 else "sha1"


def _is_at_work(context: Context) -> bool:
    run = queue.unfinished(context.pk)
    return run is not None and run.status != Run.Status.WAITING


def _record(context: Context, row: Baseline, head: str, base: Base) -> None:
    fields = {"head": head, "with_others": base.snapshot, "contains": base.commits}
    unchanged = Baseline.objects.filter(pk=row.pk, tree=row.tree)
    theirs = snapshots.between(context.workspace, row.with_others or row.tree, base.snapshot)
    if not theirs:
        unchanged.update(**fields)
        return
    reduced = _without(context, theirs)
    with changing(context.pk):
        if not unchanged.update(**fields):
            raise Stale("An Apply has just changed the source. Try again.")
        for change, deltas in reduced.items():
            rows = Change.objects.filter(pk=change.pk)
            if deltas:
                rows.update(deltas_json=snapshots.dumps(deltas))
            else:
                rows.delete()


def _without(context: Context, theirs: Sequence[Delta]) -> dict[Change, list[Delta]]:
    """Return the commands' changes that brought these deltas, with what is left of each."""
    standing = Change.objects.made_in(context).exclude(status=Change.Status.UNDONE)
    made = {
        change: {d.path: d for d in change.deltas} for change in standing.filter(run__is_edit=False)
    }
    reduced = set()
    with snapshots.opened(context.workspace) as store:
        for delta in theirs:
            touching = {c: ours[delta.path] for c, ours in made.items() if delta.path in ours}
            if change := _bringer(store, touching, delta):
                ours = touching[change]
                merged = resolving.after_merging(store, ours.before, delta)
                made[change][delta.path] = ours._replace(before=(merged or delta).after)
                reduced.add(change)
    return {change: snapshots.net(made[change].values()) for change in reduced}


def _bringer(store: Store, touching: dict[Change, Delta], theirs: Delta) -> Change | None:
    """Return the last change that gave the file their work, or else the last that conflicts."""
    conflicting = None
    for change, ours in reversed(touching.items()):
        before, after = (resolving.after_merging(store, side, theirs) for side in ours[1:])
        if not after:
            conflicting = conflicting or change
        elif after.after == ours.after and not (before and before.after == ours.before):
            return change
    return conflicting

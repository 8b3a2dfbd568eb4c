"""Update from source: merging what is new there, and on the conversation's branch."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from apps.accounts.models import User
from apps.audit import trail
from apps.changes import baseline, following, sources, undoing
from apps.changes.following import Followed
from apps.changes.models import Baseline, Change, paths_of
from apps.contexts import copying, quota
from apps.contexts.models import Context, Message
from apps.contexts.revisions import changing
from apps.contexts.services import add_system_message
from apps.delivery import branches, review
from apps.errors import Refusal, Stale
from apps.runs.services import requests
from apps.text import clean, listing
from apps.workspaces import snapshots
from apps.workspaces.branching import agent_git, bases, updates
from apps.workspaces.branching.commits import AGENT
from apps.workspaces.branching.mirror import Mirror
from apps.workspaces.branching.places import Folder, Place
from apps.workspaces.environments import in_place
from apps.workspaces.snapshots import Delta, source_folder

_CLOCK_MARGIN = timedelta(minutes=10)
"""A copy takes time, and a file server's clock may differ from ours."""
_CONFLICTS_NAMED = 100


@dataclass(frozen=True)
class Updated:
    files: list[str]
    conflicts: list[str]
    """All that are open, from this update or an earlier one."""


@dataclass
class _News:
    merges: list[tuple[str, str]] = field(default_factory=list)
    """Each is two snapshots: of what the workspace has already, and of what it is to get."""
    fields: dict[str, object] = field(default_factory=dict)
    """The Baseline's new values."""


def update(user: User, context: Context) -> Updated:
    """Merge into the files, all or nothing, and then into the workspace's own git."""
    if not context.source:
        raise Refusal("This conversation has no source to update from.")
    following.check_agent_is_idle(context)
    quota.check(context.owner_id)
    if source := sources.repository(context):
        with following.opened(context, source) as followed:
            deltas = _from_repository(user, context, source, followed)
    else:
        row = _baseline(context)
        snapshot = _folder_now(context, row)
        deltas = _write(user, context, row, _News([(row.tree, snapshot)], {"tree": snapshot}))
    quota.record(context.pk, quota.size(context.workspace))
    return Updated(paths_of(deltas), review.open_conflicts(context))


def has_moved_on(context: Context) -> bool:
    """Ask the source whether an update would bring anything. Nothing is fetched."""
    if not context.source or not (row := Baseline.objects.filter(context=context).first()):
        return False
    known = {*(row.contains or [row.source_commit]), *row.merged}
    if source := sources.repository(context):
        if isinstance(source, Folder):
            tips = {source.head}
        else:
            tips = set(source.tips(context.cloned_branch).values())
        if tips - known:
            return True
        if last := branches.last_push(context):
            known.update(context.pushes.values_list("commit", flat=True))
            for place in branches.places_of(context, source, last.branch):
                new = set(place.tips(last.branch).values()) - known
                if any(not _is_rewritten(place.mirror, tip, last.commit) for tip in new):
                    return True
    if context.is_clone:
        return False
    seen = context.updates.values_list("created_at", flat=True).last() or context.created_at
    return _folder_now(context, row, (seen - _CLOCK_MARGIN).timestamp()) != row.tree


def hand_conflicts_to_agent(context: Context) -> Message:
    if not (conflicts := review.open_conflicts(context)):
        raise Stale("There are no conflicts left to resolve.")
    names = [json.dumps(path, ensure_ascii=False) for path in conflicts]
    return requests.send(
        context,
        f"Resolve the conflicts in {listing(names, _CONFLICTS_NAMED)}, keeping what both sides "
        "meant. Remove the markers, and any copy whose name ends in ~source or ~conversation.",
    )


def _is_rewritten(mirror: Mirror, tip: str, pushed: str) -> bool:
    """Whether the branch is known to have lost the last push. An update takes nothing from it."""
    return bool(mirror.commit_at(tip)) and not mirror.contains([tip], pushed)


def _from_repository(
    user: User, context: Context, source: Place, followed: Followed
) -> list[Delta]:
    mirror, start, tip = followed.mirror, followed.start, followed.source_tip
    row, has = _baseline(context), followed.base.commits
    new_tips, ours = _fetch_branch(context, source)
    files_at_tip = start.files_at(mirror, mirror.tree_of(tip))
    snapshot = _folder_now(context, row) if isinstance(source, Folder) else files_at_tip
    # If the source was rewritten, or is on another branch now, what it dropped goes here too.
    # But a folder that leaves the conversation's own branch takes nothing away.
    was_on_ours = context.pushes.arrived().filter(branch=row.branch).exists()
    needed = start.first_commit if was_on_ours and not context.is_clone else start.commit
    is_forward = bool(needed) and mirror.contains([tip], needed)
    # The branch goes first, since a colleague may have resolved its conflicts with the source.
    news, taken = _from_branch(followed, new_tips, ours)
    shared = mirror.merge_base(tip, [*has, *taken]) if is_forward else start.commit
    common = start.files_at(mirror, _with_landed(mirror, shared, tip, [*taken, *ours]))
    applied = baseline.ever_applied(context, row)
    discarded = _discarded(followed, applied, snapshot)
    common = snapshots.changed(context.workspace, common, [each.reversed() for each in discarded])
    news.merges.append((common, snapshot))
    added = [each for each in new_tips if not mirror.contains([*ours, tip], each)]
    merged = mirror.independent([*start.merged, *added])
    kept = followed.head if is_forward else ""
    head = mirror.join([kept, tip, *added], "Merge the source", AGENT)
    new_start = start._replace(snapshot=snapshot, commit=tip, merged=merged)
    base = bases.find(mirror, new_start, tip, head, snapshot)
    news.fields = {"tree": snapshot, "commit": tip, "merged": merged}
    news.fields |= {"with_others": base.snapshot, "contains": base.commits}
    if isinstance(source, Folder):
        paths = {d.path for d in snapshots.between(context.workspace, files_at_tip, snapshot)}
        uncommitted = json.dumps(sorted(paths.union(json.loads(row.uncommitted_json))))
        news.fields |= {"branch": clean(source.branch), "uncommitted_json": uncommitted}
        news.fields["applied_json"] = snapshots.dumps([d for d in applied if d not in discarded])
    deltas = _write(user, context, row, news)
    is_whole = followed.head == agent_git.head(context.workspace)
    if head and head != followed.head and is_whole and agent_git.exists(context.workspace):
        agent_git.move_head(mirror, followed.head, head)
        Baseline.objects.filter(pk=row.pk).update(head=head)
    return deltas


def _from_branch(followed: Followed, tips: list[str], ours: list[str]) -> tuple[_News, list[str]]:
    """Return the merges that bring others' commits on the branch, and the tips that they bring."""
    mirror, start, has = followed.mirror, followed.start, followed.base.commits
    news, taken = _News(), list[str]()
    for tip in mirror.independent(tips):
        seen = [*ours, *start.merged, *taken]
        if not mirror.contains([*seen, *has, followed.source_tip], tip):
            shared = [mirror.merge_base(tip, each) for each in (seen, has)]
            both = mirror.join(shared, "What both sides have", AGENT)
            base, theirs = (start.files_at(mirror, mirror.tree_of(each)) for each in (both, tip))
            news.merges.append((base, theirs))
            taken.append(tip)
    return news, taken


def _with_landed(mirror: Mirror, shared: str, tip: str, pushed: list[str]) -> str:
    """Return the tree of `shared`, with the latest push whose work the source has taken.

    Both sides have that work, so what either has built on it since is no conflict.
    """
    tree = mirror.tree_of(shared)
    if not (landed := next((each for each in pushed if mirror.has_landed(each, tip)), "")):
        return tree
    fork, theirs = map(mirror.tree_of, (mirror.merge_base(landed, [shared]), landed))
    return mirror.merge(fork, tree, theirs, prefer=tree).tree


def _discarded(followed: Followed, applied: list[Delta], folder: str) -> list[Delta]:
    """Return what Apply wrote and the folder has put back without a commit, as by `git stash`."""
    if not applied:
        return []
    mirror = followed.mirror
    trees = map(mirror.tree_of, (followed.start.commit, followed.source_tip))
    committed = {delta.path for delta in mirror.between(*trees)}
    now = snapshots.versions_in(mirror.workspace, folder, (delta.path for delta in applied))
    return [d for d in applied if now.get(d.path) == d.before and d.path not in committed]


def _fetch_branch(context: Context, source: Place) -> tuple[list[str], list[str]]:
    """Return the tips of the conversation's branch, and its pushes there, latest first."""
    if not (last := branches.last_push(context) or context.pushes.first()):
        return [], []
    branch, tips = last.branch, []
    for place in branches.places_of(context, source, branch):
        # One that has been rewritten is no longer the conversation's.
        with suppress(Stale):
            tips.append(branches.fetch(context, place, branch))
    pushes = context.pushes.arrived().filter(branch=branch)
    return tips, [source.mirror.commit_at(push.commit) for push in pushes]


def _write(user: User, context: Context, row: Baseline, news: _News) -> list[Delta]:
    workspace = context.workspace
    in_place.check_idle(workspace)
    undoing.wait_for_others(context)
    tree = now = snapshots.take(workspace, keep=row.with_others or row.tree).tree
    conflicts, renames = list[str](), dict[str, str]()
    for base, theirs in news.merges:
        renames |= _renames(context, base, tree, theirs)
        tree, more = updates.merge(workspace, base, tree, theirs)
        conflicts += more
    unchanged = Baseline.objects.filter(pk=row.pk, tree=row.tree)
    if not (deltas := snapshots.between(workspace, now, tree)):
        with changing(context.pk):
            unchanged.update(**news.fields)
        return []
    review.check_no_conflicts(context)
    with changing(context.pk) as revision:
        undoing.before_writing(context)
    with (
        undoing.all_or_nothing(context, deltas, {"update": revision}),
        changing(context.pk) as later,
    ):
        undoing.before_writing(context)
        if not unchanged.update(**news.fields):
            raise Stale("An Apply or another update has just changed the source. Try again.")
        _record(user, context, later, deltas, sorted(set(conflicts)))
        _follow_renames(context, renames)
    return deltas


def _renames(context: Context, base: str, ours: str, theirs: str) -> dict[str, str]:
    """Return the new path of each file that we have changed and they have renamed."""
    changed = {delta.path for delta in snapshots.between(context.workspace, base, ours)}
    deltas = snapshots.between(context.workspace, base, theirs)
    if not (removed := [d for d in deltas if not d.after and d.path in changed]):
        return {}
    added = [delta for delta in deltas if not delta.before]
    files = snapshots.describe(context.workspace, [*removed, *added], max_files=0)
    return {file.old_path: file.path for file in files if file.kind == "renamed"}


def _follow_renames(context: Context, renames: dict[str, str]) -> None:
    """Let Undo find each of the turns' changes where the merge has put it."""
    for change in Change.objects.filter(run__context=context) if renames else ():
        deltas = [d._replace(path=renames.get(d.path, d.path)) for d in change.deltas]
        if deltas != change.deltas:
            Change.objects.filter(pk=change.pk).update(deltas_json=snapshots.dumps(deltas))


def _record(
    user: User, context: Context, revision: int, deltas: list[Delta], conflicts: list[str]
) -> None:
    stored = {"deltas_json": snapshots.dumps(deltas), "conflicts_json": json.dumps(conflicts)}
    context.updates.create(revision=revision, **stored)
    paths = paths_of(deltas)
    text = f"Updated from the source: {listing(paths)}."
    if conflicts:
        text += f" There are conflicts in {listing(conflicts)}: see the Changes tab."
    add_system_message(context.pk, revision, Message.Topic.UPDATED, shown=text)
    trail.record(user, trail.Action.UPDATED, context, context.source, "\n".join(paths))


def _baseline(context: Context) -> Baseline:
    if not (row := Baseline.objects.filter(context=context).first()) or row.late:
        raise Refusal(
            "This conversation is from an earlier release, which did not record what it copied. "
            "Start a new one from the source."
        )
    return row


def _folder_now(context: Context, row: Baseline, since: float = 0) -> str:
    folder, bounds = sources.readable_folder(context)
    return source_folder.take(
        context.workspace, folder, bounds, row.tree, copying.max_bytes(), since
    )

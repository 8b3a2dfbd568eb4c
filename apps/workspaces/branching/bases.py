"""Which part of a workspace is other people's work: every commit in it that the source has too."""

from collections.abc import Sequence
from typing import NamedTuple

from apps.workspaces import snapshots
from apps.workspaces.branching import converting
from apps.workspaces.branching.mirror import Mirror


class Start(NamedTuple):
    """What the server itself has put into a workspace, by its first copy and by updates."""

    snapshot: str
    commit: str
    """What the source had checked out for `snapshot`."""
    first_commit: str
    merged: Sequence[str]
    """The tips of the conversation's own branch that updates have brought in."""

    def files_at(self, mirror: Mirror, tree: str) -> str:
        """Return the source's files as they would be with `tree` checked out."""
        return converting.as_checked_out(mirror, self.snapshot, mirror.tree_of(self.commit), tree)


class Base(NamedTuple):
    """A workspace without the conversation's own work."""

    commits: list[str]
    """The first is on the source's branch, and the others are from other branches."""
    tree: str
    """All of those commits together."""
    snapshot: str


def find(mirror: Mirror, start: Start, source_tip: str, head: str, now: str) -> Base:
    """Return the base of a workspace that has `head` checked out, and the snapshot `now`."""
    given = [start.commit, *start.merged]
    shared = _shared_with_source(mirror, head, given)
    # Going back in the history that was handed over is a change like any other.
    if all(mirror.contains([start.first_commit], commit) for commit in shared):
        shared = [start.first_commit if head else start.commit]
    with_given = _combine(mirror, start, source_tip, [*given, *shared])
    if not head or all(mirror.contains(shared, commit) for commit in given):
        return with_given
    # After `git switch` the files lack what was given. After `git reset --soft` they still have it.
    choices = [with_given, _combine(mirror, start, source_tip, shared)]
    return min(
        choices, key=lambda base: len(snapshots.between(mirror.workspace, base.snapshot, now))
    )


def _shared_with_source(mirror: Mirror, head: str, given: list[str]) -> list[str]:
    if not head:
        return []
    listed = mirror.run("rev-list", "--boundary", head, "--not", "--all", *filter(None, given))
    return [line[1:] for line in listed.split() if line.startswith("-")] if listed else [head]


def _combine(mirror: Mirror, start: Start, source_tip: str, commits: list[str]) -> Base:
    line = mirror.merge_base(source_tip, commits)
    found, tree, pushed = [line], mirror.tree_of(line), mirror.pushed()
    for commit in mirror.independent(commits):
        if not (added := mirror.run("rev-list", commit, "--not", *filter(None, found)).split()):
            continue
        if pushed.isdisjoint(added):
            base, theirs = map(mirror.tree_of, (mirror.merge_base(commit, found), commit))
            tree = mirror.merge(base, tree, theirs, prefer=tree).tree
            found.append(commit)
            continue
        # This is the conversation's own branch, where only the others' commits count.
        before, has_conflicts = tree, False
        options = ("--reverse", "--topo-order", "--no-merges", "--parents")
        listed = mirror.run("rev-list", *options, commit, "--not", *filter(None, found))
        for each, _, parent in (row.partition(" ") for row in listed.splitlines()):
            if each not in pushed:
                base, theirs = map(mirror.tree_of, (parent, each))
                tree, conflicts = mirror.merge(base, tree, theirs, prefer=tree)
                has_conflicts |= bool(conflicts)
        if tree != before or has_conflicts:
            found.append(commit)
    return Base([*filter(None, found)], tree, start.files_at(mirror, tree))

"""The commits of a push: the agent's own, and then one with the rest."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from apps.text import clean, listing
from apps.workspaces import git, snapshots
from apps.workspaces.branching import converting
from apps.workspaces.branching.bases import Base
from apps.workspaces.branching.mirror import Author, Mirror
from apps.workspaces.errors import TooLarge, WorkspaceError
from apps.workspaces.snapshots import Delta, Version, resolving
from apps.workspaces.snapshots.deltas import LINK

MAX_COMMITS = 200
AGENT = Author(git.AGENT_NAME, git.AGENT_EMAIL)
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_MAX_POINTER_BYTES = 1024
_Versions = dict[str, Version | None]


class Goal(NamedTuple):
    """The tree that the branch is to end with."""

    tree: str
    left_out: list[str]
    """Submodules with changes in them, which belong to other repositories."""
    only_whole: set[str]
    """Files whose versions in the agent's commits may hold what must not be pushed."""


@dataclass
class Commit:
    """One of the agent's, with what it changes once it is on the branch."""

    author: Author
    message: str
    versions: _Versions

    @property
    def subject(self) -> str:
        return clean(self.message.strip().partition("\n")[0])

    @property
    def body(self) -> str:
        return clean(self.message.strip().partition("\n")[2].strip())


def goal(
    mirror: Mirror, base: Base, deltas: Sequence[Delta], applied: Sequence[Delta] | None
) -> Goal:
    """Put the conversation's changes on the base's commits.

    For a folder, `applied` is what Apply has written to it. That is uncommitted there, like the
    person's own work, but is ours to push. It is None for a clone.
    """
    workspace, committed = mirror.workspace, mirror.files(base.tree)
    ours, left_out = _outside_submodules([*(applied or ()), *deltas], committed)
    given = snapshots.versions_in(workspace, base.snapshot, ours)
    wanted = {path: given.get(path) for path in ours}
    wanted |= {delta.path: delta.after for delta in deltas if delta.path in ours}
    tree = converting.as_stored(mirror, base.tree, wanted)
    filtered = converting.filters(mirror, tree, [*wanted])
    _check_filters(mirror, filtered, wanted, is_folder=applied is not None)
    if applied is None:
        return Goal(tree, left_out, set(filtered))
    as_given = converting.as_stored(mirror, base.tree, {path: given.get(path) for path in ours})
    uncommitted = {delta.path for delta in mirror.between(base.tree, as_given)} & ours
    if not uncommitted:
        return Goal(tree, left_out, set(filtered))
    own, entangled = {path: given.get(path) for path in uncommitted}, []
    with snapshots.opened(workspace) as store:
        for delta in applied:
            if delta.path in own:
                if merged := resolving.after_merging(store, own[delta.path], delta.reversed()):
                    own[delta.path] = merged.after
                else:
                    entangled.append(delta)
    with_own = converting.as_stored(mirror, base.tree, own)
    tree, conflicts = mirror.merge(with_own, base.tree, tree, prefer=base.tree)
    if mixed := sorted({*conflicts, *_not_committed(mirror, base.tree, entangled)}):
        raise WorkspaceError(
            f"Nothing was pushed, because the changes to {clean(listing(mixed, 10))} are mixed "
            "with work that is not committed in the folder. Commit that, and update from the "
            "source."
        )
    theirs = {delta.path for delta in mirror.between(base.tree, with_own)}
    return Goal(tree, left_out, {*filtered, *theirs})


def of_agent(
    mirror: Mirror,
    head: str,
    known: Sequence[str],
    onto: str,
    goal: Goal,
    *,
    taken_back: Collection[str],
    edited: Collection[str],
) -> list[Commit]:
    """Return the commits of `head` that neither the source nor `known` has, rebased on `onto`.

    No version of a file is kept that a person has `taken_back`, or that a later commit reverts. If
    a file can't be followed from commit to commit, the first to change it gets its final version.
    """
    start, final = mirror.files(tree := mirror.tree_of(onto)), mirror.files(goal.tree)
    commits, only_whole = list[Commit](), {*goal.only_whole, *edited}
    taken_back = set(taken_back)
    touches: defaultdict[str, list[tuple[Commit, Version | None]]] = defaultdict(list)
    for name, parent, commit in _listed(mirror, head, known):
        before, after = mirror.tree_of(parent), mirror.tree_of(name)
        picked, conflicts = mirror.merge(before, tree, after, prefer=tree)
        for delta in (deltas := mirror.between(tree, picked)):
            touches[delta.path].append((commit, delta.after))
        # A file that comes as one of these goes may be the same one, renamed.
        for guarded in (taken_back, only_whole):
            if any(not delta.after and delta.path in guarded for delta in deltas):
                guarded.update(delta.path for delta in deltas if not delta.before)
        for path, sides in conflicts.items():
            touches[path].append((commit, sides.theirs))
        only_whole.update(conflicts)
        commits.append(commit)
        tree = picked
    for path, history in touches.items():
        if path in taken_back:
            history = [touch for touch in history if touch[1] == final.get(path)][-1:]
        elif path in only_whole:
            history = [(history[0][0], final.get(path))]
        for commit, version in _without_detours(start.get(path), history, final.get(path)):
            commit.versions[path] = version
    return [commit for commit in commits if commit.versions]


def write(
    mirror: Mirror, onto: str, commits: Sequence[Commit], tree: str, message: str, by: Author
) -> list[str]:
    """Make the commits, and then one that reaches `tree` if they don't. Return their ids."""
    made, reached = [onto], mirror.tree_of(onto)
    for commit in commits:
        reached, author = mirror.changed(reached, commit.versions), commit.author
        if author.email == AGENT.email:
            author = by._replace(date=author.date)
        made.append(mirror.commit(reached, made[-1:], commit.message, by, author))
    if reached != tree:
        made.append(mirror.commit(tree, made[-1:], message, by))
    return made[1:]


def _not_committed(mirror: Mirror, tree: str, deltas: Sequence[Delta]) -> list[str]:
    """Return the files in which the commit's tree `tree` still lacks these changes."""
    if not deltas:
        return []
    before = converting.as_stored(mirror, tree, {delta.path: delta.before for delta in deltas})
    after = converting.as_stored(mirror, tree, {delta.path: delta.after for delta in deltas})
    with_them = mirror.merge(before, tree, after, prefer=tree).tree
    return [delta.path for delta in mirror.between(tree, with_them)]


def _listed(mirror: Mirror, head: str, known: Sequence[str]) -> list[tuple[str, str, Commit]]:
    """Return each commit's id, its parent's and the commit, oldest first."""
    if not head:
        return []
    options = ("-z", "--reverse", "--topo-order", "--no-merges", f"--max-count={MAX_COMMITS + 1}")
    layout = "--format=%H%n%P%n%an%n%ae%n%aI%n%B"
    listed = mirror.run("log", *options, layout, head, "--not", "--all", *filter(None, known), "--")
    rows = [entry.split("\n", 5) for entry in listed.split("\0") if entry]
    if len(rows) > MAX_COMMITS:
        raise TooLarge(f"A push can keep {MAX_COMMITS} of the agent's commits. Squash them.")
    return [(name, parent, Commit(Author(*who), text, {})) for name, parent, *who, text in rows]


def _without_detours(
    first: Version | None, history: list[tuple[Commit, Version | None]], last: Version | None
) -> list[tuple[Commit, Version | None]]:
    """Drop each stretch of a file's history that ends where it began."""
    kept: list[tuple[Commit, Version | None]] = []
    for touch in history:
        versions = [first, *(version for _, version in kept)]
        kept = kept[: versions.index(touch[1])] if touch[1] in versions else [*kept, touch]
    versions = [first, *(version for _, version in kept)]
    return kept[: versions.index(last)] if last in versions else kept


def _outside_submodules(
    deltas: Sequence[Delta], committed: dict[str, Version]
) -> tuple[set[str], list[str]]:
    """Adding a file inside a submodule would put a plain folder in the place of its entry."""
    submodules = {path for path, version in committed.items() if version.mode == git.SUBMODULE}
    outside, touched = set(), set()
    for delta in deltas:
        if around := submodules.intersection(map(str, PurePosixPath(delta.path).parents)):
            touched |= around
        else:
            outside.add(delta.path)
    return outside, sorted(map(clean, touched))


def _check_filters(
    mirror: Mirror, filtered: dict[str, str], versions: _Versions, *, is_folder: bool
) -> None:
    """No filter runs here, so a file would enter the history whole, or without its encryption.

    A clone's files were checked out with no filter either, so most can go back as they are.
    """
    with snapshots.opened(mirror.workspace) as store:

        def is_pointer(blob: str) -> bool:
            size = store.size(blob)  # LFS leaves an empty file as it is.
            return not size or (
                size <= _MAX_POINTER_BYTES and store.read(blob).startswith(_LFS_POINTER)
            )

        for path, name in filtered.items():
            if not (version := versions[path]) or version.mode == LINK:
                continue
            if not is_pointer(version.blob) if name == "lfs" else is_folder or "crypt" in name:
                how = "in Git LFS" if name == "lfs" else f"through the filter {clean(name)}"
                raise WorkspaceError(
                    f"Nothing was pushed, because Push can't store {clean(path)} {how}, as "
                    ".gitattributes asks. Download a patch or a zip, and commit it yourself."
                )

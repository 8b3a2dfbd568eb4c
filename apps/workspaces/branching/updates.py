"""Merging what is new in the source, and on the conversation's branch, into a workspace's files."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from apps.workspaces import git, paths, snapshots
from apps.workspaces.branching import merges
from apps.workspaces.branching.merges import OURS, THEIRS
from apps.workspaces.snapshots import Delta, resolving
from apps.workspaces.workspace import Workspace

_MARKER = re.compile(rf"^(<{{7}} {OURS}|>{{7}} {THEIRS})\b".encode(), re.MULTILINE)
SIDE_SUFFIXES = (f"~{OURS}", f"~{THEIRS}")
_MAX_MARKED_BYTES = 2**30  # git merges no larger file


class Outcome(NamedTuple):
    tree: str
    conflicts: list[str]


def merge(workspace: Workspace, base: str, ours: str, theirs: str) -> Outcome:
    """Merge three snapshots, and keep both sides of each conflict.

    Where markers can't show them, a side is kept beside its path, as PATH~source or
    PATH~conversation.
    """
    tree, conflicts = merges.merge(git.own_repository(workspace), base, ours, theirs)
    merged, copies = snapshots.versions_in(workspace, tree, conflicts), []
    with snapshots.opened(workspace) as store:
        for path, (old, our, their) in conflicts.items():
            found = merged.get(path)
            if path.endswith(SIDE_SUFFIXES):  # Git has moved a file out of a folder's way.
                continue
            if not (our and their):
                if kept := our or their:
                    copies += [
                        Delta(path, None, None),
                        Delta(path + SIDE_SUFFIXES[not our], None, kept),
                    ]
            elif not (found and _MARKER.search(store.read(found.blob))):
                copies += [Delta(path, None, our), Delta(path + SIDE_SUFFIXES[1], None, their)]
            elif old:
                resolving.note_merge(store, their.blob, old.blob, our.blob, found.blob)
    names = {
        path.removesuffix(SIDE_SUFFIXES[0]).removesuffix(SIDE_SUFFIXES[1]) for path in conflicts
    }
    return Outcome(snapshots.changed(workspace, tree, copies), sorted(names))


def unresolved(workspace: Workspace, conflicts: Iterable[str]) -> list[str]:
    """Return those of the paths that still have markers, or a side kept beside them."""

    def is_open(path: str) -> bool:
        beside = (paths.exists(workspace.root, PurePosixPath(path + end)) for end in SIDE_SUFFIXES)
        return any(beside) or bool(
            _MARKER.search(paths.read(workspace.root, path, _MAX_MARKED_BYTES))
        )

    return sorted(filter(is_open, set(conflicts)))

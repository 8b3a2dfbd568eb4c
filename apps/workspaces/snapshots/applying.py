"""Changing a workspace's files to stored versions."""

from collections.abc import Iterable

from apps.workspaces.snapshots import objects, trees
from apps.workspaces.snapshots.deltas import Delta
from apps.workspaces.snapshots.resolving import resolve
from apps.workspaces.snapshots.writing import write
from apps.workspaces.workspace import Workspace


def apply(workspace: Workspace, deltas: Iterable[Delta]) -> None:
    """Apply the deltas in order, merging with later edits, or raise Conflict and change nothing.

    To undo, apply each delta reversed, last first.
    """
    # The repository is made first, as making it takes the lock.
    with objects.opened(workspace), workspace.locked():
        write(workspace, workspace.root, resolve(workspace, workspace.root, deltas, merge=True))


def check_out(workspace: Workspace, tree: str, target: Workspace) -> None:
    """Write a snapshot's files into a new workspace."""
    deltas = trees.between(workspace, trees.EMPTY_TREE, tree)
    with objects.opened(workspace):
        target.create()
        write(workspace, target.root, deltas)

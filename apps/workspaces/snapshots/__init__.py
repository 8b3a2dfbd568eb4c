"""A workspace's files at a moment, kept as git objects in the server's own repository.

| Job                         | Modules                                  |
|-----------------------------|------------------------------------------|
| Storing                     | objects, trees, deltas                   |
| Reading files               | taking, source_folder, disk              |
| Deciding what is left out   | omitting, ignoring, tracked, outside     |
| Undo, Redo and Apply        | resolving, writing                       |
| Diffs, patches and zips     | diffs, attributes, copies                |

Every function blocks, and refuses with a WorkspaceError. `take` and `apply` hold the workspace's
lock, so don't call them under it.
"""

from apps.workspaces.snapshots.copies import archive, fork, share
from apps.workspaces.snapshots.deltas import Delta, Version, dumps, loads, net
from apps.workspaces.snapshots.diffs import FileDiff, describe, patch
from apps.workspaces.snapshots.objects import blob_id, opened
from apps.workspaces.snapshots.omitting import Omissions
from apps.workspaces.snapshots.resolving import Conflict, capture, resolve
from apps.workspaces.snapshots.taking import Snapshot, take, take_source
from apps.workspaces.snapshots.trees import EMPTY_TREE, between, changed, versions_in
from apps.workspaces.snapshots.writing import apply, write

__all__ = [
    "EMPTY_TREE",
    "Conflict",
    "Delta",
    "FileDiff",
    "Omissions",
    "Snapshot",
    "Version",
    "apply",
    "archive",
    "between",
    "blob_id",
    "capture",
    "changed",
    "describe",
    "dumps",
    "fork",
    "loads",
    "net",
    "opened",
    "patch",
    "resolve",
    "share",
    "take",
    "take_source",
    "versions_in",
    "write",
]

"""A snapshot of a source folder as it is now, for an update. The folder is only read."""

import hashlib
import os
import stat
from pathlib import Path

from apps.text import clean
from apps.workspaces import paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.snapshots import disk, objects, resolving, trees
from apps.workspaces.snapshots.deltas import EXECUTABLE, LINK, PLAIN, Version
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.sources.copying import Item
from apps.workspaces.sources.folder import files_in
from apps.workspaces.sources.rules import Bounds, check_size
from apps.workspaces.workspace import Workspace


def take(
    workspace: Workspace, folder: Path, bounds: Bounds, last: str, max_bytes: int, since: float = 0
) -> str:
    """Store a source folder as it is now, of which `last` is an earlier snapshot. Return the tree.

    A file that has not been touched `since` that time is taken from `last`, unread.
    """
    with objects.opened(workspace) as store:
        had = trees.files(store, last)
        items = files_in(folder, bounds, workspace, had)
        check_size(sum(item.found.st_size for item in items), max_bytes)
        versions: dict[str, Version | None] = dict.fromkeys(had)
        for item in items:
            if item.path in had and item.found.st_ctime < since:
                del versions[item.path]
                continue
            place = resolving.inside(item.path)
            with paths.explained(item.path), paths.open_folder(folder, place.parent) as opened:
                versions[item.path] = _read_if_changed(store, opened, item, had.get(item.path))
        return trees.build(store, {p: v for p, v in versions.items() if v != had.get(p)}, last)


def _read_if_changed(store: Store, folder: int, item: Item, old: Version | None) -> Version | None:
    """The store can't tell that it has a blob in a pack, and would write each once more."""
    try:
        if old and stat.S_ISREG(item.found.st_mode) and old.mode != LINK:
            with os.fdopen(os.open(item.name, paths.READ_FLAGS, dir_fd=folder), "rb") as file:
                digest = hashlib.sha1(b"blob %d\0" % item.found.st_size)
                if hashlib.file_digest(file, lambda: digest).hexdigest() == old.blob:
                    return old._replace(
                        mode=EXECUTABLE if item.found.st_mode & stat.S_IXUSR else PLAIN
                    )
        return disk.capture(store, folder, item.name, item.found)
    except disk.Unreadable as error:
        raise WorkspaceError(f"{clean(item.path)} can't be read in the source folder.") from error

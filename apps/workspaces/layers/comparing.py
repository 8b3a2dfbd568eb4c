"""What a command did in a layer, as edits to the workspace."""

import os
import stat
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from apps.workspaces import paths
from apps.workspaces.layers.trees import TOPS, Tree

Stamps = dict[str, tuple[int, ...]]


class Kind(IntEnum):
    """In the order in which edits are carried out."""

    REMOVE = 1
    REMOVE_FOLDER = 2
    MAKE_FOLDER = 3
    WRITE = 4


class Edit(NamedTuple):
    kind: Kind
    path: str
    is_link: bool = False
    size: int = 0

    @property
    def in_home(self) -> bool:
        return self.path.startswith("home/")

    @property
    def inside(self) -> str:
        """The path from the top of the workspace, or of HOME."""
        return self.path.partition("/")[2]

    @property
    def is_of_folder(self) -> bool:
        return self.kind in (Kind.REMOVE_FOLDER, Kind.MAKE_FOLDER)


class Touched(NamedTuple):
    """All that a command may have changed."""

    removed: list[str]
    """With whatever was below them. They may have been made again."""
    present: dict[str, os.stat_result]


def touched_in_overlay(top: Tree) -> Touched:
    """An overlay's top holds just what was written, so the workspace is not scanned."""
    touched = Touched([], {})
    for path, found in top.walk(*TOPS):
        # A deleted file is a device, and a folder that was made again is marked as opaque.
        if stat.S_ISCHR(found.st_mode) or (stat.S_ISDIR(found.st_mode) and _is_opaque(top, path)):
            touched.removed.append(path)
        if _is_ordinary(found):
            touched.present[path] = found
    return touched


def stamps(copy: Tree) -> Stamps:
    return {path: _stamp(found) for path, found in copy.walk(*TOPS)}


def touched_in_copy(copy: Tree, before: Stamps) -> Touched:
    now = {path: found for path, found in copy.walk(*TOPS) if _is_ordinary(found)}
    gone = before.keys() - now.keys()
    return Touched(
        [path for path in gone if path.rpartition("/")[0] not in gone],
        {path: found for path, found in now.items() if before.get(path) != _stamp(found)},
    )


def edits(top: Tree, touched: Touched, workspace: Tree) -> list[Edit]:
    """Return how the touched paths differ from the workspace, in the order to carry them out."""
    found, removed = set(), list(touched.removed)
    for path, ours in touched.present.items():
        theirs, is_folder = workspace.status(path), stat.S_ISDIR(ours.st_mode)
        if is_replaced := bool(theirs and stat.S_ISDIR(theirs.st_mode) != is_folder):
            removed.append(path)
        if is_folder and (is_replaced or not theirs):
            found.add(Edit(Kind.MAKE_FOLDER, path))
        elif not is_folder and not (theirs and top.has_same(path, workspace)):
            found.add(Edit(Kind.WRITE, path, stat.S_ISLNK(ours.st_mode), ours.st_size))
    gone = {path: status for path in removed if (status := workspace.status(path))}
    folders = [path for path, status in gone.items() if stat.S_ISDIR(status.st_mode)]
    gone.update(workspace.walk(*folders, to_change=False))
    for path, theirs in gone.items():
        kept, is_folder = touched.present.get(path), stat.S_ISDIR(theirs.st_mode)
        if not kept or stat.S_ISDIR(kept.st_mode) != is_folder:
            found.add(Edit(Kind.REMOVE_FOLDER if is_folder else Kind.REMOVE, path))
    return sorted(found, key=_order)


def _order(edit: Edit) -> tuple[int, int, str]:
    depth = edit.path.count("/")
    return edit.kind, -depth if edit.kind == Kind.REMOVE_FOLDER else depth, edit.path


def _is_ordinary(found: os.stat_result) -> bool:
    """Pipes, sockets and devices never leave a layer."""
    return stat.S_IFMT(found.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


def _is_opaque(top: Tree, path: str) -> bool:
    with suppress(OSError), paths.open_folder(*top.locate(path)) as folder:
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False


def _stamp(found: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(found.st_mode):
        return (stat.S_IFDIR,)
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns

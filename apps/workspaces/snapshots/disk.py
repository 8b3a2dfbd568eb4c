"""Storing one file as it is on disk, while a command may be changing it."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from apps.workspaces import paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.snapshots.deltas import EXECUTABLE, LINK, PLAIN, Version
from apps.workspaces.snapshots.objects import CHUNK_BYTES, Store

MAX_FILE_BYTES = 2**31
MAX_DEPTH = 200
FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Forbidden, or swapped for something of another kind since it was listed.
_UNREADABLE = {errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENOTDIR}
_UNREADABLE |= {errno.EISDIR, errno.ENXIO, errno.EINVAL, errno.EAGAIN}


class Unreadable(WorkspaceError):
    """Something is there, but there is no telling what it holds."""


def open_folder(parent: int | None, name: str, depth: int) -> int:
    if depth > MAX_DEPTH:
        raise Unreadable
    try:
        make_readable(parent, name, os.stat(name, dir_fd=parent, follow_symlinks=False))
        return os.open(name, FOLDER_FLAGS, dir_fd=parent)
    except OSError as error:
        if error.errno in _UNREADABLE:
            raise Unreadable from error
        raise


def make_readable(
    folder: int | None, name: str, found: os.stat_result, folder_rights: int = 0o500
) -> os.stat_result:
    """Give the owner back the right to read, or a command could hide a change with chmod.

    Return the `lstat` as it is now.
    """
    needed = {stat.S_IFREG: 0o400, stat.S_IFDIR: folder_rights}.get(stat.S_IFMT(found.st_mode), 0)
    if not needed & ~found.st_mode:
        return found
    # The last two are how Python refuses a link, which may have taken its place since.
    with suppress(OSError, NotImplementedError, ValueError):
        os.chmod(name, stat.S_IMODE(found.st_mode) | needed, dir_fd=folder, follow_symlinks=False)
    return os.stat(name, dir_fd=folder, follow_symlinks=False)


def capture(store: Store, folder: int, name: str, found: os.stat_result) -> Version | None:
    """Store the file or link whose `lstat` was `found`. Return None if it has gone since."""
    try:
        if stat.S_ISLNK(found.st_mode):
            return Version(LINK, store.add(os.readlink(os.fsencode(name), dir_fd=folder)))
        paths.require_regular(found)
        file = os.open(name, paths.READ_FLAGS, dir_fd=folder)
    except FileNotFoundError:
        return None
    except OSError as error:
        if error.errno in _UNREADABLE:
            raise Unreadable from error
        raise
    try:
        now = os.fstat(file)
        if not stat.S_ISREG(now.st_mode) or now.st_size > MAX_FILE_BYTES:
            raise Unreadable
        blob = store.add_pieces(_read(file, now.st_size), now.st_size)
    finally:
        os.close(file)
    if not now.st_mode & stat.S_IROTH:
        store.mark_private(blob, name, stat.S_IMODE(now.st_mode))
    return Version(EXECUTABLE if now.st_mode & stat.S_IXUSR else PLAIN, blob)


def _read(file: int, size: int) -> Iterator[bytes]:
    while size:
        if not (piece := os.read(file, min(size, CHUNK_BYTES))):
            raise Unreadable  # It has got shorter since its size was read.
        size -= len(piece)
        yield piece

"""Putting stored versions on disk, through no link."""

import os
import secrets
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from apps.workspaces import paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.snapshots import disk, objects
from apps.workspaces.snapshots.deltas import EXECUTABLE, LINK, Delta, Version
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.snapshots.resolving import inside
from apps.workspaces.workspace import Workspace


def write(workspace: Workspace, root: Path, resolved: Iterable[Delta]) -> None:
    """Write what `resolve` returned. If a file can't be written, put the others back and refuse.

    Folders that this leaves empty are removed.
    """
    # Removals go first, to make room where a file and a folder trade places.
    ordered = sorted(resolved, key=lambda delta: delta.after is not None)
    places = {delta.path: inside(delta.path) for delta in ordered}
    done: list[Delta] = []
    with objects.opened(workspace) as store:
        try:
            for delta in ordered:
                _put(store, root, places[delta.path], delta.after)
                done.append(delta)
        except WorkspaceError:
            for delta in reversed(done):
                with suppress(WorkspaceError):
                    _put(store, root, places[delta.path], delta.before)
            _prune(root, [places[delta.path] for delta in ordered if not delta.before])
            raise
    _prune(root, [places[delta.path] for delta in done if not delta.after])


def _put(store: Store, root: Path, path: PurePosixPath, version: Version | None) -> None:
    with paths.explained(str(path)):
        if version:
            with paths.open_folder(root, path.parent, create=True) as folder:
                _replace(store, folder, path.name, version)
        else:
            with suppress(FileNotFoundError), paths.open_folder(root, path.parent) as folder:
                os.unlink(path.name, dir_fd=folder)


def _replace(store: Store, folder: int, name: str, version: Version) -> None:
    try:
        old = os.stat(name, dir_fd=folder, follow_symlinks=False)
    except FileNotFoundError:
        old = None
    old_mode = old.st_mode if old else 0
    draft = f".agentchat-{secrets.token_hex(8)}.tmp"
    try:
        if version.mode == LINK:
            os.symlink(store.read(version.blob), draft, dir_fd=folder)
        else:
            _create(store, folder, draft, version, old_mode)
        if old:
            _keep_owner(folder, draft, old)
        if stat.S_ISDIR(old_mode):
            _remove_folders(folder, name)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft, dir_fd=folder)
        raise


def _create(store: Store, folder: int, name: str, version: Version, old_mode: int) -> None:
    executable = version.mode == EXECUTABLE
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    descriptor = os.open(name, flags, 0o777 if executable else 0o666, dir_fd=folder)
    with os.fdopen(descriptor, "wb") as file:
        if stat.S_ISREG(old_mode):
            # A private file stays private: a snapshot knows only whether it may be run.
            mode = old_mode & 0o777
            if executable != bool(mode & stat.S_IXUSR):
                mode = mode | stat.S_IXUSR | (mode & 0o044) >> 2 if executable else mode & 0o666
            os.fchmod(descriptor, mode)
        file.writelines(store.chunks(version.blob))


def _keep_owner(folder: int, name: str, old: os.stat_result) -> None:
    """Only root may give a file away, but a member of its group can keep that much."""
    for user, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.chown(name, user, group, dir_fd=folder, follow_symlinks=False)


def _remove_folders(parent: int, name: str) -> None:
    """Remove a folder that holds only folders. Raise OSError at a file."""
    folder = os.open(name, disk.FOLDER_FLAGS, dir_fd=parent)
    try:
        for child in os.listdir(folder):  # noqa: PTH208 (a descriptor, not a path)
            _remove_folders(folder, child)
    finally:
        os.close(folder)
    os.rmdir(name, dir_fd=parent)


def _prune(root: Path, removed: list[PurePosixPath]) -> None:
    parents = {parent for path in removed for parent in path.parents[:-1]}
    for parent in sorted(parents, reverse=True):
        with suppress(OSError), paths.open_folder(root, parent.parent) as folder:
            os.rmdir(parent.name, dir_fd=folder)

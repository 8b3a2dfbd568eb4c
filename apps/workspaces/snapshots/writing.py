"""Putting stored versions on disk, through no link."""

import hashlib
import os
import stat
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, reduce
from operator import and_
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from apps.workspaces import paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.snapshots import disk, objects
from apps.workspaces.snapshots.deltas import EXECUTABLE, LINK, Delta, Version, dumps, loads
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.snapshots.resolving import Conflict, capture, inside, resolve
from apps.workspaces.workspace import Workspace

_EMPTY = objects.blob_id(b"")


class Access(NamedTuple):
    """What a snapshot does not know about a file."""

    mode: int
    user: int
    group: int


class Batch(NamedTuple):
    """Files to write, with all that is needed to take that back."""

    deltas: list[Delta]
    before: dict[str, Access]
    """Of those files that exist, and of the folders above them."""

    def to_json(self) -> dict[str, Any]:
        return {"deltas": dumps(self.deltas), "before": self.before}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Batch":
        before = {path: Access(*access) for path, access in stored["before"].items()}
        return cls(loads(stored["deltas"]), before)


def apply(
    workspace: Workspace,
    deltas: Iterable[Delta],
    *,
    strict: Collection[str] = (),
    announce: Callable[[Batch], None] = lambda batch: None,
) -> None:
    """Apply the deltas in order, merging with later edits, or raise Conflict and change nothing.

    To undo, apply each delta reversed, last first. A file that is as wanted already is no
    conflict, unless its path is in `strict`. `announce` is called before anything is written.
    """
    # The repository is made first, as making it takes the lock.
    with objects.opened(workspace), workspace.locked():
        resolved = resolve(workspace, workspace.root, deltas, merge=True)
        if untouched := set(strict) - {delta.path for delta in resolved}:
            raise Conflict(untouched)
        announce(batch := prepare(workspace.root, resolved))
        write_batch(workspace, workspace.root, batch)


def prepare(root: Path, resolved: Iterable[Delta]) -> Batch:
    # Removals go first, to make room where a file and a folder trade places.
    ordered = sorted(resolved, key=lambda delta: delta.after is not None)
    places = {inside(delta.path) for delta in ordered} | _folders_of(ordered)
    return Batch(ordered, {str(p): access for p in places if (access := _access(root, p))})


def write(workspace: Workspace, root: Path, resolved: Iterable[Delta]) -> None:
    """Write what `resolve` returned. If a file can't be written, put the others back and refuse.

    Folders that this leaves empty are removed.
    """
    write_batch(workspace, root, prepare(root, resolved))


def write_batch(workspace: Workspace, root: Path, batch: Batch) -> None:
    done: list[Delta] = []
    with objects.opened(workspace) as store:
        limits = _limits(workspace, batch, store.private_modes())
        try:
            for delta in batch.deltas:
                old = batch.before.get(delta.path) if delta.before else None
                _put(store, root, delta.path, delta.after, old, limits.get(delta.path, 0o777))
                done.append(delta)
        except WorkspaceError:
            _restore(store, root, batch, done)
            raise
    _prune(root, _folders_of(delta for delta in done if not delta.after))


def take_back(workspace: Workspace, root: Path, batch: Batch) -> list[str]:
    """Undo `write_batch`, however far it came. Return the paths that are not as they were.

    A file that someone has changed since is left alone. It is safe to repeat this.
    """
    remove_drafts(root, batch)
    written, left = [], []
    for delta in batch.deltas:
        try:
            found = capture(workspace, delta.path, root)
        except WorkspaceError:
            left.append(delta.path)
            continue
        if found == delta.after:
            written.append(delta)
        elif found != delta.before:
            left.append(delta.path)
    with objects.opened(workspace) as store:
        return sorted(left + _restore(store, root, batch, written))


def remove_drafts(root: Path, batch: Batch) -> None:
    for place in (inside(delta.path) for delta in batch.deltas):
        with suppress(OSError), paths.open_folder(root, place.parent) as folder:
            os.unlink(_draft_name(place.name), dir_fd=folder)


def _restore(store: Store, root: Path, batch: Batch, written: Sequence[Delta]) -> list[str]:
    """Return the paths that could not be put back."""
    failed = []
    for delta in reversed(written):
        try:
            # A private folder that the batch emptied and removed comes back private.
            for parent in sorted(_folders_of([delta])):
                if delta.before and (old := batch.before.get(str(parent))):
                    with suppress(OSError), paths.open_folder(root, parent.parent) as folder:
                        os.mkdir(parent.name, stat.S_IMODE(old.mode), dir_fd=folder)
                        _keep_owner(folder, parent.name, old)
            _put(store, root, delta.path, delta.before, batch.before.get(delta.path))
        except WorkspaceError:
            failed.append(delta.path)
    _prune(root, {place for place in _folders_of(batch.deltas) if str(place) not in batch.before})
    return failed


def _limits(
    workspace: Workspace, batch: Batch, private: Mapping[tuple[str, str], int]
) -> dict[str, int]:
    """Return the most permissions that each file may get, so that a private one stays private.

    A moved file is known by its content. A new one has the mode of its copy in the workspace,
    or, if the workspace is where it is going, the mode that it had when it was stored. A file
    that leaves a private folder is made private itself, unless its new folder is private too.
    """

    def of_folders(path: str, access: Callable[[str], Access | None]) -> int:
        folders = filter(None, (access(str(parent)) for parent in inside(path).parents[:-1]))
        return reduce(and_, (_readers(folder.mode) for folder in folders), 0o777)

    @cache
    def in_workspace(path: str) -> Access | None:
        return _access(workspace.root, inside(path))

    moved: dict[str, tuple[int, int]] = {}
    for path, before, after in batch.deltas:
        if before and not after and before.blob != _EMPTY and (old := batch.before.get(path)):
            own, folders = moved.get(before.blob, (0o777, 0o777))
            folders &= of_folders(path, batch.before.get)
            moved[before.blob] = own & _readers(old.mode), folders

    def limit(path: str, blob: str, is_new: bool) -> int:
        own, folders = moved.get(blob, (0o777, 0o777))
        if is_new:
            copy = in_workspace(path)
            own &= _readers(copy.mode if copy else private.get((blob, inside(path).name), 0o777))
            folders &= of_folders(path, in_workspace)
        return own & (folders | ~of_folders(path, batch.before.get))

    return {path: limit(path, new.blob, not old) for path, old, new in batch.deltas if new}


def _readers(mode: int) -> int:
    """Return all permissions for the owner, and for the group and others if they may read."""
    return 0o700 | (0o070 if mode & stat.S_IRGRP else 0) | (0o007 if mode & stat.S_IROTH else 0)


def _access(root: Path, place: PurePosixPath) -> Access | None:
    with suppress(OSError):
        found = paths.status(root, place)
        return Access(found.st_mode, found.st_uid, found.st_gid)
    return None


def _put(
    store: Store,
    root: Path,
    path: str,
    version: Version | None,
    old: Access | None,
    limit: int = 0o777,
) -> None:
    place = inside(path)
    with paths.explained(path):
        if version:
            with paths.open_folder(root, place.parent, create=True) as folder:
                _replace(store, folder, place.name, version, old, limit)
        else:
            with suppress(FileNotFoundError), paths.open_folder(root, place.parent) as folder:
                os.unlink(place.name, dir_fd=folder)


def _draft_name(name: str) -> str:
    """Always the same for a file, so that a draft which a crash left behind can be found."""
    return f".agentchat-{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}.tmp"


def _replace(
    store: Store, folder: int, name: str, version: Version, old: Access | None, limit: int
) -> None:
    draft = _draft_name(name)
    with suppress(FileNotFoundError):
        os.unlink(draft, dir_fd=folder)
    try:
        if version.mode == LINK:
            os.symlink(store.read(version.blob), draft, dir_fd=folder)
        else:
            _create(store, folder, draft, version, old.mode if old else 0, limit)
        if old:
            _keep_owner(folder, draft, old)
        try:
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        except IsADirectoryError:
            _remove_folders(folder, name)
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft, dir_fd=folder)
        raise


def _create(
    store: Store, folder: int, name: str, version: Version, old_mode: int, limit: int
) -> None:
    executable = version.mode == EXECUTABLE
    mode = 0o777 if executable else 0o666
    if stat.S_ISREG(old_mode):
        # A private file stays private: a snapshot knows only whether it may be run.
        mode = old_mode & 0o777
        if executable != bool(mode & stat.S_IXUSR):
            mode = mode | stat.S_IXUSR | (mode & 0o044) >> 2 if executable else mode & 0o666
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with os.fdopen(os.open(name, flags, mode & limit, dir_fd=folder), "wb") as file:
        if stat.S_ISREG(old_mode):
            os.fchmod(file.fileno(), mode & limit)  # whatever the umask is
        file.writelines(store.chunks(version.blob))


def _keep_owner(folder: int, name: str, old: Access) -> None:
    """Only root may give a file away, but a member of its group can keep that much."""
    for user, group in ((-1, old.group), (old.user, -1)):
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


def _folders_of(deltas: Iterable[Delta]) -> set[PurePosixPath]:
    return {parent for delta in deltas for parent in inside(delta.path).parents[:-1]}


def _prune(root: Path, folders: set[PurePosixPath]) -> None:
    for parent in sorted(folders, reverse=True):
        with suppress(OSError), paths.open_folder(root, parent.parent) as folder:
            os.rmdir(parent.name, dir_fd=folder)

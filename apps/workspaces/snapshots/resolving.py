"""Deciding what deltas would make of the files in a folder, before any of them is touched."""

import errno
import os
import stat
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path, PurePosixPath

from apps import errors
from apps.text import clean, listing
from apps.workspaces import git, paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.snapshots import disk, objects
from apps.workspaces.snapshots.deltas import LINK, Delta, Version
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.workspace import Workspace

MAX_MERGE_BYTES = 20 * 2**20
_ABSENT = {errno.ENOENT, errno.ENOTDIR, errno.ELOOP}


class Conflict(WorkspaceError, errors.Stale):
    """Some files are no longer as the deltas expect."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = sorted(map(clean, paths))
        names = listing(self.paths)
        super().__init__(f"Nothing was changed, as this conflicts with other changes to {names}.")


class _Clash(Exception):
    """A change and a later edit of the same file can't both be kept."""


def resolve(
    workspace: Workspace, root: Path, deltas: Iterable[Delta], *, merge: bool
) -> list[Delta]:
    """Return what to write under `root` for the deltas to hold, in order. Raise Conflict if not.

    Each `before` is the file as it was found, which is stored, so it can serve as a backup.
    """
    histories = defaultdict(list)
    for delta in deltas:
        histories[delta.path].append(delta)
    resolved, conflicts = [], []
    with objects.opened(workspace) as store:
        for path, history in sorted(histories.items()):
            place = inside(path)
            try:
                found = _found(store, root, place)
                wanted = _outcome(store, found, history, merge)
            except (disk.Unreadable, _Clash):
                conflicts.append(path)
                continue
            if wanted != found:
                resolved.append(Delta(path, found, wanted))
        outcomes = {delta.path: delta.after for delta in resolved}
        conflicts += [path for path in outcomes if not _has_room(root, path, outcomes)]
    if conflicts:
        raise Conflict(conflicts)
    return resolved


def capture(workspace: Workspace, path: str, root: Path | None = None) -> Version | None:
    """Store one file of the workspace, or of `root`, as it is now, ignored or not."""
    place = inside(path)
    with objects.opened(workspace) as store:
        try:
            return _found(store, root or workspace.root, place)
        except disk.Unreadable as error:
            raise disk.Unreadable(f"{clean(path)} can't be read.") from error


def after_merging(store: Store, current: Version | None, delta: Delta) -> Delta | None:
    """Return what merging `delta` does to a file that is `current`, or None if they conflict."""
    try:
        return Delta(delta.path, current, _outcome(store, current, [delta], merge=True))
    except _Clash:
        return None


def note_merge(store: Store, current: str, before: str, after: str, merged: str) -> None:
    """Record what a change made of the blob `current`, so that Undo and Redo get the same."""
    (notes := store.git_dir / "merges").mkdir(exist_ok=True)
    (notes / f"{merged}-{after}-{before}").write_text(current)
    (notes / f"{current}-{before}-{after}").write_text(merged)


def inside(path: str) -> PurePosixPath:
    """Refuse a path that no snapshot could hold."""
    if "\0" in path or {"", ".", "..", ".git"} & set(path.casefold().split("/")):
        raise disk.Unreadable(f"{clean(path)} is outside the folder or inside .git.")
    return PurePosixPath(path)


def _found(store: Store, root: Path, path: PurePosixPath) -> Version | None:
    if not (found := _status(root, path)) or stat.S_ISDIR(found.st_mode):
        return None
    with paths.open_folder(root, path.parent) as folder:
        return disk.capture(store, folder, path.name, found)


def _status(root: Path, path: PurePosixPath) -> os.stat_result | None:
    try:
        return paths.status(root, path)
    except OSError as error:
        if error.errno in _ABSENT:
            return None
        raise disk.Unreadable from error


def _outcome(
    store: Store, current: Version | None, history: list[Delta], merge: bool
) -> Version | None:
    def after_each(version: Version | None, deltas: list[Delta]) -> Version | None:
        for _, before, after in deltas:
            if version in (before, after):
                version = after
            elif before != after:
                if not merge:
                    raise _Clash
                version = _merge(store, version, before, after)
        return version

    if len(history) == 1 or any(one.after != other.before for one, other in pairwise(history)):
        return after_each(current, history)
    # An unbroken history may be part done already, and its steps may clash where its sum doesn't.
    if any(current in (delta.before, delta.after) for delta in history):
        return history[-1].after
    try:
        return after_each(current, history)
    except _Clash:
        return after_each(current, [history[0]._replace(after=history[-1].after)])


def _merge(
    store: Store, current: Version | None, before: Version | None, after: Version | None
) -> Version:
    if not (current and before and after) or LINK in (current.mode, before.mode, after.mode):
        raise _Clash
    mode = current.mode if before.mode == after.mode else after.mode
    if current.blob in (before.blob, after.blob):
        return Version(mode, after.blob)
    if before.blob == after.blob:
        return Version(mode, current.blob)
    return Version(mode, _merge_text(store, current.blob, before.blob, after.blob))


def _merge_text(store: Store, current: str, before: str, after: str) -> str:
    if max(map(store.size, (current, before, after))) > MAX_MERGE_BYTES:
        raise _Clash
    # Among repeated lines, undoing a merge could change other lines. So its exact reverse is kept.
    note = store.git_dir / "merges" / f"{current}-{before}-{after}"
    if note.exists() and (known := note.read_text()):
        return known
    with tempfile.TemporaryDirectory(dir=store.git_dir) as folder:
        files = [Path(folder, blob).absolute() for blob in (current, before, after)]
        for file in files:
            file.write_bytes(store.read(file.name))
        try:
            with git.output(store.git_dir, "merge-file", "--stdout", *files) as output:
                merged = store.add(output.read())
        except git.GitError as error:  # overlapping edits, or a binary file
            raise _Clash from error
    if merged != current:
        note_merge(store, current, before, after, merged)
    return merged


def _has_room(root: Path, path: str, outcomes: dict[str, Version | None]) -> bool:
    """Say whether no file or link that stays is above a file to be written, or below it."""
    if not outcomes[path]:
        return True
    place = PurePosixPath(path)
    for parent in place.parents[:-1]:
        if str(parent) in outcomes:
            if outcomes[str(parent)]:
                return False
        elif (found := _status(root, parent)) and not stat.S_ISDIR(found.st_mode):
            return False
    found = _status(root, place)
    return not (found and stat.S_ISDIR(found.st_mode)) or _empties(root, place, outcomes)


def _empties(root: Path, top: PurePosixPath, outcomes: dict[str, Version | None]) -> bool:
    waiting = [top]
    while waiting:
        place = waiting.pop()
        if place.name.casefold() == ".git" or len(place.parts) > disk.MAX_DEPTH:
            return False
        try:
            with paths.open_folder(root, place) as folder, os.scandir(folder) as items:
                for item in items:
                    if item.is_dir(follow_symlinks=False):
                        waiting.append(place / item.name)
                    elif outcomes.get(str(place / item.name), True):
                        return False
        except PermissionError:
            return False
    return True

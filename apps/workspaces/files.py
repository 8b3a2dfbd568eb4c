"""A workspace's files, by paths that nobody trusts.

Links that stay inside are followed. Every refusal is a WorkspaceError that names the cause.
"""

import os
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from apps.text import clean
from apps.text.encoding import MAX_TEXT_BYTES
from apps.workspaces import generated, paths
from apps.workspaces.errors import Exists, TooLarge, WorkspaceError
from apps.workspaces.workspace import Workspace, remove_tree


@dataclass(frozen=True)
class Entry:
    name: str
    path: str
    is_dir: bool
    size: int
    is_link: bool = False


def open_file(workspace: Workspace, path: str) -> BinaryIO:
    """Open a regular file for reading. A pipe, socket or device is refused at once."""
    with paths.explained(path, workspace.root):
        return paths.open_regular(workspace.root, paths.resolve(workspace.root, path))


def read(workspace: Workspace, path: str) -> bytes:
    """Return a whole file. Raise TooLarge past MAX_TEXT_BYTES."""
    with open_file(workspace, path) as file:
        data = file.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise TooLarge(f"{path} is over {MAX_TEXT_BYTES // 2**20} MB. Use a command on it.")
    return data


def entries(workspace: Workspace, path: str = "") -> list[Entry]:
    """List a folder without .git: folders first, then by name.

    A link that stays inside is described by its target. Bytes of a name that aren't UTF-8 become
    U+FFFD, so every entry is safe to store and show.
    """
    inside = paths.resolve(workspace.root, path)
    found = []
    with paths.explained(path, workspace.root), paths.open_folder(workspace.root, inside) as folder:
        for name in {item.name for item in os.scandir(folder)} - {".git"}:
            # A running command may have removed it since.
            with suppress(FileNotFoundError):
                own = os.stat(name, dir_fd=folder, follow_symlinks=False)
                found.append(_entry(workspace.root, inside / name, own))
    return sorted(found, key=lambda entry: (not entry.is_dir, entry.name.casefold(), entry.name))


def write(workspace: Workspace, path: str, data: bytes, *, overwrite: bool) -> None:
    """Write a file atomically, making its folders. A replaced file's mode is kept."""
    with paths.explained(path, workspace.root), workspace.locked():
        _store(workspace.root, writable(workspace, path, overwrite=overwrite), data)


@contextmanager
def editing(workspace: Workspace, path: str) -> Iterator[tuple[bytes, Callable[[bytes], None]]]:
    """Yield a file's bytes and a function that replaces them. No other edit gets in between."""
    with paths.explained(path, workspace.root), workspace.locked():
        inside = writable(workspace, path, overwrite=True)
        yield read(workspace, path), partial(_store, workspace.root, inside)


def remove(workspace: Workspace, path: str) -> None:
    """Remove a file, or a link itself, but never a folder."""
    with paths.explained(path, workspace.root), workspace.locked():
        inside = removable(workspace, path)
        with paths.open_folder(workspace.root, inside.parent) as folder:
            os.unlink(inside.name, dir_fd=folder)


def remove_folder(workspace: Workspace, path: str) -> None:
    """Remove a folder with all that it holds. It is moved away first, so none of it or all goes."""
    trash = workspace.base / "deleted"
    with paths.explained(path, workspace.root), workspace.locked():
        inside = _removable_folder(workspace, path)
        remove_tree(trash)
        with paths.open_folder(workspace.root, inside.parent) as folder:
            os.rename(inside.name, trash, src_dir_fd=folder)
        remove_tree(trash)


def is_folder(workspace: Workspace, path: str) -> bool:
    """A link to a folder is not one."""
    inside = paths.resolve(workspace.root, path, follow=False)
    with paths.explained(path, workspace.root):
        return stat.S_ISDIR(paths.status(workspace.root, inside).st_mode)


def removed_with(workspace: Workspace, path: str) -> list[PurePosixPath]:
    """Return the files and links that `remove_folder` would remove, or raise its refusal.

    Those in a .git or among installed dependencies are not listed.
    """
    top = workspace.root / _removable_folder(workspace, path)
    found, waiting = [], [top]
    while waiting:
        if (folder := waiting.pop()).name == ".git" or generated.holds_dependencies(folder):
            continue
        with suppress(OSError), os.scandir(folder) as listing:
            for item in listing:
                if item.is_dir(follow_symlinks=False):
                    waiting.append(folder / item.name)
                else:
                    found.append(PurePosixPath(item.path).relative_to(workspace.root))
    return found


def writable(workspace: Workspace, path: str, *, overwrite: bool) -> PurePosixPath:
    """Return the file that `write` would write, or raise its refusal. Nothing changes."""
    inside = _outside_git(paths.resolve(workspace.root, path), path)
    if path.endswith("/"):
        raise WorkspaceError(f"{path} names a folder. Add a file name.")
    with paths.explained(path, workspace.root), suppress(FileNotFoundError):
        paths.require_regular(paths.status(workspace.root, inside))
        if not overwrite:
            raise Exists(f"{path} already exists.")
    return inside


def removable(workspace: Workspace, path: str) -> PurePosixPath:
    """Return what `remove` would remove, or raise its refusal. Nothing changes."""
    inside = _outside_git(paths.resolve(workspace.root, path, follow=False), path)
    if is_folder(workspace, path):
        raise WorkspaceError(f"{path or '.'} is a folder. Remove it with a command.")
    return inside


def link_target(workspace: Workspace, path: str) -> str | None:
    """Return what a link says, or None if `path` is no link."""
    inside = paths.resolve(workspace.root, path, follow=False)
    with suppress(OSError), paths.open_folder(workspace.root, inside.parent) as folder:
        return clean(os.readlink(inside.name, dir_fd=folder))
    return None


def _removable_folder(workspace: Workspace, path: str) -> PurePosixPath:
    inside = _outside_git(paths.resolve(workspace.root, path, follow=False), path)
    if not inside.parts:
        raise WorkspaceError("The workspace itself can't be deleted. Delete the conversation.")
    return inside


def _outside_git(inside: PurePosixPath, path: str) -> PurePosixPath:
    # Some file systems ignore case.
    if ".git" in map(str.casefold, inside.parts):
        raise WorkspaceError(f"{path} is inside .git, which only git commands may change.")
    return inside


def _entry(root: Path, inside: PurePosixPath, own: os.stat_result) -> Entry:
    described = own
    if is_link := stat.S_ISLNK(own.st_mode):
        with suppress(WorkspaceError, OSError):
            described = paths.status(root, paths.resolve(root, str(inside)))
    size = described.st_size if stat.S_ISREG(described.st_mode) else 0
    is_dir = stat.S_ISDIR(described.st_mode)
    return Entry(clean(inside.name), clean(str(inside)), is_dir, size, is_link)


def _store(root: Path, inside: PurePosixPath, data: bytes) -> None:
    draft = f".agentchat-{secrets.token_hex(8)}.tmp"
    with paths.open_folder(root, inside.parent, create=True) as folder:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                with suppress(FileNotFoundError):
                    replaced = os.stat(inside.name, dir_fd=folder, follow_symlinks=False)
                    os.fchmod(descriptor, stat.S_IMODE(replaced.st_mode))
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            os.replace(draft, inside.name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(draft, dir_fd=folder)
            raise

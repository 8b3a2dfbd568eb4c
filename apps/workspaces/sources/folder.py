"""Copying a local folder into a workspace."""

import os
import stat
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from apps.text import clean
from apps.workspaces import git, paths
from apps.workspaces.errors import Missing, WorkspaceError
from apps.workspaces.sources.copying import Item
from apps.workspaces.sources.history import History, Repository
from apps.workspaces.sources.rules import Bounds, check_size, unquoted
from apps.workspaces.workspace import Workspace


def copy_folder(
    workspace: Workspace,
    folder: str,
    *,
    roots: Sequence[Path],
    private: Sequence[Path],
    max_bytes: int,
) -> Path:
    """Copy a folder's unignored files and, if it is the top of a repository, its history.

    The folder must lie in one of `roots`, and nothing in `private` is ever copied. The original
    is only read, and the size is checked before the first byte is copied. Return its real path.
    """
    bounds = Bounds(roots, private)
    workspace.create()
    try:
        with paths.explained(unquoted(folder)):
            _copy(workspace, source := _locate(unquoted(folder), bounds), bounds, max_bytes)
    except WorkspaceError:
        workspace.clear()
        raise
    return source


def _locate(typed: str, bounds: Bounds) -> Path:
    if not bounds.roots:
        raise WorkspaceError("No source folders are set up. An administrator can add some.")
    expanded = os.path.expanduser(typed) if clean(typed) == typed else ""  # noqa: PTH111
    if not expanded.startswith("/"):
        raise WorkspaceError("Give the folder's full path, starting with / or ~.")
    source = Path(os.path.realpath(expanded))
    if bounds.is_private(source):
        raise WorkspaceError(f"{typed} is agentchat's own data, which can't be a source.")
    if not bounds.is_offered(source):
        allowed = ", ".join(map(str, bounds.roots))
        raise WorkspaceError(f"{typed} is outside the source folders: {allowed}.")
    if not source.exists():
        raise Missing(f"The folder {typed} does not exist.")
    if not source.is_dir():
        raise WorkspaceError(f"{typed} is a file. Give the folder that holds it.")
    if ".git" in source.parts or all((source / n).exists() for n in ("HEAD", "objects", "refs")):
        raise WorkspaceError(f"{typed} holds git's own data. Give a checked-out folder.")
    return source


def _copy(workspace: Workspace, source: Path, bounds: Bounds, max_bytes: int) -> None:
    repository = Repository.at(source)
    history = History.of(repository, bounds) if repository else None
    size = history.size if history else 0
    check_size(size, max_bytes)
    items = []
    for item in _items(source, bounds, git.own_repository(workspace)):
        size += 0 if stat.S_ISDIR(item.found.st_mode) else item.found.st_size
        check_size(size, max_bytes)
        items.append(item)
    for item in items:
        item.copy_into(workspace.root)
    if history:
        history.copy_into(workspace.root)


def _items(source: Path, bounds: Bounds, empty_git_dir: Path) -> Iterator[Item]:
    is_private = cache(bounds.is_private)
    # A folder that replaced a tracked file is named both as a whole and file by file.
    seen = set()

    def names_in(folder: Path) -> list[PurePosixPath]:
        if is_private(folder) or (folder != source and not os.path.lexists(folder / ".git")):
            return []
        names = _unignored(folder, empty_git_dir)
        return [name for name in names if not is_private((folder / name).parent)]

    for inside, found in git.walk(source, PurePosixPath(), names_in):
        if inside not in seen and not (stat.S_ISDIR(found.st_mode) and is_private(source / inside)):
            seen.add(inside)
            yield Item(source, inside, found)


def _unignored(folder: Path, empty_git_dir: Path) -> list[PurePosixPath]:
    """Go by the nearest repository's rules, unless there is none or it ignores the whole folder."""
    repository = next(filter(None, map(Repository.at, (folder, *folder.parents))), None)
    names = git.unignored(repository.git_dir, repository.top, folder) if repository else []
    if names or (repository and repository.top == folder):
        return names
    return git.unignored(empty_git_dir, folder, folder)

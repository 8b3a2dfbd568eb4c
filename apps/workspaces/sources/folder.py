"""Copying a local folder into a workspace."""

import os
import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from apps.text import clean
from apps.workspaces import generated, git, paths
from apps.workspaces.errors import Missing, WorkspaceError
from apps.workspaces.sources import copying, credentials, ignores
from apps.workspaces.sources.copying import Item
from apps.workspaces.sources.history import History, OutOfBounds, Repository
from apps.workspaces.sources.rules import Bounds, Progress, check_size, unquoted
from apps.workspaces.workspace import Workspace

_LITTER = {".git", "__pycache__", ".DS_Store"}
_OF_GIT_DIR = ("HEAD", "objects", "refs")
_FILE_KINDS = (stat.S_IFREG, stat.S_IFLNK)
_identity = attrgetter("st_dev", "st_ino")


class Copied(NamedTuple):
    folder: Path
    """The real path of the original."""
    left_out: list[str]
    """All that was not copied, nearest to the top first. A folder's name ends in a slash."""
    credentials: list[str]
    """The files that were left out only because they usually hold credentials."""


def copy_folder(
    workspace: Workspace,
    folder: str,
    *,
    roots: Sequence[Path],
    private: Sequence[Path],
    max_bytes: int,
    include_credentials: bool = False,
    progress: Progress = lambda text: None,
) -> Copied:
    """Copy a folder's unignored files and the history of each repository in it.

    Where no repository decides what is shared, the usual credential files are left out too.
    The folder must lie in one of `roots`, and nothing in `private` is ever copied. The original
    is only read, and the size is checked before the first byte is copied.
    """
    bounds = Bounds(roots, private)
    withheld: list[str] = []

    def withholds(path: str) -> bool:
        is_credential = not include_credentials and credentials.is_credential(source, path)
        if not is_credential or (source / path).is_dir():
            return False
        withheld.append(clean(path))
        return True

    workspace.create()
    try:
        source = locate(unquoted(folder), bounds)
        with paths.explained(unquoted(folder)):
            found = _items(source, bounds, git.own_repository(workspace), withholds)
            items = _copy(workspace, source, bounds, found, max_bytes, progress)
    except WorkspaceError:
        workspace.clear()
        raise
    parents = map(PurePosixPath, {"", *(item.folder for item in items)})
    folders = {each for parent in parents for each in (parent, *parent.parents)}
    copying.keep_private(source, workspace.root, folders)
    return Copied(source, _left_out(source, items, folders, bounds), sorted(withheld))


def files_in(
    source: Path, bounds: Bounds, workspace: Workspace, had: Collection[str]
) -> list[Item]:
    """Return what a new copy would take, and those of the paths `had` that still exist.

    A credential file counts only if it is among those paths.
    """
    git_dir = git.own_repository(workspace)
    withholds = partial(credentials.is_credential, source)
    with paths.explained(str(source)):
        found = {item.path: item for item in _items(source, bounds, git_dir, withholds)}
        others = copying.find(source, (path for path in had if path not in found))
        found |= {item.path: item for item in others if not bounds.is_private(source / item.folder)}
    return [item for item in found.values() if stat.S_IFMT(item.found.st_mode) in _FILE_KINDS]


def locate(typed: str, bounds: Bounds) -> Path:
    """Return the real path of a folder that may be copied, or refuse it."""
    if not bounds.roots:
        raise WorkspaceError("No source folders are set up. An administrator can add some.")
    expanded = os.path.expanduser(typed) if clean(typed) == typed else ""  # noqa: PTH111
    if not expanded.startswith("/"):
        raise WorkspaceError("Give the folder's full path, starting with / or ~.")
    with paths.explained(typed):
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
        if ".git" in source.parts or all((source / name).exists() for name in _OF_GIT_DIR):
            raise WorkspaceError(f"{typed} holds git's own data. Give a checked-out folder.")
    return source


def _copy(
    workspace: Workspace,
    source: Path,
    bounds: Bounds,
    found: Iterator[Item],
    max_bytes: int,
    progress: Progress,
) -> list[Item]:
    histories: dict[str, History | None] = {}
    size = 0
    if repository := Repository.at(source):
        histories[""] = own = History(repository, bounds)
        size = own.size
    check_size(size, max_bytes)
    items: list[Item] = []
    for item in found:
        progress(f"Found {len(items):,} files")
        if not stat.S_ISDIR(item.found.st_mode):
            size += item.found.st_size
        elif nested := Repository.at(source / item.path):
            histories[f"{item.path}/"] = None
            with suppress(OutOfBounds):
                histories[f"{item.path}/"] = inner = History(nested, bounds)
                size += inner.size
        check_size(size, max_bytes)
        items.append(item)
    total = f"{len(items):,}"
    copying.copy(items, workspace.root, lambda done: progress(f"Copied {done:,} of {total} files"))
    for inside, history in histories.items():
        top = workspace.root / inside
        if history:
            history.copy_into(top, progress)
            if inside:  # `git_state` does the same for the top.
                git.run(top / ".git", "update-index", "-q", "--refresh", cwd=top, check=False)
        else:
            # Even an empty repository keeps `git clean` in the outer one away from these files.
            git.run(top / ".git", "init", "--template=", cwd=top)
    return items


def _left_out(
    source: Path, items: list[Item], folders: set[PurePosixPath], bounds: Bounds
) -> list[str]:
    copied = {item.path for item in items} | set(map(str, folders))
    found = []
    for folder in folders:
        prefix = f"{folder}/" if folder.parts else ""
        with suppress(OSError), paths.open_folder(source, folder) as opened:
            for entry in list(os.scandir(opened)):
                path = prefix + entry.name
                is_known = path in copied or entry.name in _LITTER
                if not is_known and not bounds.is_private(source / path):
                    found.append(clean(path) + "/" * entry.is_dir(follow_symlinks=False))
    return sorted(found, key=lambda path: (path.count("/", 0, -1), path))


def _items(
    source: Path, bounds: Bounds, empty_git_dir: Path, withholds: Callable[[str], bool]
) -> Iterator[Item]:
    """Yield what to copy. `withholds` is asked about each file that no repository looks after."""
    private = {_identity(path.stat()) for path in bounds.private if os.access(path, os.F_OK)}
    # A folder that replaced a tracked file is named both as a whole and file by file.
    seen = set()

    @cache
    def is_private(folder: str) -> bool:
        """Like `bounds.is_private`, but quicker, as no link leads to a folder that is found."""
        is_same = _identity((source / folder).stat()) in private
        return is_same or ("/" in folder and is_private(folder.rpartition("/")[0]))

    def under(top: str) -> Iterator[Item]:
        names, is_versioned = ignores.unignored(source / top, empty_git_dir)
        # A virtualenv names its own path, so a copy of it would run the original's code.
        marked = (top + n.removesuffix("pyvenv.cfg") for n in names if n.endswith("/pyvenv.cfg"))
        virtualenvs = tuple(path for path in marked if generated.is_virtualenv(source / path))
        # Git's names are only hints. One that is gone, behind a link or in a .git is dropped.
        wanted = (top + name for name in names if "/.git/" not in f"/{name}/".casefold())
        for item in copying.find(source, wanted):
            path, is_folder = item.path, stat.S_ISDIR(item.found.st_mode)
            if path in seen or path.startswith(virtualenvs):
                continue
            if _identity(item.found) in private or is_private(item.folder):
                continue
            seen.add(path)
            if is_versioned or not withholds(path):
                yield item
            if is_folder and os.path.lexists(source / path / ".git"):
                yield from under(f"{path}/")

    return under("")

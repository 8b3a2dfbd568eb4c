"""Telling what a set-up made from the source's own files, and handing it to a workspace.

A result is a workspace that holds only what was made, and HOME. No command runs in one, or in a
workspace while it is harvested, so those can be walked by path.
"""

import os
import posixpath
import stat
import subprocess
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path, PurePosixPath

from apps.text import clean
from apps.text.redaction import Redactor
from apps.workspaces import generated, paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.workspace import Workspace, remove_tree

MAX_LISTED = 1000
"""A new folder with more entries than this is build output: nothing in it counts as a change."""


def paths_in(workspace: Workspace) -> set[str]:
    """Return the path of every file and folder outside a .git."""
    return {path for path, _ in _walk(workspace.root, skip=".git")}


def made_since(workspace: Workspace, before: set[str]) -> list[str]:
    """Return the outermost files and folders that are not among the paths `before`."""
    _run("chmod", "-R", "u+rwX", workspace.root, workspace.home)
    new = paths_in(workspace) - before
    return sorted(path for path in new if "/" not in path or posixpath.dirname(path) in before)


def harvest(scratch: Workspace, before: set[str], result: Workspace) -> None:
    """Move what was made, and HOME, to `result`. Edits to the source's files stay behind."""
    result.create()
    made = made_since(scratch, before)
    for path in made:
        (result.root / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch.root / path).rename(result.root / path)
    scratch.home.replace(result.home)
    generated.record(result, made)


def remove_secrets(result: Workspace, secrets: Redactor) -> list[str]:
    """Remove whatever has one of these in its name, its target or its bytes. Return the paths."""
    if not secrets.spellings:
        return []
    removed = []
    for root, shown in ((result.root, ""), (result.home, "~/")):
        for path, entry in _walk(root):
            if _holds(path, entry, secrets):
                removed.append(clean(shown + path))
                remove_tree(root / path)
    return sorted(removed)


def install(result: Workspace, workspace: Workspace) -> None:
    """Give a workspace its own copy of a result. Doing it again after a crash is safe.

    A file that the workspace has already stays, unless an earlier set-up made it, or it is in
    HOME, a virtualenv or node_modules.
    """
    staged = Workspace(workspace.base / "incoming")
    staged.delete()
    try:
        staged.base.mkdir()
        (rubbish := staged.base / "replaced").mkdir()
        with ThreadPoolExecutor() as pool:
            copy = partial(_run, "cp", "-a", "--reflink=auto")
            list(pool.map(copy, (result.root, result.home), (staged.root, staged.home)))
        earlier = generated.recorded(workspace)
        moves = [
            move
            for path in map(PurePosixPath, generated.recorded(result))
            for move in _missing(staged.root, workspace.root, path, earlier.__contains__)
        ]
        generated.record(workspace, to_record(staged.root, [str(path) for path in moves]))
        for path in moves:
            _move(staged.root, workspace.root, path, rubbish)
        for path in list(_missing(staged.home, workspace.home, PurePosixPath(), lambda _: True)):
            _move(staged.home, workspace.home, path, rubbish)
    finally:
        staged.delete()


def to_record(root: Path, made: Sequence[str]) -> list[str]:
    """Name a small folder's files one by one, so that a file which is added to it is a change."""
    found, waiting = [], list(made)
    while waiting:
        place = root / (path := waiting.pop())
        if place.is_symlink() or not place.is_dir() or _is_recorded_whole(place):
            found.append(path)
        else:
            waiting += (f"{path}/{child.name}" for child in place.iterdir())
    return found


def _is_recorded_whole(folder: Path) -> bool:
    if generated.holds_dependencies(folder) or (folder / ".git").exists():
        return True
    return any(islice(_walk(folder), MAX_LISTED, None))


def _missing(
    source: Path, target: Path, path: PurePosixPath, may_replace: Callable[[str], bool]
) -> Iterator[PurePosixPath]:
    """Yield the parts of `path` to move. Folders that both sides have are merged."""
    try:
        theirs = paths.status(target, path)
    except FileNotFoundError:
        theirs = None
    except OSError:
        return  # a file or a link stands where a folder above it would be
    if not paths.exists(source, path):
        return  # it held a secret
    is_folder = stat.S_ISDIR(paths.status(source, path).st_mode)
    if not theirs or (
        is_folder and all(generated.holds_dependencies(r / path) for r in (source, target))
    ):
        yield path
    elif is_folder and stat.S_ISDIR(theirs.st_mode):
        for name in os.listdir(source / path):  # noqa: PTH208
            yield from _missing(source, target, path / name, may_replace)
    elif may_replace(str(path)):
        yield path


def _move(source: Path, target: Path, path: PurePosixPath, rubbish: Path) -> None:
    with paths.open_folder(target, path.parent, create=True) as folder:
        with suppress(FileNotFoundError):
            os.rename(path.name, rubbish / os.urandom(8).hex(), src_dir_fd=folder)
        os.rename(source / path, path.name, dst_dir_fd=folder)


def _holds(path: str, entry: os.DirEntry[str], secrets: Redactor) -> bool:
    names = os.fsencode(f"{path}\0{Path(entry).readlink() if entry.is_symlink() else ''}")
    if secrets.is_in(BytesIO(names)):
        return True
    if not entry.is_file(follow_symlinks=False):
        return False
    with Path(entry).open("rb") as file:
        return secrets.is_in(file)


def _walk(root: Path, skip: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield all that is below `root`, through no link. The caller may remove what it is given."""
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        for entry in list(os.scandir(root / prefix)):
            if entry.name != skip:
                yield prefix + entry.name, entry
                if entry.is_dir(follow_symlinks=False) and Path(entry).exists():
                    waiting.append(f"{prefix}{entry.name}/")


def _run(*argv: str | Path) -> None:
    done = subprocess.run(argv, capture_output=True, env={"PATH": os.defpath, "LC_ALL": "C"})
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition(": ")[2]
        raise WorkspaceError(f"The environment's files could not be copied or read: {cause}.")

"""Copying files out of a folder that other people can write.

No link is followed on either side. A folder is opened once for all the files in it.
"""

import os
import pickle
import stat
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from apps.workspaces import paths
from apps.workspaces.errors import WorkspaceError

MANY_FILES = 5000
"""From this many on, a second process shares the work. Threads would wait for the GIL."""
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_CHUNK_BYTES = 2**20


class Item(NamedTuple):
    """Something to copy, and its `lstat`. Paths are strings, as there are many thousands."""

    root: Path
    folder: str
    """Under `root`. It ends in a slash, unless it is empty."""
    name: str
    found: os.stat_result

    @property
    def path(self) -> str:
        return self.folder + self.name


def find(root: Path, wanted: Iterable[str]) -> Iterator[Item]:
    """Yield those of the paths that exist under `root`, and lie behind no link."""
    by_folder = defaultdict(list)
    for path in wanted:
        folder, slash, name = path.rpartition("/")
        if name not in ("", ".", ".."):
            by_folder[folder + slash].append(name)
    for folder, names in by_folder.items():
        with (
            suppress(FileNotFoundError, NotADirectoryError),
            paths.open_folder(root, PurePosixPath(folder)) as opened,
        ):
            for name in names:
                try:
                    found = os.stat(name, dir_fd=opened, follow_symlinks=False)
                except FileNotFoundError:
                    continue
                yield Item(root, folder, name, found)


def copy(
    items: Sequence[Item], target: Path, report: Callable[[int], None] = lambda done: None
) -> None:
    """Copy files, links as links, and folders without their content. Skip anything else.

    `report` is told roughly how many are done, and can end the copy by raising.
    """
    if len(items) < MANY_FILES:
        _copy_here(items, target, report)
        return
    own = len(items) * 4 // 7  # The second process needs time to start.
    with tempfile.TemporaryFile() as job:
        pickle.dump((items[own:], target.absolute(), os.getpid()), job)
        job.seek(0)
        command = [sys.executable, "-c", f"import {__name__} as copying; copying.second_process()"]
        top = Path(__file__).parents[3]
        with subprocess.Popen(command, cwd=top, stdin=job, stderr=subprocess.PIPE) as second:
            try:
                _copy_here(items[:own], target, lambda done: report(done * len(items) // own))
                complaint = second.communicate()[1].decode(errors="replace").strip()
            finally:
                second.kill()
    if second.returncode:
        raise WorkspaceError(complaint.rpartition("\n")[2] or "The copy was interrupted.")


def second_process() -> None:
    items, target, server = pickle.load(sys.stdin.buffer)

    def end_with_server(done: int) -> None:
        if os.getppid() != server:
            sys.exit(1)

    try:
        _copy_here(items, target, end_with_server)
    except WorkspaceError as error:
        sys.exit(str(error))


def _copy_here(items: Sequence[Item], target: Path, report: Callable[[int], None]) -> None:
    done = 0
    for (root, folder), group in groupby(items, key=lambda item: item[:2]):
        with (
            paths.explained(folder),
            paths.open_folder(root, PurePosixPath(folder)) as origin,
            paths.open_folder(target, PurePosixPath(folder), create=True) as destination,
        ):
            for item in group:
                report(done)
                try:
                    _copy_one(item, origin, destination)
                except OSError:
                    with paths.explained(item.path):
                        raise
                done += 1


def _copy_one(item: Item, origin: int, destination: int) -> None:
    if stat.S_ISREG(item.found.st_mode):
        original = os.open(item.name, paths.READ_FLAGS, dir_fd=origin)
        try:
            _copy_file(item, original, destination)
        finally:
            os.close(original)
    elif stat.S_ISDIR(item.found.st_mode):
        with suppress(FileExistsError):  # The other process may have made it for a file in it.
            os.mkdir(item.name, dir_fd=destination)
    elif stat.S_ISLNK(item.found.st_mode):
        os.symlink(os.readlink(item.name, dir_fd=origin), item.name, dir_fd=destination)


def _copy_file(item: Item, original: int, destination: int) -> None:
    paths.require_regular(now := os.fstat(original))
    file = os.open(item.name, _CREATE, 0o600, dir_fd=destination)
    try:
        done, wanted = 0, min(now.st_size, _CHUNK_BYTES)
        while done < now.st_size and (piece := os.pread(original, wanted, done)):
            done += os.write(file, piece)
        os.fchmod(file, item.found.st_mode & 0o777)
        # Build tools compare times to decide what is out of date.
        os.utime(file, ns=(item.found.st_atime_ns, item.found.st_mtime_ns))
    finally:
        os.close(file)


def keep_private(source: Path, target: Path, folders: Iterable[PurePosixPath]) -> None:
    """Close the folders that are closed to others in the source. Apply goes by their modes."""
    for folder in folders:
        with suppress(OSError):
            if folder.parts and not (mode := paths.status(source, folder).st_mode) & stat.S_IROTH:
                with paths.open_folder(target, folder.parent) as parent:
                    os.chmod(folder.name, mode & 0o777 | 0o700, dir_fd=parent)

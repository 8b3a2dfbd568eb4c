"""Reading and changing a `files` and a `home` folder as one tree, through no link."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from posixpath import basename
from typing import Self

from apps.workspaces import paths
from apps.workspaces.snapshots.disk import MAX_DEPTH, make_readable
from apps.workspaces.workspace import Workspace, remove_tree

TOPS = ("files", "home")
_CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class Tree:
    files: Path
    home: Path

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        return cls(workspace.root, workspace.home)

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(folder / "files", folder / "home")

    def create(self) -> Self:
        for folder in (self.files, self.home):
            folder.mkdir(parents=True, exist_ok=True)
        return self

    def locate(self, path: str) -> tuple[Path, PurePosixPath]:
        top, _, inside = path.partition("/")
        return self.files if top == "files" else self.home, PurePosixPath(inside)

    def parent(self, path: str, *, create: bool = False) -> AbstractContextManager[int]:
        root, inside = self.locate(path)
        return paths.open_folder(root, inside.parent, create=create)

    def status(self, path: str) -> os.stat_result | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return paths.status(*self.locate(path))
        return None

    def walk(self, *starts: str, to_change: bool = True) -> Iterator[tuple[str, os.stat_result]]:
        """Yield all that is below these folders, parents first, and let the owner read each."""
        in_folders = stat.S_IRWXU if to_change else stat.S_IRUSR | stat.S_IXUSR
        waiting = list(starts)
        while waiting:
            root, inside = self.locate(path := waiting.pop())
            if not inside.parts:
                root.chmod(stat.S_IMODE(root.stat().st_mode) | in_folders)
            with paths.open_folder(root, inside) as folder, os.scandir(folder) as entries:
                listed = ((entry.name, entry.stat(follow_symlinks=False)) for entry in entries)
                found = {name: make_readable(folder, name, was, in_folders) for name, was in listed}
            for name, status in found.items():
                yield f"{path}/{name}", status
                if stat.S_ISDIR(status.st_mode) and len(inside.parts) < MAX_DEPTH:
                    waiting.append(f"{path}/{name}")

    def in_the_way_of(self, others: Iterable[tuple[str, os.stat_result]]) -> Iterator[str]:
        """Yield those of another tree's paths that exist here too, unless both are folders."""
        for path, theirs in others:
            ours = self.status(path)
            if ours and not (stat.S_ISDIR(ours.st_mode) and stat.S_ISDIR(theirs.st_mode)):
                yield path

    def has_same(self, path: str, other: "Tree") -> bool:
        """Whether both have this file or link, with the same mode and content."""
        ours, theirs = self.status(path), other.status(path)
        if not (ours and theirs and ours.st_mode == theirs.st_mode):
            return False
        if ours.st_size != theirs.st_size:
            return False
        if stat.S_ISLNK(ours.st_mode):
            return self.link_target(path) == other.link_target(path)
        with (
            paths.open_regular(*self.locate(path)) as one,
            paths.open_regular(*other.locate(path)) as two,
        ):
            return all(c == two.read(len(c)) for c in iter(lambda: one.read(_CHUNK_BYTES), b""))

    def move_to(self, other: "Tree", path: str) -> None:
        with self.parent(path) as source, other.parent(path, create=True) as target:
            _make_writable(target)
            os.replace(name := basename(path), name, src_dir_fd=source, dst_dir_fd=target)

    def make_folder(self, path: str) -> None:
        with paths.open_folder(*self.locate(path), create=True):
            pass

    def remove(self, path: str) -> None:
        """Remove a file, a link or an empty folder, if it is there."""
        if found := self.status(path):
            with self.parent(path) as folder:
                _make_writable(folder)
                remove = os.rmdir if stat.S_ISDIR(found.st_mode) else os.unlink
                remove(basename(path), dir_fd=folder)

    def remove_whole(self, path: str) -> None:
        """Only for a tree in which no command runs."""
        if (found := self.status(path)) and stat.S_ISDIR(found.st_mode):
            remove_tree(Path(*self.locate(path)))
        elif found:
            self.remove(path)

    def link_target(self, path: str) -> str:
        with self.parent(path) as folder:
            return os.readlink(basename(path), dir_fd=folder)


def parents_of(path: str) -> Iterator[str]:
    while "/" in path:
        yield (path := path.rpartition("/")[0])


def _make_writable(folder: int) -> None:
    if not (mode := stat.S_IMODE(os.fstat(folder).st_mode)) & stat.S_IWUSR:
        os.fchmod(folder, mode | stat.S_IWUSR)

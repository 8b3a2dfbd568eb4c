"""Giving a copy the git history of its original.

Objects and the index are copied as files into a new repository, so nothing else comes along, and
then pruned. In the original, git only runs plumbing that writes nothing and starts no program.
"""

import os
import re
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from apps.workspaces import git, paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.sources import copying, pruning
from apps.workspaces.sources.copying import Item
from apps.workspaces.sources.rules import Bounds, Progress

_OBJECT = re.compile(r"[0-9a-f]{2}/[0-9a-f]+|pack/[^./][^/]*\.(pack|idx|promisor)")
_REFS = ("refs/heads", "refs/tags", "refs/notes", "refs/replace")
# Without these, a tree that was checked out on Windows would look modified throughout.
_CHECKOUT_SETTING = re.compile(r"^(core\.(?:autocrlf|eol|filemode|symlinks)) (\w+)$", re.MULTILINE)


class OutOfBounds(WorkspaceError):
    """A repository keeps its history outside the source folders."""


@dataclass(frozen=True)
class Repository:
    top: Path
    git_dir: Path
    common_dir: Path
    """The same as `git_dir`, except in a linked worktree."""

    @classmethod
    def at(cls, top: Path) -> "Repository | None":
        """Return the repository whose working tree is exactly `top`."""
        if not os.path.lexists(top / ".git"):
            return None
        try:
            found = git.run(top / ".git", "rev-parse", "--absolute-git-dir", "--git-common-dir")
        except git.GitError as error:
            if "not a git repository" in str(error):
                return None
            raise
        git_dir, _, common_dir = found.partition("\n")
        return cls(top, Path(git_dir).resolve(), Path(common_dir).resolve())

    def run(self, *arguments: str, check: bool = True) -> str:
        return git.run(self.git_dir, *arguments, check=check)


@dataclass(frozen=True)
class History:
    """All that a copy takes from a repository."""

    repository: Repository
    objects: list[Item]
    state: list[Item]

    @classmethod
    def of(cls, repository: Repository, bounds: Bounds) -> "History":
        """Find the files to copy. Refuse a history that is kept out of bounds."""
        stores = _object_stores(repository, bounds)
        objects = {item.path: item for store in stores for item in _objects(store)}
        shared_indexes = (path.name for path in repository.git_dir.glob("sharedindex.*"))
        state = [
            *_files(repository.git_dir, "index", *shared_indexes),
            *_files(repository.common_dir, "shallow", "info/exclude"),
        ]
        return cls(repository, list(objects.values()), state)

    @property
    def size(self) -> int:
        return sum(item.found.st_size for item in self.objects + self.state)

    def copy_into(self, top: Path, files: Collection[Item], progress: Progress) -> None:
        """Make `top`, which already holds `files`, a repository in the original's state."""
        original, git_dir = self.repository, top / ".git"
        object_format = original.run("rev-parse", "--show-object-format")
        git.run(git_dir, "init", "--template=", f"--object-format={object_format}", cwd=top)
        of_total = f"of {len(self.objects):,} files of git history"
        copying.copy(
            self.objects, git_dir / "objects", lambda n: progress(f"Copied {n:,} {of_total}")
        )
        copying.copy(self.state, git_dir)
        refs = original.run("for-each-ref", "--format=%(objectname) %(refname)", *_REFS)
        (git_dir / "packed-refs").write_bytes(os.fsencode(f"{refs}\n" if refs else ""))
        branch = original.run("symbolic-ref", "--quiet", "HEAD", check=False)
        head = f"ref: {branch}" if branch else original.run("rev-parse", "--verify", "HEAD")
        (git_dir / "HEAD").write_bytes(os.fsencode(f"{head}\n"))
        settings = original.run("config", "--get-regexp", r"^core\.", check=False)
        for name, value in dict(_CHECKOUT_SETTING.findall(settings)).items():
            git.run(git_dir, "config", name, value)
        progress("Packing the git history")
        pruning.drop_unreachable(git_dir)
        pruning.mend_index(top, files)


def _object_stores(repository: Repository, bounds: Bounds) -> list[Path]:
    """Return the repository's own object folder and those that it borrows from."""
    trusted = repository.common_dir if _is_claimed_worktree(repository) else None
    stores = [(repository.common_dir / "objects").resolve()]
    for place in (repository.git_dir, repository.common_dir):
        _check_bounds(place, bounds, trusted)
    for store in stores:
        _check_bounds(store, bounds, trusted)
        lines = _read(store, "info/alternates").splitlines()
        borrowed = {(store / line).resolve() for line in lines if line and line[0] != "#"}
        stores.extend(sorted(borrowed.difference(stores)))
    return stores


def _is_claimed_worktree(repository: Repository) -> bool:
    """Anyone can point at a repository; only its owner can make it point back."""
    claim = _read(repository.git_dir, "gitdir").strip()
    return (
        repository.git_dir.parent == repository.common_dir / "worktrees"
        and (repository.git_dir / claim).resolve() == repository.top / ".git"
    )


def _check_bounds(place: Path, bounds: Bounds, trusted: Path | None) -> None:
    allowed = bounds.is_offered(place) or (trusted and place.is_relative_to(trusted))
    if not allowed or bounds.is_private(place):
        raise OutOfBounds(
            "This folder's git history is kept outside the source folders. "
            "Use a plain clone of it, or ask an administrator to add the main repository."
        )


def _objects(store: Path) -> Iterator[Item]:
    for folder, _, names in os.walk(store):
        prefix = Path(folder).relative_to(store)
        yield from _files(store, *filter(_OBJECT.fullmatch, (f"{prefix}/{n}" for n in names)))


def _files(root: Path, *names: str) -> Iterator[Item]:
    """Yield those of `names` that are regular files. A link here could lead to any file at all."""
    return (item for item in copying.find(root, names) if stat.S_ISREG(item.found.st_mode))


def _read(root: Path, name: str) -> str:
    try:
        with paths.open_regular(root, PurePosixPath(name)) as file:
            return os.fsdecode(file.read(2**16)).replace("\0", "")
    except OSError:
        return ""

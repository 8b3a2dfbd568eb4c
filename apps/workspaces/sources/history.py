"""Giving a copy the git history of its original.

Objects and the index are copied as files into a new repository, so nothing else comes along, and
then pruned: a repository keeps whatever was once staged, stashed or amended away, which no push
would send. In the original, git only runs plumbing that writes nothing and starts no program.
"""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from apps.text import clean, listing
from apps.workspaces import git, paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.sources import copying
from apps.workspaces.sources.copying import Item
from apps.workspaces.sources.rules import Bounds, Progress
from apps.workspaces.workspace import Workspace

OBJECT = re.compile(r"[0-9a-f]{2}/[0-9a-f]+|pack/[^./][^/]*\.(pack|idx|promisor)")
_REFS = ("refs/heads", "refs/tags", "refs/notes", "refs/replace")
# Without these, a tree that was checked out on Windows would look modified throughout.
_CHECKOUT_SETTING = re.compile(r"^(core\.(?:autocrlf|eol|filemode|symlinks)) (\w+)$", re.MULTILINE)
_COMMITTED = re.compile(r"(\d+) \w+ (\w+)\t([^\0]+)")
_INDEXED = re.compile(r"(\d+) (\w+) \d\t([^\0]+)")
_PATHS_PER_COMMAND = 200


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


class History:
    """All that a copy takes from a repository."""

    def __init__(self, repository: Repository, bounds: Bounds) -> None:
        """Find the files to copy. Refuse a history that is kept out of bounds."""
        self.repository = repository
        stores = object_stores(repository, bounds)
        self.objects = list({item.path: item for at in stores for item in _objects(at)}.values())
        shared_indexes = (path.name for path in repository.git_dir.glob("sharedindex.*"))
        self.state = [
            *_files(repository.git_dir, "index", *shared_indexes),
            *_files(repository.common_dir, "shallow", "info/exclude"),
        ]
        self.size = sum(item.found.st_size for item in self.objects + self.state)

    def copy_into(self, top: Path, progress: Progress) -> None:
        """Make `top`, which already holds the files, a repository in the original's state."""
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
        copy_checkout_settings(original, git_dir)
        progress("Packing the git history")
        _drop_unreachable(git_dir)
        _mend_index(top)


def copy_checkout_settings(original: Repository, git_dir: Path) -> None:
    settings = original.run("config", "--get-regexp", r"^core\.", check=False)
    for name, value in dict(_CHECKOUT_SETTING.findall(settings)).items():
        git.run(git_dir, "config", name, value)


def git_state(workspace: Workspace) -> str:
    """Name the last commit and what is uncommitted, or return "" if there is no repository.

    This runs git outside the sandbox, so call it only before the agent has had the workspace.
    """
    if not (git_dir := workspace.root / ".git").is_dir():
        return ""
    commit = git.run(git_dir, "log", "-1", "--format=%h “%<(100,trunc)%s", check=False).rstrip()
    options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules")
    # A copied index describes the original's inodes, so git reads every file. Let it save the
    # refreshed index, or each later `git status` would do the same.
    env = git.environment() | {"GIT_OPTIONAL_LOCKS": "1"}
    status = git.run(git_dir, "status", *options, cwd=workspace.root, check=False, env=env)
    changed = [entry[3:] for entry in status.split("\0") if entry]
    last = f"The last commit is {commit}”." if commit else "There is no commit."
    return clean(f"{last} Uncommitted: {listing(changed) or 'nothing'}.")


def object_stores(repository: Repository, bounds: Bounds) -> list[Path]:
    """Return the repository's own object folder and those that it borrows from."""
    trusted = repository.common_dir if _is_claimed_worktree(repository) else None
    stores = [(repository.common_dir / "objects").resolve()]
    for place in chain((repository.git_dir, repository.common_dir), stores):
        allowed = bounds.is_offered(place) or (trusted and place.is_relative_to(trusted))
        if not allowed or bounds.is_private(place):
            raise OutOfBounds(
                "This folder's git history is kept outside the source folders. "
                "Use a plain clone of it, or ask an administrator to add the main repository."
            )
        if place in stores:  # Those that it borrows from get their turn in this loop.
            lines = _read(place, "info/alternates").splitlines()
            borrowed = {(place / line).resolve() for line in lines if line and line[0] != "#"}
            stores.extend(sorted(borrowed.difference(stores)))
    return stores


def _is_claimed_worktree(repository: Repository) -> bool:
    """Anyone can point at a repository; only its owner can make it point back."""
    claim = _read(repository.git_dir, "gitdir").strip()
    return (
        repository.git_dir.parent == repository.common_dir / "worktrees"
        and (repository.git_dir / claim).resolve() == repository.top / ".git"
    )


def _objects(store: Path) -> Iterator[Item]:
    for folder, _, names in os.walk(store):
        prefix = Path(folder).relative_to(store)
        yield from _files(store, *filter(OBJECT.fullmatch, (f"{prefix}/{n}" for n in names)))


def _files(root: Path, *names: str) -> Iterator[Item]:
    """Yield those of `names` that are regular files. A link here could lead to any file at all."""
    return (item for item in copying.find(root, names) if stat.S_ISREG(item.found.st_mode))


def _read(root: Path, name: str) -> str:
    return os.fsdecode(paths.read(root, name, 2**16)).replace("\0", "")


def _drop_unreachable(git_dir: Path) -> None:
    """Keep only the objects that a ref or HEAD leads to, and those a partial clone has fetched."""
    store = git_dir / "objects"
    fetched = {marker.stem for marker in store.glob("pack/*.promisor")}
    old = [path for path in store.glob("*/*") if path.stem not in fetched]
    # Without these, git fails at the first object that a partial clone lacks.
    settings = ["-c", "remote.origin.promisor=true"] if fetched else []
    partial = ["--exclude-promisor-objects"] if fetched else []
    # A window of 0 reuses the deltas that exist, and spends no time looking for more.
    options = ("--all", "--quiet", "--non-empty", "--window=0", "--delta-base-offset", *partial)
    prefix = (store / "pack/pack").absolute()
    packs = git.run(
        git_dir, *settings, "-c", "core.fsync=none", "pack-objects", *options, prefix
    ).split()
    for path in old:
        if path.stem.removeprefix("pack-") not in packs:
            path.unlink()


def _mend_index(top: Path) -> None:
    """Restore staged content from the copied files, and unstage what is in none of them."""
    git_dir = top / ".git"
    try:
        git.run(git_dir, "diff-index", "--cached", "--quiet", "HEAD", "--", cwd=top)
    except git.GitError:  # Something is staged, or there is no commit.
        _restore_staged(top)
    # The index also names the sides of resolved conflicts, and trees that may have been dropped.
    git.run(git_dir, "update-index", "--clear-resolve-undo", cwd=top)
    git.run(git_dir, "write-tree", cwd=top, check=False)


def _restore_staged(top: Path) -> None:
    git_dir = top / ".git"
    committed = git.run(git_dir, "ls-tree", "-rz", "HEAD", check=False)
    in_head = {path: (mode, blob) for mode, blob, path in _COMMITTED.findall(committed)}
    staged = [
        (path, blob)
        for mode, blob, path in _INDEXED.findall(git.run(git_dir, "ls-files", "-sz"))
        if mode != git.SUBMODULE and in_head.get(path) != (mode, blob)
    ]
    _store(top, list(copying.find(top, {path for path, _ in staged})))
    asked = "".join(f"{blob}\n" for _, blob in staged)
    answers = git.run(git_dir, "cat-file", "--batch-check", stdin=asked).splitlines()
    lost = {answer.split()[0] for answer in answers if answer.endswith(" missing")}
    lines = []
    for path, blob in staged:
        if blob in lost:
            # Mode 0 removes a path, with all sides of a conflict.
            lines.append(f"0 {blob}\t{path}\0")
            if path in in_head:
                lines.append(f"{' '.join(in_head[path])}\t{path}\0")
    git.run(git_dir, "update-index", "-z", "--index-info", cwd=top, stdin="".join(lines))


def _store(top: Path, files: list[Item]) -> None:
    git_dir = top / ".git"
    links = (top / item.path for item in files if stat.S_ISLNK(item.found.st_mode))
    # `git add --intent-to-add` stages empty content.
    for content in ("", *map(os.readlink, links)):
        git.run(git_dir, "hash-object", "-w", "--stdin", stdin=content)
    regular = [item.path for item in files if stat.S_ISREG(item.found.st_mode)]
    for start in range(0, len(regular), _PATHS_PER_COMMAND):
        batch = regular[start : start + _PATHS_PER_COMMAND]
        git.run(git_dir, "hash-object", "-w", "--", *batch, cwd=top, check=False)

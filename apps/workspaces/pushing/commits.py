"""Making one commit out of the commit that was cloned and the changes since."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from apps.text import clean, listing
from apps.workspaces import git, snapshots
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.snapshots import Delta, attributes
from apps.workspaces.snapshots.deltas import LINK
from apps.workspaces.workspace import Workspace

_PATHS_PER_COMMAND = 200
_SUBMODULE = "160000 "
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_MAX_POINTER_BYTES = 1024


@dataclass(frozen=True)
class Author:
    name: str
    email: str


@dataclass(frozen=True)
class Commit:
    parent: str
    """Empty if the repository was."""
    deltas: Sequence[Delta]
    message: str
    author: Author


def make(workspace: Workspace, git_dir: Path, files: Path, commit: Commit) -> tuple[str, list[str]]:
    """Commit in `git_dir`, which has the parent. Return the id, and the submodules left out.

    Snapshots hold files as they were checked out. So the changed ones are written to the new
    folder `files`, where `git add` undoes what .gitattributes did to them, such as to line ends.
    """
    files.mkdir()
    run = partial(git.run, git_dir, f"--work-tree={files}", cwd=files)
    run("read-tree", commit.parent or "--empty")
    before = run("write-tree")
    deltas, left_out = _outside_submodules(commit.deltas, run("ls-files", "--stage", "-z"))
    _remove(run, [delta.path for delta in deltas if not delta.after])
    snapshots.write(workspace, files, [d._replace(before=None) for d in deltas if d.after])
    _check_lfs(git_dir, files, [d.path for d in deltas if d.after and d.after.mode != LINK])
    run("add", "--force", "--ignore-removal", ".")
    if (tree := run("write-tree")) == before:
        raise WorkspaceError(
            "There is nothing to commit: the changes are in submodules, or only to line ends."
        )
    (message := git_dir / "MESSAGE").write_bytes(f"{commit.message}\n".encode())
    identity = ("-c", f"user.name={commit.author.name}", "-c", f"user.email={commit.author.email}")
    parent = ("-p", commit.parent) if commit.parent else ()
    return run(*identity, "commit-tree", *parent, "-F", message, tree), left_out


def _outside_submodules(deltas: Sequence[Delta], index: str) -> tuple[list[Delta], list[str]]:
    """Adding a file inside a submodule would put a plain folder in the place of its entry."""
    entries = (entry for entry in index.split("\0") if entry.startswith(_SUBMODULE))
    submodules = {entry.partition("\t")[2] for entry in entries}
    outside, touched = [], set()
    for delta in deltas:
        if around := submodules.intersection(map(str, PurePosixPath(delta.path).parents)):
            touched |= around
        else:
            outside.append(delta)
    return outside, sorted(map(clean, touched))


def _check_lfs(git_dir: Path, files: Path, paths: list[str]) -> None:
    """No filter runs here, so a file that is meant for LFS would enter the history whole."""
    filters = attributes.check(git_dir, files, ["filter"], paths)
    whole = [p for p, name in filters.items() if name == "lfs" and not _is_pointer(files / p)]
    if whole:
        raise WorkspaceError(
            f"Nothing was pushed, because Push can't store {clean(listing(whole, 10))} in Git LFS, "
            "as .gitattributes asks. Download a patch or a zip, and commit it with your own git."
        )


def _is_pointer(file: Path) -> bool:
    """LFS leaves an empty file as it is."""
    size = file.stat().st_size
    return not size or (size <= _MAX_POINTER_BYTES and file.read_bytes().startswith(_LFS_POINTER))


def _remove(run: Callable[..., str], paths: list[str]) -> None:
    for start in range(0, len(paths), _PATHS_PER_COMMAND):
        run("update-index", "--force-remove", "--", *paths[start : start + _PATHS_PER_COMMAND])

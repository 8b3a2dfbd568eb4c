"""The workspace's own .git. The agent can write it, so git is never run there.

It is read and written as plain files, through no link. Its objects reach the mirror only by
`git index-pack`, which computes their ids afresh.
"""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from apps.workspaces import git, paths
from apps.workspaces.branching.mirror import Mirror, index_info
from apps.workspaces.snapshots import tracked
from apps.workspaces.sources.history import OBJECT
from apps.workspaces.workspace import Workspace

_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_BRANCH = re.compile(r"ref: (refs/heads/\S+)")
_MARKER = re.compile(rb"^<{7} ", re.MULTILINE)
_MAX_BYTES = 2**26
_UNDER_WAY = {"MERGE_HEAD": "merge", "rebase-merge": "rebase", "rebase-apply": "rebase"}


def head(workspace: Workspace) -> str:
    """Return the commit that is checked out, or "" if there is none."""
    if branch := _BRANCH.fullmatch(found := _read(workspace, "HEAD")):
        found = _read(workspace, branch[1])
        if not found:
            packed = rf"^(\w+) {re.escape(branch[1])}$"
            found = "".join(re.findall(packed, _read(workspace, "packed-refs"), re.MULTILINE)[:1])
    return found if _ID.fullmatch(found) else ""


def has_fetched(workspace: Workspace) -> bool:
    return _has(workspace, "FETCH_HEAD")


def under_way(workspace: Workspace) -> str:
    """Return "merge" or "rebase" if one has been left unfinished."""
    return next((kind for name, kind in _UNDER_WAY.items() if _has(workspace, name)), "")


def conflicted(mirror: Mirror) -> list[str]:
    """Return the files in which git, as by a cherry-pick or a stash, has left conflict markers."""
    root = mirror.workspace.root
    with suppress(OSError, git.GitError), mirror.scratch() as scratch:
        tracked.copy_index(root, ".git", scratch)
        listed = git.run(scratch, "ls-files", "--unmerged", "-z", cwd=scratch / "refs")
        unmerged = sorted(set(re.findall(r"\t([^\0]+)", listed)))
        return [path for path in unmerged if _MARKER.search(paths.read(root, path, _MAX_BYTES))]
    return []


def take_in(mirror: Mirror, commit: str) -> bool:
    """Give the mirror a commit of the workspace's. Return whether it now has all of it."""
    lacking = ("rev-list", "--objects", commit, "--not", "--all")
    with suppress(git.GitError):
        mirror.run(*lacking)
        return True
    with suppress(git.GitError), mirror.scratch() as scratch:
        _link_objects(mirror.workspace, scratch)
        env = git.environment() | {"GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{scratch}"'}
        wanted = mirror.run(*lacking, env=env)
        with (scratch / "all.pack").open("w+b") as pack:
            mirror.run("pack-objects", "--stdout", stdin=f"{wanted}\n", env=env, stdout=pack)
            pack.seek(0)
            mirror.run("index-pack", "--stdin", "--strict", stdin=pack)
        mirror.run(*lacking)
        return True
    return False


def move_head(mirror: Mirror, old: str, new: str) -> None:
    """Move the checked-out branch from `old` to `new`, with the index. No working file changes."""
    workspace = mirror.workspace
    versions = {d.path: d.after for d in mirror.between(*map(mirror.tree_of, (old, new)))}
    with paths.explained(".git"), mirror.scratch() as scratch:
        mirror.pack(new, [old], scratch)
        # The index of a pack goes last, as it makes git look for the rest.
        for file in sorted(scratch.glob("pack-*"), key=lambda file: file.suffix == ".idx"):
            with file.open("rb") as content:
                _write(workspace, f"objects/pack/{file.name}", content)
        tracked.copy_index(workspace.root, ".git", scratch)
        command = ("update-index", "--no-split-index", "-z", "--index-info")
        git.run(scratch, *command, stdin=index_info(versions, len(new)), cwd=scratch / "refs")
        if versions:
            with (scratch / "index").open("rb") as content:
                _write(workspace, "index", content)
        if old:
            _write(workspace, "ORIG_HEAD", BytesIO(f"{old}\n".encode()))
        branch = _BRANCH.fullmatch(_read(workspace, "HEAD"))
        _write(workspace, branch[1] if branch else "HEAD", BytesIO(f"{new}\n".encode()))


def exists(workspace: Workspace) -> bool:
    return bool(_read(workspace, "HEAD"))


def _has(workspace: Workspace, name: str) -> bool:
    return paths.exists(workspace.root, PurePosixPath(".git", name))


def _read(workspace: Workspace, name: str) -> str:
    data = paths.read(workspace.root, f".git/{name}".replace("\0", ""), _MAX_BYTES)
    return os.fsdecode(data).strip()


def _write(workspace: Workspace, name: str, content: BinaryIO) -> None:
    place = PurePosixPath(".git", name)
    with paths.open_folder(workspace.root, place.parent, create=True) as folder:
        draft = "agentchat.lock"
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=folder)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with os.fdopen(os.open(draft, flags, 0o644, dir_fd=folder), "wb") as file:
            shutil.copyfileobj(content, file)
        os.replace(draft, place.name, src_dir_fd=folder, dst_dir_fd=folder)


def _link_objects(workspace: Workspace, target: Path) -> None:
    for folder, descriptor in _object_folders(workspace):
        (target / folder).mkdir()
        for name in os.listdir(descriptor):  # noqa: PTH208 (a descriptor, not a path)
            if OBJECT.fullmatch(f"{folder}/{name}"):
                os.link(
                    name,
                    link := target / folder / name,
                    src_dir_fd=descriptor,
                    follow_symlinks=False,
                )
                if not stat.S_ISREG(link.lstat().st_mode):
                    link.unlink()


def _object_folders(workspace: Workspace) -> Iterator[tuple[str, int]]:
    for name in ("pack", *(f"{number:02x}" for number in range(256))):
        place = PurePosixPath(".git/objects", name)
        with suppress(OSError), paths.open_folder(workspace.root, place) as descriptor:
            yield name, descriptor

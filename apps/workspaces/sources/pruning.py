"""Removing from a copied repository the content that was never committed, or no longer is.

A repository keeps whatever was once staged, stashed or amended away. No push would send that.
"""

import os
import re
import stat
from collections.abc import Collection
from pathlib import Path

from apps.workspaces import git
from apps.workspaces.sources.copying import Item

_COMMITTED = re.compile(r"(\d+) \w+ (\w+)\t([^\0]+)")
_INDEXED = re.compile(r"(\d+) (\w+) \d\t([^\0]+)")
_SUBMODULE = "160000"
_PATHS_PER_COMMAND = 200


def drop_unreachable(git_dir: Path) -> None:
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


def mend_index(top: Path, files: Collection[Item]) -> None:
    """Restore staged content from the copied `files`, and unstage what is in none of them."""
    git_dir = top / ".git"
    try:
        git.run(git_dir, "diff-index", "--cached", "--quiet", "HEAD", "--", cwd=top)
    except git.GitError:  # Something is staged, or there is no commit.
        _restore_staged(top, files)
    # The index also names the sides of resolved conflicts, and trees that may have been dropped.
    git.run(git_dir, "update-index", "--clear-resolve-undo", cwd=top)
    git.run(git_dir, "write-tree", cwd=top, check=False)


def _restore_staged(top: Path, files: Collection[Item]) -> None:
    git_dir = top / ".git"
    committed = git.run(git_dir, "ls-tree", "-rz", "HEAD", check=False)
    in_head = {path: (mode, blob) for mode, blob, path in _COMMITTED.findall(committed)}
    staged = [
        (path, blob)
        for mode, blob, path in _INDEXED.findall(git.run(git_dir, "ls-files", "-sz"))
        if mode != _SUBMODULE and in_head.get(path) != (mode, blob)
    ]
    names = {path for path, _ in staged}
    _store(top, [item for item in files if item.path in names])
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

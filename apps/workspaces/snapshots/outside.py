"""Work that is in no snapshot, and so in no patch, zip, push or Apply.

That is ignored files, and commits that are not checked out. The agent can write a .git, so it is
read as plain files, and git is not run on it.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from apps.workspaces import generated, paths
from apps.workspaces.snapshots import disk, objects, trees
from apps.workspaces.snapshots.deltas import Delta
from apps.workspaces.workspace import Workspace

_RECORD = "first-commits.json"
_NOT_WORK = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}
_PACKED = re.compile(r"^([0-9a-f]{40,64}) (refs/\S+)$", re.MULTILINE)
_REFLOG = re.compile(r"^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]*\t(.*)$", re.MULTILINE)


def files(workspace: Workspace, tree: str) -> Iterator[str]:
    """Yield the files that the snapshot lacks, but not caches or what can be installed again."""
    with objects.opened(workspace) as store:
        held = trees.files(store, tree)
    made = generated.recorded(workspace)
    for folder, names in _folders(workspace):
        for name in names:
            if name not in _NOT_WORK and (path := folder + name) not in held and path not in made:
                yield path


def beside_deletions(workspace: Workspace, tree: str, deltas: Iterable[Delta]) -> list[str]:
    """Return the ignored files next to a deleted one, which may only have been renamed."""
    found = []
    for folder in {trees.split(delta.path)[0] for delta in deltas if not delta.after}:
        with suppress(OSError), paths.open_folder(workspace.root, PurePosixPath(folder)) as opened:
            items = (item for item in list(os.scandir(opened)) if item.name not in _NOT_WORK)
            found += [folder + i.name for i in items if not i.is_dir(follow_symlinks=False)]
    if not found:
        return []
    with objects.opened(workspace) as store:
        held = trees.files(store, tree)
    return [path for path in found if path not in held]


def record_commits(workspace: Workspace, tops: Iterable[str]) -> None:
    """Note the commits that the source's refs name, since those are safe in the source."""
    commits = {c for top in tops for c in _refs(workspace, top).values()}
    (workspace.base / _RECORD).write_text(json.dumps(sorted(commits)))


def branches(workspace: Workspace) -> list[str]:
    """Name each branch, stash and abandoned detached HEAD with a new commit not checked out."""
    record = workspace.base / _RECORD
    in_source = json.loads(record.read_bytes()) if record.exists() else []
    found = []
    for top in repositories(workspace):
        refs, head = _refs(workspace, top), workspace.text(f"{top}.git/HEAD")
        safe = {*in_source, refs.get(head.removeprefix("ref: "), head)}
        safe.update(commit for name, commit in refs.items() if name.startswith("refs/remotes/"))
        tips = {
            name.removeprefix("refs/").removeprefix("heads/"): commit
            for name, commit in refs.items()
            if name.startswith(("refs/heads/", "refs/stash"))
        }
        abandoned = _left_detached(workspace, top) - set(tips.values())
        tips |= {f"detached HEAD {commit[:12]}": commit for commit in abandoned}
        where = f" in {top}" if top else ""
        found += sorted(name + where for name, commit in tips.items() if commit not in safe)
    return found


def _left_detached(workspace: Workspace, top: str) -> set[str]:
    """Return the commits that were made on a detached HEAD, which then moved away from them."""
    made, left = set(), set()
    for old, new, action in _REFLOG.findall(workspace.text(f"{top}.git/logs/HEAD")):
        if action.startswith(f"checkout: moving from {old} ") and old != new:
            left.add(old)
        elif not action.startswith(("checkout:", "reset:", "clone:")):
            made.add(new)
            # Work went on from `old`, so what becomes of `new` decides for both.
            left.discard(old)
    return left & made


def _refs(workspace: Workspace, top: str) -> dict[str, str]:
    packed = _PACKED.findall(workspace.text(f"{top}.git/packed-refs"))
    refs = {name: commit for commit, name in packed}
    git_dir = workspace.root / top / ".git"
    if not git_dir.is_symlink() and not (git_dir / "refs").is_symlink():
        for folder, _, names in _walk(git_dir, "refs"):
            refs |= {folder + name: workspace.text(f"{top}.git/{folder}{name}") for name in names}
    return refs


def repositories(workspace: Workspace) -> list[str]:
    """Return the top of each repository: empty for the workspace's own, or ending in a slash."""
    tops = (folder for folder, _ in _folders(workspace))
    return [top for top in tops if os.path.isdir(workspace.root / top / ".git")]  # noqa: PTH112


def _folders(workspace: Workspace) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder with its files' names, but no cache, dependency or set-up's product."""
    made = generated.recorded(workspace)
    for folder, folders, names in _walk(workspace.root, ""):
        folders[:] = [
            name
            for name in folders
            if name not in _NOT_WORK
            and folder + name not in made
            and not generated.holds_dependencies(workspace.root / folder / name)
        ]
        yield folder, names


def _walk(root: Path, start: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Like `os.walk`, but a folder's path is relative to `root`, and ends in a slash."""
    for place, folders, names in os.walk(root / start):
        parts = Path(place).relative_to(root).parts
        # Much deeper than this, os.walk would overflow the stack.
        folders[:] = sorted(folders) if len(parts) < disk.MAX_DEPTH else []
        yield "".join(f"{name}/" for name in parts), folders, sorted(names)

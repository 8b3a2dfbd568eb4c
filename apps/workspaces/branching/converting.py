"""Between snapshots, which hold files as they are checked out, and the trees of commits.

The two differ by what .gitattributes and the source's settings do to a file, such as to its line
ends. So git itself converts the files in question, in a scratch folder.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from apps.workspaces import git, snapshots
from apps.workspaces.branching import merges
from apps.workspaces.branching.mirror import Mirror
from apps.workspaces.snapshots import Delta, Version, attributes


def as_stored(mirror: Mirror, tree: str, versions: Mapping[str, Version | None]) -> str:
    """Return the commit's tree `tree` with these files of a snapshot added, or removed if None."""
    with _work_tree(mirror, tree) as (run, files):
        removed = "".join(f"{path}\0" for path, version in versions.items() if not version)
        run("update-index", "--force-remove", "-z", "--stdin", stdin=removed)
        added = [Delta(path, None, version) for path, version in versions.items() if version]
        snapshots.write(mirror.workspace, files, added)
        run("add", "--force", "--ignore-removal", ".")
        return run("write-tree", "--missing-ok")


def as_checked_out(mirror: Mirror, snapshot: str, its_tree: str, tree: str) -> str:
    """Return `snapshot`, which is a checkout of `its_tree`, as it would be on `tree` instead.

    What is uncommitted in it stays, except in a file where that conflicts.
    """
    if not (deltas := mirror.between(its_tree, tree)):
        return snapshot
    workspace, forwards = mirror.workspace, _check_out(mirror, tree, deltas)
    backwards = _check_out(mirror, its_tree, [delta.reversed() for delta in deltas])
    old, new = (snapshots.changed(workspace, snapshot, each) for each in (backwards, forwards))
    merged = merges.merge(git.own_repository(workspace), old, snapshot, new)
    theirs = snapshots.versions_in(workspace, new, merged.conflicts)
    settled = [Delta(path, None, theirs.get(path)) for path in merged.conflicts]
    return snapshots.changed(workspace, merged.tree, settled)


def filters(mirror: Mirror, tree: str, paths: Sequence[str]) -> dict[str, str]:
    """Return the filter, such as `lfs`, of each of these paths that has one in `tree`."""
    with _work_tree(mirror, tree) as (_, files):
        return attributes.check(mirror.git_dir, files, ["filter"], paths, _environment(files))


def _check_out(mirror: Mirror, tree: str, deltas: Sequence[Delta]) -> list[Delta]:
    """Return the deltas with each `after` stored as a snapshot's file, and with no `before`."""
    paths = {path for path, _, after in deltas if after and after.mode != git.SUBMODULE}
    with _work_tree(mirror, tree) as (run, files):
        run("checkout-index", "-z", "--stdin", stdin="".join(f"{path}\0" for path in paths))
        stored = {path: snapshots.capture(mirror.workspace, path, files) for path in paths}
    return [Delta(delta.path, None, stored.get(delta.path)) for delta in deltas]


@contextmanager
def _work_tree(mirror: Mirror, tree: str) -> Iterator[tuple[Callable[..., str], Path]]:
    """Yield a way to run git in an empty folder whose index holds `tree`, and that folder."""
    with mirror.scratch() as scratch:
        (files := scratch / "files").mkdir()
        run = partial(mirror.run, f"--work-tree={files}", cwd=files, env=_environment(files))
        run("read-tree", tree)
        yield run, files


def _environment(files: Path) -> dict[str, str]:
    return git.environment() | {"GIT_INDEX_FILE": str(files.with_name("index"))}

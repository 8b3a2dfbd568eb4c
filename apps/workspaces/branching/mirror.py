"""The server's repository of a conversation's source and branch. No command can reach it.

Its refs name only commits that the source has. Where a commit is wanted, "" stands for none.
"""

import fcntl
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from apps.workspaces import git, paths
from apps.workspaces.branching import merges
from apps.workspaces.snapshots import Delta, Version
from apps.workspaces.workspace import Workspace

_CHANGE = re.compile(r":(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)")
_ENTRY = re.compile(r"(\d+) \w+ (\w+)\t([^\0]+)")


class Author(NamedTuple):
    name: str
    email: str
    date: str = ""


class Mirror:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.git_dir = workspace.base.absolute() / "mirror"
        self.run = partial(git.run, self.git_dir)
        # What an id names never changes, so each of these is asked once.
        self.tree_of, self.files = cache(self._tree_of), cache(self._files)

    @property
    def exists(self) -> bool:
        return (self.git_dir / "ready").exists()

    @contextmanager
    def opened(self, object_format: str) -> Iterator[None]:
        """Make the repository if need be, and keep out every other user of it."""
        with (
            paths.explained("The workspace"),
            (self.git_dir.parent / "mirror-lock").open("a") as lock,
        ):
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self.exists:
                self.run("init", "--bare", "--template=", f"--object-format={object_format}")
                (self.git_dir / "ready").touch()
            yield

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.git_dir) as folder:
            yield Path(folder)

    def commit_at(self, name: str) -> str:
        return self.run("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}", check=False)

    def _tree_of(self, commit: str) -> str:
        return self.run("rev-parse", f"{commit}^{{tree}}") if commit else self.run("mktree")

    def contains(self, commits: Iterable[str], commit: str) -> bool:
        """Whether `commit` is among these or their ancestors. "--all" stands for the source."""
        if not commit or commit in (known := [*filter(None, commits)]):
            return True
        return bool(self.commit_at(commit)) and not self.run(
            "rev-list", "-1", commit, "--not", *known
        )

    def has_landed(self, commit: str, tip: str) -> bool:
        """Whether `tip` has all the work of `commit`, be it merged, squashed or rebased."""
        if not (tip and commit and self.commit_at(commit)):
            return False
        base, ours, theirs = map(self.tree_of, (self.merge_base(commit, [tip]), tip, commit))
        return merges.merge(self.git_dir, base, ours, theirs) == (ours, {})

    def merge_base(self, commit: str, others: Iterable[str]) -> str:
        """Return the latest commit that `commit` shares with any of the others."""
        known = [*filter(None, others)]
        return self.run("merge-base", commit, *known, check=False) if commit and known else ""

    def independent(self, commits: Iterable[str]) -> list[str]:
        """Drop the commits that another of them contains. The order stays."""
        if len(unique := [*filter(None, dict.fromkeys(commits))]) < 2:
            return unique
        kept = self.run("merge-base", "--independent", *unique).split()
        return [commit for commit in unique if commit in kept]

    def between(self, before: str, after: str) -> list[Delta]:
        """Return the files and submodules that differ between two trees."""
        listed = "" if before == after else self.run("diff-tree", "-r", "-z", before, after)
        return [
            Delta(path, _version(old_mode, old), _version(new_mode, new))
            for old_mode, new_mode, old, new, path in _CHANGE.findall(listed)
        ]

    def _files(self, tree: str) -> dict[str, Version]:
        entries = _ENTRY.findall(self.run("ls-tree", "-rz", tree))
        return {path: Version(mode, blob) for mode, blob, path in entries}

    def changed(self, tree: str, versions: Mapping[str, Version | None]) -> str:
        """Store `tree` with these files put in, or taken out if None."""
        if not versions:
            return tree
        with self.scratch() as scratch:
            run = partial(self.run, env=git.environment() | {"GIT_INDEX_FILE": f"{scratch}/index"})
            run("read-tree", tree)
            run("update-index", "-z", "--index-info", stdin=index_info(versions, len(tree)))
            # A partial clone lacks some of the files that have not changed.
            return run("write-tree", "--missing-ok")

    def merge(self, base: str, ours: str, theirs: str, *, prefer: str) -> merges.Merged:
        """Merge three trees. A file with a conflict is taken from the tree `prefer`."""
        tree, conflicts = merges.merge(self.git_dir, base, ours, theirs)
        files = self.files(prefer) if conflicts else {}
        return merges.Merged(self.changed(tree, {p: files.get(p) for p in conflicts}), conflicts)

    def commit(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        by: Author,
        author: Author | None = None,
    ) -> str:
        env = git.environment()
        for role, person in (("AUTHOR", author or by), ("COMMITTER", by)):
            env |= {f"GIT_{role}_{k.upper()}": v for k, v in person._asdict().items() if v}
        options = (part for parent in parents if parent for part in ("-p", parent))
        return self.run("commit-tree", *options, tree, stdin=f"{message.rstrip()}\n", env=env)

    def join(self, commits: Iterable[str], message: str, by: Author, *, prefer: str = "") -> str:
        """Return a commit that contains all of these: one of them if possible, or else a merge.

        A file with a conflict is taken from the tree `prefer`, or else from the later commit.
        """
        if len(parents := self.independent(commits)) < 2:
            return parents[0] if parents else ""
        tree = self.tree_of(parents[0])
        for place, parent in enumerate(parents[1:], 1):
            base, theirs = map(self.tree_of, (self.merge_base(parent, parents[:place]), parent))
            tree = self.merge(base, tree, theirs, prefer=prefer or theirs).tree
        return self.commit(tree, parents, message, by)

    def pack(self, commit: str, known: Iterable[str], folder: Path) -> None:
        """Write a pack to `folder` of all that `commit` adds to the known commits."""
        wanted = self.run("rev-list", "--objects", commit, "--not", *filter(None, known))
        if wanted:
            self.run("pack-objects", "--quiet", folder / "pack", stdin=f"{wanted}\n")

    def mark_as_pushed(self, commits: Iterable[str]) -> None:
        with (self.git_dir / "pushed").open("a") as file:
            file.write("".join(f"\n{commit}" for commit in commits))

    def pushed(self) -> set[str]:
        """Return the commits that this conversation's pushes have made."""
        return (
            set(file.read_text().split()) if (file := self.git_dir / "pushed").exists() else set()
        )


def index_info(versions: Mapping[str, Version | None], id_length: int) -> str:
    """Return the input of `git update-index -z --index-info`. Removals go first, to make room."""
    gone = Version("0", "0" * id_length)
    ordered = sorted(versions.items(), key=lambda item: item[1] is not None)
    return "".join(f"{' '.join(version or gone)}\t{path}\0" for path, version in ordered)


def _version(mode: str, blob: str) -> Version | None:
    return Version(mode, blob) if int(mode) else None

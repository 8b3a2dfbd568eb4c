"""Which paths a snapshot leaves out: those that are ignored, installed or made by a set-up.

Paths start at the workspace's top. A folder's ends in a slash, and the top's is empty.
"""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from apps.workspaces import generated, git, paths
from apps.workspaces.snapshots import ignoring, tracked, trees
from apps.workspaces.snapshots.deltas import Version
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.sources import ignores
from apps.workspaces.workspace import Workspace

_INHERITED_RULES = "inherited-rules.json"


class Omissions:
    """Reads only what it needs for the paths that it is asked about, and each thing once.

    An earlier snapshot's `rules` stand in for the .gitignore files on disk. The paths of the tree
    `keep` are never left out. A virtualenv, or git's index, may be in any of `roots`.
    """

    def __init__(
        self, workspace: Workspace, store: Store, rules: str, keep: str, roots: Sequence[Path] = ()
    ) -> None:
        self._store, self._keep = store, keep or trees.EMPTY_TREE
        self._root, self._roots = workspace.root, roots or [workspace.root]
        self._made, self._is_frozen = generated.recorded(workspace), bool(rules)
        self.texts: dict[str, str] = {}
        """The text of each .gitignore so far, by its folder."""
        if rules:
            self.texts = json.loads(store.read(rules))
        elif (inherited := workspace.base / _INHERITED_RULES).exists():
            self.texts = json.loads(inherited.read_bytes())
        # Each result is cached for as long as this object lives.
        self.stack, self.kept = cache(self._stack), cache(self._kept)
        self._indexes, self._in_ignored = cache(self._read_indexes), cache(self.is_ignored)
        self.omitted_part = cache(self._omitted_part)

    def is_ignored(self, path: str) -> bool:
        folder = trees.split(path)[0]
        return bool(path) and (
            self._in_ignored(folder) or ignoring.is_ignored(self.stack(folder), path)
        )

    def omits(self, folder: str, name: str, is_ignored: bool) -> bool:
        """Decide about one entry of a folder that is not itself left out."""
        path = folder + name
        is_out = is_ignored and not any(path in index for index in self._indexes(folder))
        return (is_out or self._is_generated(path)) and name not in self.kept(folder)

    def _omitted_part(self, path: str) -> str:
        """Return the outermost part of a path that is left out, or ""."""
        folder, name = trees.split(path)
        if outer := folder and self.omitted_part(folder):
            return outer
        return path if self.omits(folder, name, self.is_ignored(path)) else ""

    def _is_generated(self, path: str) -> bool:
        for root in self._roots:
            if path.endswith("/") and generated.holds_dependencies(f"{root}/{path[:-1]}"):
                return True
            if generated.is_of_root_virtualenv(root, path):
                return True
        return path.removesuffix("/") in self._made

    def _stack(self, folder: str) -> ignoring.Stack:
        """Return the ignore rules in force in a folder."""
        above = self.stack(trees.split(folder)[0]) if folder else ()
        if not self._is_frozen and not self._in_ignored(folder):
            place = PurePosixPath(folder, ".gitignore")
            with suppress(OSError), paths.open_regular(self._root, place) as file:
                self.texts[folder] = ignoring.read(file)
        return ignoring.stack_in(folder, above, self.texts)

    def _kept(self, folder: str) -> dict[str, Version]:
        """Return what the tree `keep` has in a folder."""
        parent, name = trees.split(folder)
        found = self.kept(parent).get(name) if folder else Version(trees.FOLDER, self._keep)
        return trees.entries(self._store, found.blob) if found else {}

    def _read_indexes(self, folder: str) -> list[frozenset[str]]:
        """Return what is tracked by each repository at or above the folder."""
        own = (tracked.paths_in(root, folder, self._store.git_dir) for root in self._roots)
        return [*filter(None, own), *(self._indexes(trees.split(folder)[0]) if folder else ())]


def record_inherited_rules(workspace: Workspace, folder: Path | None, tops: Iterable[str]) -> None:
    """Keep the ignore rules from outside the source, for snapshots and for the agent's own git.

    Call it before the agent has had the workspace. A clone has no `folder`. `tops` are the
    repositories in the workspace.
    """
    git_dir = git.own_repository(workspace)
    rules, shareable = ignores.inherited(folder, git_dir)
    with os.scandir(workspace.root) as listing:
        names = [item.name + "/" * item.is_dir(follow_symlinks=False) for item in listing]
    # Rules that ignore the whole source, such as `*`, would hide every new file in it.
    if all(map(ignoring.parse(_as_text(rules)).verdict, [*names, "any-name"])):
        rules, shareable = map(ignores.without_catch_alls, (rules, shareable))
    texts = {ignoring.INHERITED: _as_text(rules)} if rules else {}
    if folder:
        for top in filter(None, tops):
            nested = ignores.inherited(folder / top, git_dir)
            texts[ignoring.INHERITED + top] = _as_text(nested.rules)
    (workspace.base / _INHERITED_RULES).write_text(json.dumps(texts))
    if shareable:
        # Without this, `git add --all` would track an ignored file, which makes it a change.
        (config := workspace.home / ".config/git").mkdir(parents=True, exist_ok=True)
        (config / "ignore").write_bytes(os.fsencode("\n".join(shareable) + "\n"))


def _as_text(rules: list[str]) -> str:
    """Join the lines as `ignoring.read` returns a file, with a character for each byte."""
    return os.fsencode("\n".join(rules)).decode("latin-1")

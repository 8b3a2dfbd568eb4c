"""Walking a workspace's files to make a snapshot. Only those that have changed are read."""

import json
import os
import stat
from pathlib import Path
from typing import NamedTuple

from apps.workspaces.snapshots import disk, objects, omitting, outside, trees
from apps.workspaces.snapshots.deltas import Version
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.snapshots.omitting import Omissions
from apps.workspaces.workspace import Workspace

_Entry = list[str]
"""A stamp, a mode and an object's id. It stays as JSON has it, as there are many thousands."""


class Snapshot(NamedTuple):
    tree: str
    rules: str
    """The id of an object that holds the ignore rules that were used."""


class _Listing(NamedTuple):
    """What a folder held when it was last read."""

    tree: str
    rules: str
    """Identifies the ignore rules if they ignored none of the entries, and is empty otherwise."""
    entries: dict[str, _Entry]
    """By name. A folder's ends in a slash."""


_NO_LISTING = _Listing(trees.EMPTY_TREE, "", {})


def take(workspace: Workspace, *, rules: str = "", keep: str = "") -> Snapshot:
    """Store the exact bytes of every file and link that is not ignored, generated or in a .git.

    An earlier snapshot's `rules` stand in for the .gitignore files on disk. The paths of the tree
    `keep` count even if ignored or generated, and those that git tracks even if ignored. What its
    owner may not read is made readable. What still can't be read keeps its last known version, as
    does a file over MAX_FILE_BYTES or more than MAX_DEPTH folders down.
    """
    with objects.opened(workspace) as store, workspace.locked():
        omissions = Omissions(workspace, store, rules, keep)
        tree = _Walk(store, omissions, keep).run(workspace.root)
        return Snapshot(tree, store.add(json.dumps(omissions.texts, sort_keys=True).encode()))


def take_source(workspace: Workspace, folder: Path | None = None) -> str:
    """Store all that came from a source, even what its own rules ignore. Return the tree.

    This runs git in the workspace, so the agent must not have had it. A clone has no `folder`.
    """
    with objects.opened(workspace) as store, workspace.locked():
        if (git_dir := workspace.root / ".git").is_dir():
            store.copy_committed(git_dir)
        tree = _Walk(store, None, "").run(workspace.root)
    tops = outside.repositories(workspace)
    outside.record_commits(workspace, tops)
    omitting.record_inherited_rules(workspace, folder, tops)
    return tree


class _Walk:
    def __init__(self, store: Store, omissions: Omissions | None, keep: str) -> None:
        self._store, self._omissions, self._keep = store, omissions, keep
        # The cache lies beside the objects that it names, so that it can't outlive them.
        self._cache = store.git_dir / "listings.json"
        self._old, self._new = _load(self._cache), dict[str, _Listing]()
        # The file system's own clock, which may tick far more slowly than the system's.
        self._cache.touch()
        self._began = self._cache.stat().st_ctime_ns

    def run(self, root: Path) -> str:
        with self._store.packing():
            top = self._folder(None, str(root), "")
        if self._new != self._old:
            (draft := self._cache.with_suffix(".draft")).write_text(json.dumps(self._new))
            draft.replace(self._cache)
        return top[2] if top else trees.add(self._store, {})

    def _folder(self, parent: int | None, name: str, path: str) -> _Entry | None:
        """Store a folder. Return None if it has no files, as git has no tree for that."""
        try:
            descriptor = disk.open_folder(parent, name, path.count("/"))
        except FileNotFoundError:
            return None
        except disk.Unreadable:
            return self._last_known(path)
        try:
            listing = self._new[path] = self._list(descriptor, path)
        finally:
            os.close(descriptor)
        return ["", trees.FOLDER, listing.tree] if listing.entries else None

    def _list(self, descriptor: int, folder: str) -> _Listing:
        omissions, old, entries = self._omissions, self._old.get(folder, _NO_LISTING), {}
        stack = omissions.stack(folder) if omissions else ()
        rules = " ".join(["/", *(f"{len(path)}:{each.id}" for path, each in stack)])
        if omissions and omissions.is_ignored(folder):
            rules = ""
        not_ignored = old.entries if rules and rules == old.rules else {}
        for item in list(os.scandir(descriptor)):
            name = f"{item.name}/" if item.is_dir(follow_symlinks=False) else item.name
            if item.name.casefold() == ".git":
                continue
            if omissions:
                is_ignored = name not in not_ignored and omissions.is_ignored(folder + name)
                if omissions.omits(folder, name, is_ignored):
                    continue
                rules = "" if is_ignored else rules
            if name == item.name:
                entry = self._file(descriptor, name, folder, old.entries.get(name))
            else:
                entry = self._folder(descriptor, item.name, folder + name)
            if entry:
                entries[name] = entry
        if entries == old.entries:
            return old._replace(rules=rules)
        versions = {name: Version(mode, blob) for name, (_, mode, blob) in entries.items()}
        return _Listing(trees.add(self._store, versions), rules, entries)

    def _file(self, descriptor: int, name: str, folder: str, old: _Entry | None) -> _Entry | None:
        try:
            found = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
            stamp = self._stamp(found)
            if old and stamp and stamp == old[0]:
                return old
            if not stat.S_ISREG(found.st_mode) and not stat.S_ISLNK(found.st_mode):
                return None
            disk.make_readable(descriptor, name, found)
            version = disk.capture(self._store, descriptor, name, found)
        except FileNotFoundError:
            return None
        except (disk.Unreadable, PermissionError):
            return self._last_known(folder + name)
        return [stamp, *version] if version else None

    def _stamp(self, found: os.stat_result) -> str:
        """Return what any change to the file will alter, or "" if a change could go unseen.

        That is so for a file changed in this very tick. No command can set a ctime back.
        """
        if found.st_ctime_ns >= self._began:
            return ""
        return f"{found.st_ctime_ns} {found.st_mtime_ns} {found.st_size} {found.st_ino}"

    def _last_known(self, path: str) -> _Entry | None:
        """Return a file's or a folder's entry from the cache, or else from `keep`."""
        if not path:
            self._new = self._old
            tree = self._old[""].tree if "" in self._old else self._keep
            return ["", trees.FOLDER, tree] if tree else None
        folder, name = trees.split(path)
        if old := self._old.get(folder, _NO_LISTING).entries.get(name):
            return old
        version = self._omissions and self._omissions.kept(folder).get(name)
        return ["", *version] if version else None


def _load(cache: Path) -> dict[str, _Listing]:
    """A damaged cache counts as empty."""
    try:
        return {folder: _Listing(*old) for folder, old in json.loads(cache.read_bytes()).items()}
    except (FileNotFoundError, ValueError):
        return {}

"""Walking a workspace's files to make a snapshot, without starting a process."""

import json
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from apps.workspaces.snapshots import disk, ignoring, objects, trees
from apps.workspaces.snapshots.cache import Cache
from apps.workspaces.snapshots.deltas import Version
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.workspace import Workspace


class Snapshot(NamedTuple):
    tree: str
    rules: str
    """The id of an object that holds the ignore rules that were used."""


def take(
    workspace: Workspace, *, rules: str = "", keep: str = "", everything: bool = False
) -> Snapshot:
    """Store the exact bytes of every file and link that is neither ignored nor in a .git.

    An earlier snapshot's `rules` stand in for the .gitignore files on disk. The paths of the tree
    `keep` count even if ignored. What can't be read keeps its last known version, as does a file
    over MAX_FILE_BYTES or more than MAX_DEPTH folders down.
    """
    with objects.opened(workspace) as store, workspace.locked():
        # Beside the objects that it names, so that it can't outlive them.
        cache = Cache(store.git_dir / ("seen-all.json" if everything else "seen.json"))
        texts = json.loads(store.read(rules)) if rules and not everything else {}
        walk = _Walk(store, cache, texts, frozen=bool(rules) or everything)
        top = _Folder("", (), trees.entries(store, keep or trees.EMPTY_TREE))
        walk.enter(None, str(workspace.root), top)
        tree = trees.build(store, cache.versions())
        cache.save()
        return Snapshot(tree, store.add(json.dumps(texts, sort_keys=True).encode()))


class _Folder(NamedTuple):
    path: str
    """Ends in a slash, but for the top's, which is empty."""
    stack: ignoring.Stack
    kept: dict[str, Version]
    ignored: bool = False


@dataclass
class _Walk:
    store: Store
    cache: Cache
    texts: dict[str, str]
    """Each .gitignore, by its folder."""
    frozen: bool

    def enter(self, parent: int | None, name: str, folder: _Folder) -> None:
        try:
            descriptor = _open_folder(parent, name, folder.path.count("/"))
        except FileNotFoundError:
            return
        except disk.Unreadable:
            self._recall(folder.path, folder)
            return
        try:
            names = os.listdir(descriptor)  # noqa: PTH208 (a descriptor, not a path)
            folder = self._with_rules(descriptor, folder, ".gitignore" in names)
            for child in names:
                if child.casefold() != ".git":
                    self._visit(descriptor, child, folder)
        finally:
            os.close(descriptor)

    def _with_rules(self, descriptor: int, folder: _Folder, has_file: bool) -> _Folder:
        if has_file and not self.frozen and not folder.ignored:
            with (
                suppress(OSError),
                os.fdopen(disk.open_regular(descriptor, ".gitignore"), "rb") as file,
            ):
                self.texts[folder.path] = ignoring.read(file)
        if text := self.texts.get(folder.path):
            return folder._replace(stack=((folder.path, ignoring.parse(text)), *folder.stack))
        return folder

    def _visit(self, descriptor: int, name: str, folder: _Folder) -> None:
        try:
            found = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
        except FileNotFoundError:
            return
        except PermissionError:
            # The folder can be listed, but not entered.
            self._recall(folder.path + name, folder)
            self._recall(f"{folder.path}{name}/", folder)
            return
        key = f"{name}/" if stat.S_ISDIR(found.st_mode) else name
        path, kept = folder.path + key, folder.kept.get(key)
        ignored = folder.ignored or ignoring.is_ignored(folder.stack, path)
        if ignored and not kept:
            return
        if stat.S_ISDIR(found.st_mode):
            inside = trees.entries(self.store, kept.blob) if kept else {}
            self.enter(descriptor, name, _Folder(path, folder.stack, inside, ignored))
        elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
            self._note(descriptor, name, found, folder)

    def _note(self, descriptor: int, name: str, found: os.stat_result, folder: _Folder) -> None:
        path, stamp = folder.path + name, self.cache.stamp(found)
        try:
            version = self.cache.get(path, stamp) or disk.capture(
                self.store, descriptor, name, found
            )
        except disk.Unreadable:
            self._recall(path, folder)
            return
        if version:
            self.cache.put(path, stamp, version)

    def _recall(self, path: str, folder: _Folder) -> None:
        """Fill in what can't be read, `folder` or something in it, from the cache or from `keep`."""
        known = {}
        name = path.removeprefix(folder.path)
        for key in folder.kept.keys() & {name} if name else folder.kept:
            if key.endswith("/"):
                known |= trees.files(self.store, folder.kept[key].blob, folder.path + key)
            else:
                known[folder.path + key] = folder.kept[key]
        for file, version in (known | self.cache.last_known(path)).items():
            self.cache.put(file, "", version)


def _open_folder(parent: int | None, name: str, depth: int) -> int:
    if depth > disk.MAX_DEPTH:
        raise disk.Unreadable
    try:
        return os.open(name, disk.FOLDER_FLAGS, dir_fd=parent)
    except OSError as error:
        if error.errno in disk.UNREADABLE:
            raise disk.Unreadable from error
        raise

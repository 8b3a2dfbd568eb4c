"""Git's tree objects. They are made without an index, which refuses some names."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial

from apps.workspaces.snapshots import objects
from apps.workspaces.snapshots.deltas import Delta, Version
from apps.workspaces.snapshots.objects import Store
from apps.workspaces.workspace import Workspace

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
FOLDER = "40000"
_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)


def entries(store: Store, tree: str) -> dict[str, Version]:
    """Return what is directly in a tree. A folder's name ends in a slash."""
    if tree == EMPTY_TREE:
        return {}
    found = {}
    for mode, name, blob in _ENTRY.findall(store.read(tree)):
        version = Version(mode.decode(), blob.hex())
        found[os.fsdecode(name) + "/" * (version.mode == FOLDER)] = version
    return found


def files(store: Store, tree: str) -> dict[str, Version]:
    return {path: after for path, _, after in _compare(store, EMPTY_TREE, tree, "") if after}


def split(path: str) -> tuple[str, str]:
    """Return a path's folder and its own name. A folder's path and name end in a slash."""
    cut = path.rfind("/", 0, -1) + 1
    return path[:cut], path[cut:]


def versions_in(workspace: Workspace, tree: str, paths: Iterable[str]) -> dict[str, Version]:
    """Return those of these files that the tree has. Each folder is read once."""
    with objects.opened(workspace) as store:
        read = cache(partial(entries, store))

        def find(path: str) -> Version | None:
            *folders, name = path.split("/")
            listed = read(tree)
            for folder in folders:
                listed = read(inner.blob) if (inner := listed.get(f"{folder}/")) else {}
            return listed.get(name)

        return {path: version for path in paths if (version := find(path))}


def between(workspace: Workspace, before_tree: str, after_tree: str) -> list[Delta]:
    """Return the files that differ, in the order of their paths. A rename is two deltas."""
    if before_tree == after_tree:
        return []
    with objects.opened(workspace) as store:
        return list(_compare(store, before_tree, after_tree, ""))


def changed(workspace: Workspace, tree: str, deltas: Sequence[Delta]) -> str:
    """Store the tree that these deltas make of another. Only their own folders are read."""
    with objects.opened(workspace) as store:
        return build(store, {delta.path: delta.after for delta in deltas}, tree)


def build(store: Store, versions: Mapping[str, Version | None], tree: str = EMPTY_TREE) -> str:
    """Store `tree` with these files put in, or taken out if None. Return the new tree's id."""
    folders: dict[str, dict[str, Version | None]] = {"": dict(entries(store, tree))}
    for path, version in versions.items():
        folder, (*parents, name) = "", path.split("/")
        for parent in parents:
            old, folder = folders[folder].get(f"{parent}/"), f"{folder}{parent}/"
            if folder not in folders:
                folders[folder] = dict(entries(store, old.blob)) if old else {}
        folders[folder][name] = version
    for folder, content in reversed(folders.items()):  # Each comes before the one that holds it.
        tree = add(store, {name: version for name, version in content.items() if version})
        if folder:
            parent, name = split(folder)
            folders[parent][name] = None if tree == EMPTY_TREE else Version(FOLDER, tree)
    return tree


def _compare(store: Store, before_tree: str, after_tree: str, prefix: str) -> Iterator[Delta]:
    old, new = entries(store, before_tree), entries(store, after_tree)
    for name in sorted({name for name, _ in old.items() ^ new.items()}):
        before, after = old.get(name), new.get(name)
        if name.endswith("/"):
            first, second = (side.blob if side else EMPTY_TREE for side in (before, after))
            yield from _compare(store, first, second, prefix + name)
        else:
            yield Delta(prefix + name, before, after)


def add(store: Store, folder: dict[str, Version]) -> str:
    """Store one tree, given as `entries` returns it."""
    # Git orders entries by their bytes, as if a folder's name ended in a slash.
    ordered = sorted((os.fsencode(name), version) for name, version in folder.items())
    lines = [
        b"%b %b\0%b" % (mode.encode(), name.rstrip(b"/"), bytes.fromhex(blob))
        for name, (mode, blob) in ordered
    ]
    return store.add(b"".join(lines), "tree")

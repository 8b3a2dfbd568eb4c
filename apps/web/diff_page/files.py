"""The changed files, as a list and as a tree. Their lines are fetched later."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

from apps.changes.baseline import Pending
from apps.contexts.models import Context
from apps.web.diff_page.comparison import CONTEXT_LINES
from apps.web.rendering.diffs import picture_sides
from apps.workspaces import snapshots
from apps.workspaces.snapshots import FileDiff, diffs

MAX_FILES = 3000
MAX_DEPTH = 12
"""Deeper folders are shown as part of their files' names."""


@dataclass
class File:
    diff: FileDiff

    @cached_property
    def id(self) -> str:
        return f"file-{_digest(self.diff.path)}"

    @property
    def rows(self) -> int:
        """A guess at its height, or 0 if it has no lines to show."""
        if not (changed := self.diff.added + self.diff.removed):
            return 0
        return changed + (2 * CONTEXT_LINES + 2) * (self.diff.kind in ("changed", "renamed"))

    @cached_property
    def pictures(self) -> list[tuple[str, str, str]]:
        return picture_sides(self.diff)


@dataclass
class Folder:
    name: str = ""
    folders: dict[str, "Folder"] = field(default_factory=dict)
    files: list[tuple[str, File]] = field(default_factory=list)

    def in_order(self) -> list[File]:
        inner = [file for folder in self.folders.values() for file in folder.in_order()]
        return inner + [file for _, file in self.files]

    def shorten(self) -> None:
        """Join each folder that holds only one folder with that one."""
        for folder in self.folders.values():
            folder.shorten()
        if self.name and not self.files and len(self.folders) == 1:
            [only] = self.folders.values()
            self.name = f"{self.name}/{only.name}"
            self.folders, self.files = only.folders, only.files


class Overview:
    def __init__(self, context: Context, pending: Pending) -> None:
        found = sorted(diffs.outline(context.workspace, pending.deltas), key=lambda f: f.path)
        self.count, self.unlisted = len(found), len(found[MAX_FILES:])
        self.added = sum(diff.added for diff in found)
        self.removed = sum(diff.removed for diff in found)
        self.root = Folder()
        for diff in found[:MAX_FILES]:
            folder, (*parents, name) = self.root, diff.path.split("/", MAX_DEPTH)
            for parent in parents:
                folder = folder.folders.setdefault(parent, Folder(parent))
            folder.files.append((name, File(diff)))
        self.root.shorten()
        self.files = self.root.in_order()


def version(pending: Pending) -> str:
    """It differs whenever the page would, also when only the baseline has moved."""
    return _digest(snapshots.dumps(pending.deltas))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]

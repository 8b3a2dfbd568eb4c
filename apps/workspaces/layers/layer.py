"""One layer: setting it up for a command, and sorting out afterwards what the command did."""

import errno
import json
import os
import stat
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from posixpath import basename
from uuid import uuid4
from weakref import WeakKeyDictionary

from apps.workspaces.errors import WorkspaceError
from apps.workspaces.layers import comparing, merges, swapping
from apps.workspaces.layers.comparing import Edit, Kind, Stamps, Touched
from apps.workspaces.layers.trees import TOPS, Tree, parents_of
from apps.workspaces.sandbox import Sandbox
from apps.workspaces.sandbox.command import Command, Stack
from apps.workspaces.sandbox.environment import seed_home
from apps.workspaces.threads import to_the_end
from apps.workspaces.workspace import Workspace, remove_tree

_overlays: WeakKeyDictionary[Sandbox, bool] = WeakKeyDictionary()
_REMOVALS = (Kind.REMOVE, Kind.REMOVE_FOLDER)
# Files in a command's folder: what is left to do after its merge, and how far that has come.
_REST, _MERGED, _CLEARED = "rest.json", "merged", "cleared"


class Layer:
    """Layers of one name share what is kept in them. Each command starts on top of that."""

    def __init__(self, workspace: Workspace, name: str = "") -> None:
        self.workspace = workspace
        self._folder = workspace.base / "layers" / (name or uuid4().hex)
        self._kept = Tree.at(self._folder / "kept")
        self._attempt = self._folder / "command"
        self.top = Tree.at(self._attempt / "top")
        """Has the files that the last command wrote."""
        self._has_run = False
        self._began_ns = 0
        self._stamps: Stamps | None = None
        self._touched = Touched([], {})

    async def overlaid(self, command: Command) -> Command:
        """Return the command, to be run in an overlay."""
        return replace(command, stack=await to_the_end(self._prepare_overlay, command))

    @asynccontextmanager
    async def copied(self, command: Command, sandbox: Sandbox) -> AsyncIterator[Command]:
        """Yield the command, to be run in a copy."""
        copy = self.top.files.parent
        await to_the_end(self._prepare_copy, command)
        if sandbox.mounts:
            yield replace(command, stack=Stack(copy))
            return
        try:
            await to_the_end(swapping.swap_in, self.workspace, copy)
            yield command
        finally:
            await to_the_end(swapping.swap_back, self.workspace, copy)

    def edits(self) -> list[Edit]:
        """Return how the last command's files differ. Hold the workspace's lock until `settle`."""
        if not self._has_run:
            return []
        if self._stamps is None:
            self._touched = comparing.touched_in_overlay(self.top)
        else:
            self._touched = comparing.touched_in_copy(self.top, self._stamps)
        return comparing.edits(self.top, self._touched, Tree.of(self.workspace))

    def is_overtaken(self, edit: Edit) -> bool:
        """Whether someone else has changed the workspace's file since the command began."""
        theirs = None if edit.is_of_folder else Tree.of(self.workspace).status(edit.path)
        return bool(theirs and theirs.st_ctime_ns > self._began_ns)

    def settle(self, merged: Sequence[Edit], kept: Sequence[Edit], note: str = "") -> None:
        """Carry some edits out in the workspace, and keep others for the layer's later commands.

        A crash before the merge is final leaves neither. After that, `finish` does the rest.
        """
        # What this command did to a path replaces what was kept of it.
        present = self._touched.present
        hidden = self._hidden() - present.keys()
        hidden -= {parent for edit in merged for parent in parents_of(edit.path)}
        hidden |= {edit.path for edit in kept if edit.kind in _REMOVALS}
        replaced = []
        if self._kept.files.exists():
            replaced += self._touched.removed
            replaced += self._kept.in_the_way_of(present.items())
        added = [(edit.kind, edit.path) for edit in kept if edit.kind not in _REMOVALS]
        rest = {"replaced": replaced, "added": added, "hidden": list(hidden), "note": note}
        self._attempt.mkdir(parents=True, exist_ok=True)
        (self._attempt / _REST).write_text(json.dumps(rest))
        merges.merge(self.workspace, self.top, merged, self._attempt / _MERGED)
        self.finish()

    def finish(self) -> str:
        """Update the kept files after a merge, and return the note that `settle` was given.

        It is safe to repeat this after a crash. Unless the merge is final, it does nothing.
        """
        if not (self._attempt / _MERGED).exists():
            return ""
        rest = json.loads((self._attempt / _REST).read_bytes())
        # Only once, or a repeat would remove the new files that have taken these paths.
        if not (self._attempt / _CLEARED).exists():
            for path in rest["replaced"]:
                self._kept.remove_whole(path)
            (self._attempt / _CLEARED).touch()
        for kind, path in rest["added"]:
            if self.top.status(path):  # else it was moved before the crash
                merges.carry_out(Edit(Kind(kind), path), self.top, self._kept.create())
        self._store_hidden(set(rest["hidden"]))
        return str(rest["note"])

    def forget(self, path: str) -> None:
        """Let later commands see the workspace's own file, which a file tool has just changed."""
        if self._folder.exists():
            self._kept.remove_whole(path)
            self._store_hidden(self._hidden() - {path, *parents_of(path)})

    def discard_unmerged(self) -> None:
        """A merged command stays until its changes are recorded, by this run or its successor."""
        if not (self._attempt / _MERGED).exists():
            self.discard_command()

    def discard_command(self) -> None:
        self._has_run = False
        # First, so that `finish` never works from a folder that is half removed.
        (self._attempt / _MERGED).unlink(missing_ok=True)
        remove_tree(self._attempt)

    def remove(self) -> None:
        if self._folder.exists():
            (self._attempt / _MERGED).unlink(missing_ok=True)
            remove_tree(self._folder)

    def _hidden(self) -> set[str]:
        """The workspace's paths that earlier commands removed, in this layer alone."""
        file = self._folder / "hidden.json"
        return set(json.loads(file.read_bytes())) if file.exists() else set()

    def _store_hidden(self, hidden: set[str]) -> None:
        if hidden != self._hidden():
            (draft := self._folder / "hidden.draft").write_text(json.dumps(list(hidden)))
            draft.replace(self._folder / "hidden.json")

    def _outermost_hidden(self) -> list[str]:
        hidden = self._hidden()
        return [path for path in hidden if hidden.isdisjoint(parents_of(path))]

    def _begin(self, command: Command) -> None:
        seed_home(command)
        if self._attempt.exists():
            self.discard_command()
        self._attempt.mkdir(parents=True)
        self._began_ns = self._attempt.stat().st_ctime_ns  # by the disk's own clock

    def _prepare_overlay(self, command: Command) -> Stack:
        self._begin(command)
        below = [self.workspace.base]
        if hidden := self._outermost_hidden():
            below.append(self._attempt / "whiteouts")
            whiteouts = Tree.at(below[-1]).create()
            for path in hidden:
                with whiteouts.parent(path, create=True) as folder:
                    os.mknod(basename(path), stat.S_IFCHR, 0, dir_fd=folder)
        if self._kept.files.exists():
            below.append(self._kept.files.parent)
        stack = Stack(self.top.create().files.parent, below)
        Tree.at(stack.work).create()
        self._has_run, self._stamps = True, None
        return stack

    def _prepare_copy(self, command: Command) -> None:
        self._begin(command)
        self.top.files.parent.mkdir()
        with self.workspace.locked():
            copy_into(self.workspace.root, self.top.files)
            copy_into(self.workspace.home, self.top.home)
        for path in self._outermost_hidden():
            self.top.remove_whole(path)
        if self._kept.files.exists():
            for path in self.top.in_the_way_of(self._kept.walk(*TOPS)):
                self.top.remove_whole(path)  # or cp would write through a link
            copy_into(self._kept.files, self.top.files)
            copy_into(self._kept.home, self.top.home)
        self._has_run, self._stamps = True, comparing.stamps(self.top)


async def can_overlay(sandbox: Sandbox, workspace: Workspace) -> bool:
    """Try it once: it depends on bubblewrap's version, the kernel and the data folder's disk."""
    if sandbox.mounts and sandbox not in _overlays:
        trial = Workspace(workspace.base / "layers" / uuid4().hex)
        try:
            (trial.root / "a").mkdir(parents=True)
            trial.create()
            command = Command(["sh", "-c", "rmdir a && mkdir a"], trial)
            command = await Layer(trial).overlaid(command)
            _overlays[sandbox] = await sandbox.run(command, lambda _: None) == 0
        finally:
            await to_the_end(trial.delete)
    return _overlays.get(sandbox, False)


def exist(workspace: Workspace) -> bool:
    return (workspace.base / "layers").exists()


def unfinished(workspace: Workspace) -> list[Layer]:
    """Return the layers whose process died after a merge was final."""
    receipts = (workspace.base / "layers").glob(f"*/command/{_MERGED}")
    return [Layer(workspace, receipt.parents[1].name) for receipt in receipts]


def remove_all(workspace: Workspace) -> None:
    with suppress(WorkspaceError):  # the next run tries again
        remove_tree(workspace.base / "layers")


def copy_into(source: Path, target: Path) -> None:
    """Copy all that a folder holds. Where the disk can share blocks, that takes no room."""
    options = ["-a", "--reflink=auto"] if os.uname().sysname == "Linux" else ["-a"]
    done = subprocess.run(
        ["cp", *options, f"{source}/.", target],
        capture_output=True,
        env={"PATH": os.defpath, "LC_ALL": "C"},
    )
    causes = {line.rpartition(": ")[2] for line in os.fsdecode(done.stderr).splitlines()}
    # Another step's command may remove a file while it is being copied.
    if done.returncode and causes != {os.strerror(errno.ENOENT)}:
        cause = min(causes, default="it was cut off")
        raise WorkspaceError(f"The workspace could not be copied: {cause}.")

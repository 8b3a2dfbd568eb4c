"""What a file tool changes. It has one target, so only that file is read, before and after."""

import json
import os
from typing import NamedTuple

from apps.runs.models import ToolCall
from apps.text import clean
from apps.tools import writing
from apps.workspaces import snapshots
from apps.workspaces.snapshots import Delta, Version
from apps.workspaces.snapshots.disk import MAX_DEPTH, Unreadable
from apps.workspaces.workspace import Workspace


class Edit(NamedTuple):
    """A file tool's call, and its target as it was before the call."""

    run_id: int
    call_id: int
    path: str
    before: Version | None
    is_ignored: bool
    """Snapshots leave the file out. Its change is shown and can be undone, but is in no patch."""

    @property
    def changes_rules(self) -> bool:
        return self.path.rpartition("/")[2].casefold() == ".gitignore"

    def dumps(self) -> str:
        return json.dumps(self)

    @classmethod
    def loads(cls, text: str) -> "Edit":
        run_id, call_id, path, before, is_ignored = json.loads(text)
        return cls(run_id, call_id, path, before and Version(*before), is_ignored)


def begin(workspace: Workspace, call: ToolCall, rules: str, base: str) -> Edit | None:
    """Store the file that the call is about to change. Return None if it can't change one."""
    if not (path := writing.target(call.name, call.arguments, workspace)):
        return None
    try:
        return Edit(call.run_id, call.pk, path, *_read(workspace, path, rules, base))
    except Unreadable:
        if ".git" not in path.split("/") and os.path.isfile(workspace.root / path):  # noqa: PTH113
            raise Unreadable(
                f"{clean(path)} is unreadable or over 2 GB, so a change to it could not be undone."
            ) from None
        return None


def end(workspace: Workspace, edit: Edit, rules: str, base: str) -> tuple[Delta | None, bool]:
    """Return how the file has changed, if it has, and whether snapshots leave it out."""
    try:
        after, is_ignored = _read(workspace, edit.path, rules, base)
    except Unreadable:
        return None, False
    delta = Delta(edit.path, edit.before, after) if after != edit.before else None
    return delta, is_ignored or edit.is_ignored


def _read(workspace: Workspace, path: str, rules: str, base: str) -> tuple[Version | None, bool]:
    # The lock waits for a write that a Stop has left running in its thread.
    with snapshots.opened(workspace) as store, workspace.locked():
        version = snapshots.capture(workspace, path)
        omissions = snapshots.Omissions(workspace, store, rules, base)
        return version, path.count("/") > MAX_DEPTH or bool(omissions.omitted_part(path))

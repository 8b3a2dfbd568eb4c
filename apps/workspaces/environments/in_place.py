"""A set-up in a conversation's own workspace, for where a result can't be moved between paths."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from apps import errors
from apps.workspaces import generated, snapshots
from apps.workspaces.environments import results
from apps.workspaces.workspace import Workspace


@contextmanager
def claimed(workspace: Workspace) -> Iterator[bool]:
    """Yield whether this worker alone may set the workspace up. A crash ends the claim."""
    with ExitStack() as held:
        try:
            lock = held.enter_context((workspace.base / "set-up.lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        else:
            is_ours = True
        yield is_ours


def begin(workspace: Workspace, baseline: str) -> None:
    """Note the files as they are, on disk, so that `finish` can follow even a crash."""
    before = {
        "tree": snapshots.take(workspace, keep=baseline).tree,
        "paths": list(results.paths_in(workspace)),
    }
    draft = _note(workspace).with_suffix(".draft")
    draft.write_text(json.dumps(before))
    draft.replace(_note(workspace))


def finish(workspace: Workspace) -> None:
    """Record what was made, and undo the edits to other files. Without `begin`, do nothing."""
    if not is_under_way(workspace):
        return
    before = json.loads(_note(workspace).read_bytes())
    try:
        made = results.made_since(workspace, set(before["paths"]))
        generated.record(workspace, results.to_record(workspace.root, made))
        after = snapshots.take(workspace, keep=before["tree"]).tree
        edits = snapshots.between(workspace, before["tree"], after)
        snapshots.apply(workspace, [edit.reversed() for edit in edits if edit.before])
    finally:
        _note(workspace).unlink()


def is_under_way(workspace: Workspace) -> bool:
    return _note(workspace).exists()


def check_idle(workspace: Workspace) -> None:
    """Refuse a person's edits during a set-up, since they would be taken for the set-up's own."""
    if is_under_way(workspace):
        raise errors.Stale("The set-up is running in this workspace. Wait for it, or cancel it.")


def _note(workspace: Workspace) -> Path:
    return workspace.base / "before-set-up.json"

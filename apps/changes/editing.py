"""A person's own edit of a small text file. It is a turn in Changes, and can be undone."""

from typing import NamedTuple

from django.utils import timezone

from apps.accounts.models import User
from apps.audit import trail
from apps.changes import baseline, undoing
from apps.changes.models import Change, deltas_of, paths_of
from apps.contexts import quota
from apps.contexts.models import Context
from apps.contexts.revisions import changing
from apps.errors import Refusal, Stale, TooLarge
from apps.runs.models import Run
from apps.text import clean
from apps.text.encoding import text_of
from apps.workspaces import edits, files, snapshots
from apps.workspaces.environments import in_place
from apps.workspaces.snapshots import Delta, Version

MAX_BYTES = 256 * 2**10


class Opened(NamedTuple):
    text: str
    """With LF line ends, and without a BOM."""
    version: str


def open_text(context: Context, path: str) -> Opened:
    """Return a file to edit, or refuse with the reason why it can't be edited."""
    files.writable(context.workspace, path, overwrite=True)
    with files.open_file(context.workspace, path) as file:
        data = file.read(MAX_BYTES + 1)
    return Opened(_text(path, data), snapshots.blob_id(data))


def save(context: Context, user: User, path: str, text: str, version: str) -> str:
    """Write the text, unless the file has changed since `version`. Return the new version.

    The encoding, BOM and mode stay, as does every byte of the lines that were not changed.
    """
    _check_size(path, len(text))
    in_place.check_idle(workspace := context.workspace)
    inside = str(files.writable(workspace, path, overwrite=True))
    undoing.wait_for_others(context)
    with files.open_file(workspace, inside) as file:
        old = file.read(MAX_BYTES + 1)
    before = snapshots.capture(workspace, inside) if snapshots.blob_id(old) == version else None
    if not before or before.blob != version:
        raise Stale(f"{path} has changed since you opened it, so your edit was not saved.")
    if (new := _edited(path, old, text)) == old:
        return version
    _check_size(path, len(new))
    quota.check(context.owner_id, max(len(new) - len(old), 0))
    with snapshots.opened(workspace) as store:
        after = Version(before.mode, store.add(new))
        omissions = snapshots.Omissions(workspace, store, "", baseline.tree_of(context))
        is_ignored = bool(omissions.omitted_part(inside))
    deltas = [Delta(inside, before, after)]
    write_as_turn(context, user, deltas, trail.Action.EDITED_FILE, inside, is_ignored=is_ignored)
    return after.blob


def write_as_turn(
    context: Context,
    user: User,
    deltas: list[Delta],
    action: trail.Action,
    path: str,
    *,
    is_ignored: bool = False,
) -> Run:
    """Write all the deltas or none, as a turn of the person's own. `path` names it in the audit."""
    # Approvals end first, so that no crash leaves a changed file under one.
    with changing(context.pk) as revision:
        undoing.before_writing(context)
    text = snapshots.dumps(deltas)
    mark, paths = {"edit": revision, "edited": text}, [delta.path for delta in deltas]
    with undoing.all_or_nothing(context, deltas, mark, paths), changing(context.pk) as revision:
        undoing.before_writing(context)
        run = context.runs.create(
            is_edit=True, status=Run.Status.FINISHED, finished_at=timezone.now()
        )
        revert_of = clean(path) if action == trail.Action.REVERTED else ""
        run.changes.create(
            deltas_json=text, revision=revision, ignored=is_ignored, revert_of=revert_of
        )
        details = "\n".join(paths_of(deltas)) if len(deltas) > 1 else ""
        trail.record(user, action, context, clean(path), details)
    quota.record(context.pk, quota.size(context.workspace))
    return run


def edited_paths(context: Context) -> list[str]:
    """The files that hold an edit which has not been undone."""
    made = Change.objects.made_in(context).filter(run__is_edit=True)
    return paths_of(deltas_of(made.exclude(status=Change.Status.UNDONE)))


def _text(path: str, data: bytes) -> str:
    _check_size(path, len(data))
    if (text := text_of(data)) is None:
        raise Refusal(f"{path} is not text, so it can't be edited here.")
    if "\r" in text:  # A browser would make a line end of it.
        raise Refusal(f"{path} has a carriage return within a line, so it can't be edited here.")
    return text


def _edited(path: str, data: bytes, text: str) -> bytes:
    old, new = _text(path, data), clean(text).replace("\r\n", "\n")
    if old == new:
        return data
    return edits.replace(data, old, new).data if old else edits.rewrite(data, new)


def _check_size(path: str, size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"{path} is over {MAX_BYTES // 2**10} KB, the limit for editing a file.")

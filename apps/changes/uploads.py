"""Files that people put into a workspace, or delete from it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import PurePosixPath

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest

from apps.contexts import attachments, quota
from apps.contexts.models import Context, Upload
from apps.contexts.revisions import changing
from apps.errors import Missing, Refusal, TooLarge
from apps.plans.services import reviews
from apps.text import clean
from apps.workspaces import files, paths, snapshots
from apps.workspaces.environments import in_place
from apps.workspaces.errors import Exists, WorkspaceError
from apps.workspaces.snapshots import Delta, Version
from apps.workspaces.snapshots.deltas import PLAIN
from apps.workspaces.workspace import Workspace

MAX_STORED_FILES = 2000
MAX_STORED_BYTES = 100 * 2**20
"""What one upload or deletion replaces is stored for a rewind, within these limits."""

# The HTML standard has browsers escape these in a file's name, and nothing else, not even "%".
_BROWSER_ESCAPES = {"%22": '"', "%0D": "\r", "%0A": "\n"}


def put(context: Context, path: str, stream: HttpRequest) -> None:
    """Store a request's body, replacing any file that is there."""
    _check_name(path)
    data = attachments.read(path, stream)
    quota.check(context.owner_id, len(data))
    _store(context, path, data, overwrite=True)
    quota.record(context.pk, quota.size(context.workspace))


def save(context: Context, folder: str, uploads: Sequence[UploadedFile[bytes]]) -> list[str]:
    """Store all of them or, if one is refused, none. Return their paths."""
    named = [(_name(upload), upload) for upload in uploads]
    for name, upload in named:
        _check_name(name)
        attachments.check_size(name, upload.size or 0)
    if not named:
        return []
    quota.check(context.owner_id, sum(upload.size or 0 for upload in uploads))
    saved = []
    with ExitStack() as undo:
        for name, upload in named:
            saved.append(_save(context, PurePosixPath(folder, name), upload.read()))
            undo.callback(_discard, context, saved[-1])
        undo.pop_all()
    quota.record(context.pk, quota.size(context.workspace))
    return saved


@contextmanager
def saving(
    context: Context, folder: str, uploads: Sequence[UploadedFile[bytes]]
) -> Iterator[list[str]]:
    """Like `save`, but if the body is refused they are removed, as they will be sent again."""
    saved = save(context, folder, uploads)
    try:
        yield saved
    except Refusal:
        for path in saved:
            _discard(context, path)
        raise


def delete(context: Context, path: str) -> None:
    """Remove a file, a link or a folder. Each file is recorded as an upload without a blob."""
    in_place.check_idle(workspace := context.workspace)
    if files.is_folder(workspace, path):
        removed, remove = files.removed_with(workspace, path), files.remove_folder
    else:
        removed, remove = [files.removable(workspace, path)], files.remove
    _record(context, removed, None)
    remove(workspace, path)
    quota.record(context.pk, quota.size(context.workspace))


def _store(context: Context, path: str, data: bytes, *, overwrite: bool) -> None:
    in_place.check_idle(context.workspace)
    inside = files.writable(context.workspace, path, overwrite=overwrite)
    _record(context, [inside], data)
    files.write(context.workspace, path, data, overwrite=overwrite)


def _record(context: Context, places: list[PurePosixPath], data: bytes | None) -> None:
    """Record that these files are about to hold `data`, or with None, to be deleted."""
    blob, deltas = "" if data is None else snapshots.blob_id(data), {}
    # With no copy, it goes ahead all the same: deleting is how a person makes room.
    with suppress(Refusal):
        deltas = _stored_deltas(context, places, data)
    with changing(context.pk) as revision:
        reviews.before_workspace_change(context.pk)
        Upload.objects.bulk_create(
            Upload(
                context=context,
                path=clean(str(place)),
                blob=blob,
                revision=revision,
                deltas_json=snapshots.dumps([deltas[place]]) if deltas else "",
            )
            for place in places
        )


def _stored_deltas(
    context: Context, places: list[PurePosixPath], data: bytes | None
) -> dict[PurePosixPath, Delta]:
    """Store the files that are about to go. Refuse if that takes too much room."""
    workspace, size = context.workspace, _size(context.workspace, places)
    if len(places) > MAX_STORED_FILES or size > MAX_STORED_BYTES:
        raise TooLarge("That is too much to keep a copy of.")
    if size:
        quota.check(context.owner_id, size)
    deltas = {}
    for place in places:
        before, after = snapshots.capture(workspace, str(place)), None
        if data is not None and before:  # Merging needs both versions.
            with snapshots.opened(workspace) as store:
                after = Version(before.mode, store.add(data))
        elif data is not None:
            after = Version(PLAIN, snapshots.blob_id(data))
        deltas[place] = Delta(str(place), before, after)
    return deltas


def _size(workspace: Workspace, places: list[PurePosixPath]) -> int:
    size = 0
    for place in places:
        with suppress(OSError):
            size += paths.status(workspace.root, place).st_size
    return size


def _name(upload: UploadedFile[bytes]) -> str:
    name = clean(str(upload.name))
    for escape, character in _BROWSER_ESCAPES.items():
        name = name.replace(escape, character)
    return name


def _check_name(name: str) -> None:
    if "\n" in name or "\r" in name:
        raise WorkspaceError(f"The name {name!r} holds a line break. Rename the file.")


def _discard(context: Context, path: str) -> None:
    # A command may have moved it since, and that must not hide why the upload was refused.
    with suppress(WorkspaceError):
        files.remove(context.workspace, path)
        context.uploads.create(path=path, blob="", deltas_json=snapshots.dumps([]))


def _save(context: Context, path: PurePosixPath, data: bytes) -> str:
    """Never replace a file: a name that is taken gets a number."""
    taken = set()
    with suppress(Missing):
        taken = {entry.name for entry in files.entries(context.workspace, str(path.parent))}
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    free = (candidate for candidate in chain([path], numbered) if candidate.name not in taken)
    while True:
        # Another upload, or a command, may have taken the name since the folder was listed.
        with suppress(Exists):
            _store(context, chosen := str(next(free)), data, overwrite=False)
            return chosen

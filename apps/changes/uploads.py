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
from apps.errors import Missing, Refusal
from apps.plans.services import reviews
from apps.text import clean
from apps.workspaces import files, snapshots
from apps.workspaces.environments import in_place
from apps.workspaces.errors import Exists, WorkspaceError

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
    paths = save(context, folder, uploads)
    try:
        yield paths
    except Refusal:
        for path in paths:
            _discard(context, path)
        raise


def delete(context: Context, path: str) -> None:
    """Remove a file, a link or a folder. Each file is recorded as an upload without a blob."""
    in_place.check_idle(workspace := context.workspace)
    if files.is_folder(workspace, path):
        removed, remove = files.removed_with(workspace, path), files.remove_folder
    else:
        removed, remove = [files.removable(workspace, path)], files.remove
    with changing(context.pk):
        reviews.before_workspace_change(context.pk)
        rows = (Upload(context=context, path=clean(str(inside)), blob="") for inside in removed)
        Upload.objects.bulk_create(rows)
    remove(workspace, path)
    quota.record(context.pk, quota.size(context.workspace))


def _store(context: Context, path: str, data: bytes, *, overwrite: bool) -> None:
    in_place.check_idle(context.workspace)
    inside = files.writable(context.workspace, path, overwrite=overwrite)
    blob = snapshots.blob_id(data)
    with changing(context.pk):
        reviews.before_workspace_change(context.pk)
        context.uploads.create(path=clean(str(inside)), blob=blob)
    files.write(context.workspace, path, data, overwrite=overwrite)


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
        context.uploads.create(path=path, blob="")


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

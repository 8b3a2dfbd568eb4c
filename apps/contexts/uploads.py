"""Files that people put into a workspace."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import PurePosixPath
from typing import BinaryIO

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest

from apps.contexts.models import Context
from apps.errors import Missing, TooLarge
from apps.text import clean
from apps.workspaces import files
from apps.workspaces.errors import Exists


def read(name: str, stream: BinaryIO | HttpRequest) -> bytes:
    """Read no more than it takes to see that the stream is over the limit."""
    data = stream.read(settings.AGENTCHAT_UPLOAD_MB * settings.MB + 1)
    _check_size(name, len(data))
    return data


def save(context: Context, folder: str, uploads: Sequence[UploadedFile[bytes]]) -> list[str]:
    """Store all of them or, if one is too large, none. Return their paths."""
    for upload in uploads:
        _check_size(str(upload.name), upload.size or 0)
    return [_save(context, PurePosixPath(folder, clean(str(u.name))), u.read()) for u in uploads]


def _check_size(name: str, size: int) -> None:
    if size > settings.AGENTCHAT_UPLOAD_MB * settings.MB:
        raise TooLarge(f"{name} is over the upload limit of {settings.AGENTCHAT_UPLOAD_MB} MB.")


def _save(context: Context, path: PurePosixPath, data: bytes) -> str:
    """Never replace a file: a name that is taken gets a number."""
    taken = _names_in(context, path.parent)
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    free = (candidate for candidate in chain([path], numbered) if candidate.name not in taken)
    while True:
        # Another upload, or a command, may have taken the name since the folder was listed.
        with suppress(Exists):
            files.write(context.workspace, chosen := str(next(free)), data, overwrite=False)
            return chosen


def _names_in(context: Context, folder: PurePosixPath) -> set[str]:
    with suppress(Missing):
        return {entry.name for entry in files.entries(context.workspace, str(folder))}
    return set()

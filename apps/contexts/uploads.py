"""Files that people put into a workspace."""

from collections.abc import Sequence
from itertools import count
from pathlib import PurePosixPath
from typing import BinaryIO

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest

from apps.contexts.models import Context
from apps.errors import TooLarge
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
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    free = path
    while True:
        try:
            files.write(context.workspace, str(free), data, overwrite=False)
        except Exists:
            free = next(numbered)
        else:
            return str(free)

"""Attached files as content blocks, and the limit on a file's size."""

from collections.abc import Sequence
from typing import BinaryIO

from django.conf import settings
from django.http import HttpRequest

from apps import media
from apps.contexts.models import Json
from apps.errors import TooLarge
from apps.workspaces import files
from apps.workspaces.workspace import Workspace

ATTACHMENTS_FOLDER = "attachments"


def blocks(workspace: Workspace, paths: Sequence[str]) -> tuple[list[Json], list[str]]:
    """Return the blocks for these files, and a warning for each that the model can't be shown."""
    check_count(paths)
    found: list[Json] = []
    warnings = []
    shown: list[media.Media] = []
    for path in paths:
        found.append({"type": "text", "text": f"Attached, and saved in the workspace: {path}"})
        with files.open_file(workspace, path) as file:
            data = read(path, file)
        try:
            if loaded := media.load(path, data):
                _check_room([*shown, loaded])
                shown.append(loaded)
                found.append(loaded.block())
        except media.Unfit as reason:
            warnings.append(f"{path} is in the workspace, but the model can't see it: {reason}.")
    return found, warnings


def check_count(paths: Sequence[str]) -> None:
    if len(paths) > settings.AGENTCHAT_UPLOAD_FILES:
        raise TooLarge(f"A message can have {settings.AGENTCHAT_UPLOAD_FILES} attachments.")


def _check_room(message: Sequence[media.Media]) -> None:
    if sum(len(each.data) for each in message) > media.MAX_BYTES:
        raise media.Unfit(f"one message can show {media.MAX_BYTES // 10**6} MB")
    if (pages := sum(each.pages for each in message)) > media.MAX_PAGES:
        raise media.Unfit(
            f"that would be {pages} pages, and one message can show {media.MAX_PAGES}"
        )


def read(name: str, stream: BinaryIO | HttpRequest) -> bytes:
    """Read no more than it takes to see that the stream is over the limit."""
    data = stream.read(settings.AGENTCHAT_UPLOAD_MB * settings.MB + 1)
    check_size(name, len(data))
    return data


def check_size(name: str, size: int) -> None:
    if size > settings.AGENTCHAT_UPLOAD_MB * settings.MB:
        raise TooLarge(f"{name} is over the upload limit of {settings.AGENTCHAT_UPLOAD_MB} MB.")

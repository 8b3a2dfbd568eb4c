"""Attached files as content blocks.

A block that the API refuses would be refused again on every later turn, so each one is decoded
and fitted to the API's limits here, before it enters the history. The decoders are imported when
they are needed, since they take memory that most servers would never use.
"""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING

from django.conf import settings
from PIL import UnidentifiedImageError

from apps.contexts import uploads
from apps.contexts.models import Json
from apps.errors import TooLarge
from apps.workspaces import files

if TYPE_CHECKING:
    from PIL import Image
from apps.workspaces.workspace import Workspace

_AS_THEY_ARE = ("PNG", "JPEG", "GIF", "WEBP")
_CONVERTED = ("BMP", "TIFF", "AVIF")
_MEANT_TO_BE_SEEN = re.compile(r"\.(avif|bmp|gif|hei[cf]|jpe?g|pdf|png|tiff?|webp)$", re.I)
_MAX_IMAGE_SIDE = 2000
_MAX_IMAGE_BYTES = 3_500_000
_MAX_MESSAGE_PAGES = 100
_MAX_MESSAGE_BYTES = 20_000_000  # as base64, within the 32 MB of a request


class _Unfit(Exception):
    """Why an image or a PDF can't be shown to the model."""


@dataclass(frozen=True)
class _Media:
    type: str
    data: bytes
    pages: int = 0

    def block(self) -> Json:
        data = base64.b64encode(self.data).decode()
        source = {"type": "base64", "media_type": self.type, "data": data}
        return {"type": "document" if self.pages else "image", "source": source}


def blocks(workspace: Workspace, paths: Sequence[str]) -> tuple[list[Json], list[str]]:
    """Return the blocks for these files, and a warning for each that the model can't be shown."""
    if len(paths) > settings.AGENTCHAT_UPLOAD_FILES:
        raise TooLarge(f"A message can have {settings.AGENTCHAT_UPLOAD_FILES} attachments.")
    found: list[Json] = []
    warnings = []
    shown: list[_Media] = []
    for path in paths:
        found.append({"type": "text", "text": f"Attached, and saved in the workspace: {path}"})
        with files.open_file(workspace, path) as file:
            data = uploads.read(path, file)
        try:
            if media := _media(path, data):
                _check_room([*shown, media])
                shown.append(media)
                found.append(media.block())
        except _Unfit as reason:
            warnings.append(f"{path} is in the workspace, but the model can't see it: {reason}.")
    return found, warnings


def _check_room(message: Sequence[_Media]) -> None:
    if sum(len(media.data) for media in message) > _MAX_MESSAGE_BYTES:
        raise _Unfit(f"one message can show {_MAX_MESSAGE_BYTES // 10**6} MB")
    if (pages := sum(media.pages for media in message)) > _MAX_MESSAGE_PAGES:
        raise _Unfit(f"that would be {pages} pages, and one message can show {_MAX_MESSAGE_PAGES}")


def _media(path: str, data: bytes) -> _Media | None:
    """Judge by content, since names lie. Return None for what is neither a PDF nor an image."""
    try:
        return _pdf(data) if data.startswith(b"%PDF-") else _image(data)
    except UnidentifiedImageError:
        if _MEANT_TO_BE_SEEN.search(path):
            raise _Unfit("it is damaged, or not a PNG, JPEG, GIF, WebP or PDF") from None
        return None
    except _Unfit:
        raise
    except Exception as error:  # both libraries raise all sorts on damaged input
        raise _Unfit("it is damaged or too large to decode") from error


def _pdf(data: bytes) -> _Media:
    from pypdf import PdfReader

    reader = PdfReader(BytesIO(data))
    if reader.is_encrypted:
        raise _Unfit("it is encrypted")
    if not reader.pages:
        raise _Unfit("it has no pages")
    return _Media("application/pdf", data, len(reader.pages))


def _image(data: bytes) -> _Media:
    from PIL import ExifTags, Image

    image = Image.open(BytesIO(data), formats=_AS_THEY_ARE + _CONVERTED)
    small = max(image.size) <= _MAX_IMAGE_SIDE and len(data) <= _MAX_IMAGE_BYTES
    image.draft(None, (_MAX_IMAGE_SIDE, _MAX_IMAGE_SIDE))  # decodes a huge JPEG at a smaller scale
    image.load()
    turned = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
    if small and not turned and image.format in _AS_THEY_ARE:
        return _Media(Image.MIME[image.format], data)
    return _Media("image/jpeg", _fitted(image))


def _fitted(image: "Image.Image") -> bytes:
    from PIL import Image, ImageOps

    upright = ImageOps.exif_transpose(image).convert("RGBA")
    upright.thumbnail((_MAX_IMAGE_SIDE, _MAX_IMAGE_SIDE))
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    while True:
        flat.save(output := BytesIO(), "JPEG", quality=85)
        if output.tell() <= _MAX_IMAGE_BYTES:
            return output.getvalue()
        flat = ImageOps.scale(flat, 0.8)

"""Files that people take out of a workspace."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import PurePosixPath
from typing import BinaryIO

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

_CHUNK_BYTES = 2**18


def response(file: BinaryIO, path: str) -> StreamingHttpResponse:
    """Send a file as bytes to save, so that no browser ever runs it as a page of this site."""
    name = "".join(c if c.isprintable() else "_" for c in PurePosixPath(path).name)
    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": str(content_disposition_header(as_attachment=True, filename=name)),
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "no-store",
    }
    return StreamingHttpResponse(_chunks(file), headers=headers)


async def _chunks(file: BinaryIO) -> AsyncIterator[bytes]:
    """Under ASGI, Django's own FileResponse reads the whole file before it sends any."""
    with file:
        while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
            yield chunk

"""read_file."""

import asyncio
import io
import mimetypes
import os
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from pydantic import Field

from apps.tools.base import Arguments, Environment, Permission, Result, Tool, ToolError
from apps.workspaces import files
from apps.workspaces.encoding import MAX_TEXT_BYTES, Format, detect

MAX_LINE_CHARACTERS = 10_000
_ROOM_FOR_NOTES = 300
_SIGNATURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF-": "application/pdf",
    b"\x1f\x8b": "application/gzip",
    b"\x7fELF": "application/x-executable",
    b"SQLite format 3": "application/vnd.sqlite3",
}


class ReadFile(Arguments):
    """Read a text file. Each line comes after its number and a tab, which are not in the file.

    A long file comes in parts, with a note on how to go on.
    """

    path: str = Field(description="Relative to the workspace, as in every tool.")
    offset: int = Field(1, ge=0, le=2**31, description="The first line to read.")
    limit: int = Field(2000, ge=1, description="The most lines to read.")


async def _run(arguments: ReadFile, environment: Environment) -> Result:
    return Result(await asyncio.to_thread(_read, arguments, environment))


def _read(arguments: ReadFile, environment: Environment) -> str:
    with files.open_file(environment.workspace, arguments.path) as file:
        size = os.fstat(file.fileno()).st_size
        head = file.read(MAX_TEXT_BYTES)
        if (found := detect(head)) is None:
            kind = _media_type(arguments.path, head)
            return f"{arguments.path} is a binary file ({kind}, {size:,} bytes)."
        if head == found.bom:
            return f"{arguments.path} is empty."
        room = max(environment.result_limit - _ROOM_FOR_NOTES, 1)
        lines = _lines(file, found, min(room, MAX_LINE_CHARACTERS))
        page = _page(lines, arguments, room, size)
    return page if found.encoding == "utf-8" else f"{page}\n[Read as {found.encoding}.]"


def _lines(file: BinaryIO, found: Format, width: int) -> Iterator[str]:
    """Yield the file's lines, each cut to `width`, holding no more than that in memory."""
    file.seek(len(found.bom))
    with io.TextIOWrapper(file, found.encoding, found.errors, newline=found.separator) as text:
        while piece := text.readline(width):
            line, left_out = piece.rstrip("\r\n"), 0
            while not piece.endswith(found.separator) and (piece := text.readline(2**20)):
                left_out += len(piece.rstrip("\r\n"))
            yield f"{line}[… {left_out:,} more characters]" if left_out else line


def _page(lines: Iterator[str], arguments: ReadFile, room: int, size: int) -> str:
    first = max(arguments.offset, 1)
    skipped = sum(1 for _ in islice(lines, first - 1))
    shown: list[str] = []
    for number, line in enumerate(lines, first):
        numbered = f"{number}\t{line}"
        room -= len(numbered) + 1
        if shown and (room < 0 or len(shown) == arguments.limit):
            # Counting the lines of a huge file would mean reading all of it.
            huge = size > MAX_TEXT_BYTES
            whole = f"a file of {size:,} bytes" if huge else number + sum(1 for _ in lines)
            shown.append(f"[Lines {first}-{number - 1} of {whole}. Go on with offset={number}.]")
            break
        shown.append(numbered)
    if not shown:
        raise ToolError(f"{arguments.path} ends at line {skipped}. Give a smaller offset.")
    return "\n".join(shown)


def _media_type(path: str, head: bytes) -> str:
    signed = (kind for signature, kind in _SIGNATURES.items() if head.startswith(signature))
    return next(signed, None) or mimetypes.guess_type(path)[0] or "unknown type"


READ_FILE = Tool("read_file", ReadFile, frozenset({Permission.READ_FILES}), _run)

"""read_file."""

import asyncio
import io
import os
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from pydantic import Field

from apps.documents import converter
from apps.media import Unfit, pdf_start
from apps.text.encoding import MAX_TEXT_BYTES, Format, detect
from apps.tools.base import Arguments, Environment, Permission, Result, Tool, ToolError
from apps.workspaces import files

MAX_LINE_CHARACTERS = 10_000
_ROOM_FOR_NOTES = 300
_CHUNK = 2**20


class ReadFile(Arguments):
    """Read a file. Text, .docx, .xlsx, notebook, picture or PDF.

    Each line's number and tab are not in the file.
    """

    path: str
    offset: int = Field(1, ge=0, le=2**31, description="First line, or PDF page.")
    limit: int = Field(2000, ge=1, description="Most lines or pages.")
    column: int = Field(1, ge=0, le=2**40, description="Where to start in the first line.")
    raw: bool = Field(False, description="Show a notebook's JSON.")


async def _run(arguments: ReadFile, environment: Environment) -> Result:
    path, room = arguments.path, max(environment.result_limit - _ROOM_FOR_NOTES, 1)
    with await asyncio.to_thread(files.open_file, environment.workspace, path) as file:
        found = await asyncio.to_thread(_format, path, file)
        if found and (arguments.raw or not path.lower().endswith(".ipynb")):
            return Result(await asyncio.to_thread(_read, file, found, arguments, room))
        request = converter.Request(path, max(arguments.offset, 1), arguments.limit)
        try:
            converted = await converter.convert(file, request)
        except Unfit as reason:
            hint = " Set raw=true to read it as text." if found else ""
            raise ToolError(f"{path} can't be shown: {reason}.{hint}") from None
    if converted.note:
        return Result(converted.note, media=tuple(converted.media))
    text = io.BytesIO(converted.text.encode(errors="replace"))
    return Result(await asyncio.to_thread(_read, text, Format(), arguments, room))


def _format(path: str, file: BinaryIO) -> Format | None:
    head = file.read(MAX_TEXT_BYTES)
    return detect(head) if pdf_start(path, head) is None else None


def _read(file: BinaryIO, found: Format, arguments: ReadFile, room: int) -> str:
    if (size := file.seek(0, os.SEEK_END)) == len(found.bom):
        return f"{arguments.path} is empty."
    file.seek(len(found.bom))
    with io.TextIOWrapper(file, found.encoding, found.errors, newline=found.separator) as text:
        page = _page(_lines(text, found.separator, arguments, room), arguments, room, size)
    return page if found.encoding == "utf-8" else f"{page}\n[Read as {found.encoding}.]"


def _lines(text: io.TextIOBase, separator: str, arguments: ReadFile, room: int) -> Iterator[str]:
    """Yield the lines, each cut to a width with a note on how to go on, in little memory."""
    number, first = 0, max(arguments.offset, 1)
    while piece := text.readline(_CHUNK):
        number += 1
        start = max(arguments.column - 1, 0) if number == first else 0
        end = start + (room if start else min(room, MAX_LINE_CHARACTERS))
        line, length = "", 0
        while piece:
            is_last = piece.endswith(separator)
            piece = piece.rstrip("\r\n") if is_last else piece
            line += piece[max(start - length, 0) : max(end - length, 0)]
            length += len(piece)
            piece = "" if is_last else text.readline(_CHUNK)
        if start and start >= length:
            raise ToolError(f"Line {number} has {length:,} characters. Give a smaller column.")
        if length > end:
            line += (
                f"[… {length - end:,} more characters. "
                f"Go on with offset={number}, column={end + 1}.]"
            )
        yield line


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


READ_FILE = Tool("read_file", ReadFile, frozenset({Permission.READ_FILES}), _run)

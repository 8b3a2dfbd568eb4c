"""Converting one file, in a process of its own, since a small file can unpack to gigabytes.

Run as a program, this module takes the file as its standard input and a Request as its argument,
and prints a Converted, both as JSON. Each library is imported only for its own kind of file.
"""

import asyncio
import json
import logging
import mimetypes
import os
import resource
import signal
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO
from zipfile import ZipFile

import apps
from apps import media
from apps.media import Unfit
from apps.text.encoding import binary_type
from apps.workspaces.paths import OFFICE_SUFFIXES

MAX_SECONDS = 120
MAX_MEMORY_BYTES = 2 * 2**30
MAX_FILE_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 500 * 2**20
MAX_CHARACTERS = 32_000_000
MAX_PAGES_READ = 20

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_SAVE_AS = {".doc": ".docx", ".xls": ".xlsx", ".xlsb": ".xlsx", ".odt": ".docx", ".ods": ".xlsx"}
_TOO_HEAVY = f"converting it takes over {MAX_MEMORY_BYTES // 2**30} GB of memory"


@dataclass(frozen=True)
class Request:
    path: str
    first_page: int
    pages: int


@dataclass(frozen=True)
class Converted:
    text: str = ""
    """The content, to be read in parts like any file."""
    note: str = ""
    """In place of that, a sentence about the file."""
    media: list[dict[str, Any]] = field(default_factory=list)
    error: str = ""


async def convert(file: BinaryIO, request: Request) -> Converted:
    """Run the converter, or raise Unfit. It ends at the time-out or on cancellation."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", __name__, json.dumps(asdict(request))),
        # `-m` imports from the working directory, so that must be this program's own.
        cwd=Path(apps.__file__).parents[1],
        # openpyxl imports NumPy if it is installed, which reserves memory for each thread.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        stdin=file,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(MAX_SECONDS):
            output, _ = await process.communicate()
    except TimeoutError:
        raise Unfit(f"converting it takes over {MAX_SECONDS} seconds") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        raise Unfit(f"it is damaged, or {_TOO_HEAVY}")
    converted = Converted(**await asyncio.to_thread(json.loads, output))
    if converted.error:
        raise Unfit(converted.error)
    return converted


def _convert(file: BinaryIO, request: Request) -> Converted:
    """Judge by content where that is possible, since names lie."""
    path, suffix = request.path, PurePosixPath(request.path).suffix.lower()
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    kind = binary_type(file.read(8000)) or mimetypes.guess_type(path)[0] or "unknown type"
    binary = f"{path} is a binary file ({kind}, {size:,} bytes)."
    if size > MAX_FILE_BYTES:
        return Converted(note=f"{binary} Files over {MAX_FILE_BYTES // 2**20} MB are not opened.")
    file.seek(0)
    data = file.read()
    if data.startswith(_ZIP) and (lines := _office(file)):
        return _joined(lines)
    if data.startswith(_OLE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise Unfit("it is encrypted. Ask for a copy without a password")
    if data.startswith(_OLE) and suffix in OFFICE_SUFFIXES:
        raise Unfit(f"it is in the old .doc or .xls format. Ask for a copy saved as {suffix}")
    if data.startswith((_OLE, _ZIP)) and suffix in _SAVE_AS:
        raise Unfit(f"{suffix} is not supported. Ask for a copy saved as {_SAVE_AS[suffix]}")
    if suffix == ".ipynb":
        from apps.documents import notebooks

        return _joined(notebooks.lines(data))
    if found := media.load(path, data):
        if found.pages:
            return _pdf_pages(found, request)
        return Converted(note=f"{path} is a picture.", media=[found.block()])
    if suffix in OFFICE_SUFFIXES:
        raise Unfit(f"it is damaged, or not a {suffix} file")
    return Converted(note=binary)


def _office(file: BinaryIO) -> Iterable[str] | None:
    try:
        entries = ZipFile(file).infolist()
    except Exception:
        return None  # the caller says that it is damaged, if its name promised a document
    names = {entry.filename for entry in entries}
    is_word = any(name.startswith("word/") for name in names)
    if "[Content_Types].xml" not in names or not (is_word or "xl/workbook.xml" in names):
        return None
    # zipfile never unpacks more than an entry declares.
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise Unfit(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**20} MB")
    if is_word:
        from apps.documents import word

        return word.lines(file)
    from apps.documents import spreadsheets

    return spreadsheets.lines(file)


def _joined(lines: Iterable[str]) -> Converted:
    kept, room = [], MAX_CHARACTERS
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            raise Unfit(f"its text is over {MAX_CHARACTERS:,} characters long")
        kept.append(line)
    text = "\n".join(kept)
    return Converted(text) if text.strip() else Converted(note="The document has no text.")


def _pdf_pages(whole: media.Media, request: Request) -> Converted:
    if (first := request.first_page) > whole.pages:
        raise Unfit(f"it ends at page {whole.pages}. Give a smaller offset")
    count = min(request.pages, MAX_PAGES_READ, whole.pages - first + 1)
    while len((part := media.pdf_part(whole, first, count)).data) > media.MAX_BYTES:
        if not (count := count // 2):
            raise Unfit(f"page {first} alone is over {media.MAX_BYTES // 10**6} MB")
    last = first + count - 1
    more = f" Go on with offset={last + 1}." if last < whole.pages else ""
    note = f"{request.path} is a PDF. [Pages {first}-{last} of {whole.pages}.{more}]"
    return Converted(note=note, media=[part.block()])


def main() -> None:
    # Ends this process even if the server dies before it can.
    signal.alarm(MAX_SECONDS + 5)
    with suppress(ValueError, OSError):  # macOS refuses, as does a lower limit of the operator's
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    # The libraries remark on every oddity of a file, which would fill the server's log.
    warnings.simplefilter("ignore")
    logging.disable()
    try:
        converted = _convert(sys.stdin.buffer, Request(**json.loads(sys.argv[1])))
    except Unfit as reason:
        converted = Converted(error=str(reason))
    except MemoryError:
        converted = Converted(error=_TOO_HEAVY)
    except Exception as error:  # the libraries raise all sorts on damaged input
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        converted = Converted(error=f"it is damaged, or too large to convert ({cause})")
    json.dump(asdict(converted), sys.stdout)


if __name__ == "__main__":
    main()

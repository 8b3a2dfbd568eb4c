"""Reaching a path under a root folder, and nothing outside it.

Commands change the tree while the server reads it, so no check stays true. `resolve` only decides
where a path leads. The guard is the open, which goes down from the root one name at a time and
follows no link: a folder swapped for a link in between makes it fail.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from apps.text import clean
from apps.workspaces import lookalikes
from apps.workspaces.errors import Missing, WorkspaceError

FIXED_ROOT = Path("/sandbox/workspace")
"""Where commands see their workspace, in a sandbox that can mount it."""
FIXED_HOME = Path("/sandbox/home")
READ_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
OFFICE_SUFFIXES = (".docx", ".docm", ".dotx", ".xlsx", ".xlsm", ".xltx")

_MAX_LINKS = 40
_MAX_NAME_BYTES = 255
_MAX_NEAR_MISSES = 5
_MAX_PATH_BYTES = 4096
_CAUSES = {
    errno.EISDIR: "is a folder, not a file",
    errno.ELOOP: "is a link that loops",
    errno.ENOTDIR: "treats a file as a folder",
    errno.ENXIO: "is a pipe, socket or device, not a regular file",
}


def resolve(root: Path, path: str, *, follow: bool = True) -> PurePosixPath:
    """Return where `path` leads, relative to `root`. Refuse it if that is outside.

    The place need not exist. With `follow=False`, a link at the very end stands for itself.
    """
    _check_spelling(path)
    top = os.path.realpath(root)
    typed = Path(top, path)
    whole = follow or typed.name == ".."
    with explained(path):
        real = _located(top, typed) if whole else _located(top, typed.parent) / typed.name
    if not real.is_relative_to(top) or path.startswith("~/"):
        raise WorkspaceError(f"{path} leads outside the workspace. Use a path inside it.")
    return real.relative_to(top)


def relative_glob(root: Path, glob: str) -> str:
    """Write a glob that starts with the root's own path, as a command sees it, as `./…`."""
    sign = "!" if glob.startswith("!") else ""
    pattern = glob.removeprefix(sign)
    for top in (FIXED_ROOT, root, os.path.realpath(root)):
        if f"{pattern}/".startswith(f"{top}/"):
            return f"{sign}./{pattern.removeprefix(str(top)).lstrip('/') or '**'}"
    return glob


def is_document(path: str) -> bool:
    """Whether the name is that of a PDF, or of a Word or Excel file."""
    return path.lower().endswith((".pdf", *OFFICE_SUFFIXES))


@contextmanager
def open_folder(root: Path, inside: PurePosixPath, *, create: bool = False) -> Iterator[int]:
    """Yield a descriptor of the folder, reached through no link. Raise OSError otherwise."""
    if inside.is_absolute() or ".." in inside.parts:
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in inside.parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            parent = folder
            folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def open_regular(root: Path, inside: PurePosixPath) -> BinaryIO:
    """Open a regular file, reached through no link, without ever waiting for a writer."""
    with open_folder(root, inside.parent) as folder:
        descriptor = os.open(inside.name or ".", READ_FLAGS, dir_fd=folder)
    try:
        require_regular(os.fstat(descriptor))
    except OSError:
        os.close(descriptor)
        raise
    return os.fdopen(descriptor, "rb")


def read(root: Path, name: str, limit: int) -> bytes:
    """Return up to `limit` bytes of a file, or nothing if `open_regular` can't open it."""
    with suppress(OSError), open_regular(root, PurePosixPath(name)) as file:
        return file.read(min(limit, os.fstat(file.fileno()).st_size))
    return b""


def status(root: Path, inside: PurePosixPath) -> os.stat_result:
    """Return the `lstat` of something that is reached through no link."""
    with open_folder(root, inside.parent) as folder:
        return os.stat(inside.name or ".", dir_fd=folder, follow_symlinks=False)


def exists(root: Path, inside: PurePosixPath) -> bool:
    """Whether anything is there, a broken link included, that is reached through no link."""
    try:
        return bool(status(root, inside))
    except OSError:
        return False


def require_regular(found: os.stat_result) -> None:
    if not stat.S_ISREG(found.st_mode):
        code = errno.EISDIR if stat.S_ISDIR(found.st_mode) else errno.ENXIO
        raise OSError(code, os.strerror(code))


def near_miss(root: Path, path: str) -> str:
    """If `path` is missing, name what differs from it only by look-alike characters or case."""
    inside = resolve(root, path)
    if exists(root, inside):
        return ""
    found = [PurePosixPath()]
    for name in inside.parts:
        found = [real for at in found for real in _alike(root, at, name)][:_MAX_NEAR_MISSES]
    if not (names := [clean(str(real)) for real in found]):
        return ""
    quoted = " or ".join(f'"{name}"' for name in names)
    return f" Did you mean {quoted}?{lookalikes.differences(''.join(names), path)}"


def _alike(root: Path, inside: PurePosixPath, name: str) -> list[PurePosixPath]:
    wanted = lookalikes.fold(name)
    try:
        with open_folder(root, inside) as folder:
            names = sorted(item.name for item in os.scandir(folder))
    except OSError:
        return []
    return [inside / each for each in names if lookalikes.fold(each) == wanted]


@contextmanager
def explained(path: str, root: Path | None = None) -> Iterator[None]:
    """Turn an OSError into a refusal that names `path` as it was given, and no server path.

    With `root`, a missing path's near miss is named too.
    """
    shown = clean(path) or "."
    try:
        yield
    except FileNotFoundError as error:
        hint = near_miss(root, path) if root else ""
        raise Missing(f"{shown} does not exist.{hint}") from error
    except OSError as error:
        cause = _CAUSES.get(error.errno or 0, f"can't be used: {error.strerror}")
        raise WorkspaceError(f"{shown} {cause}.") from error


def _check_spelling(path: str) -> None:
    if clean(path) != path:
        raise WorkspaceError("The path holds a NUL or a character that is not valid Unicode.")
    try:
        encoded = os.fsencode(path)
    except UnicodeEncodeError as error:
        raise WorkspaceError(f"The server's locale can't spell {path}. Use ASCII.") from error
    if len(encoded) > _MAX_PATH_BYTES or max(map(len, encoded.split(b"/"))) > _MAX_NAME_BYTES:
        raise WorkspaceError(
            f"The path is too long: a name may have {_MAX_NAME_BYTES} bytes, "
            f"and a whole path {_MAX_PATH_BYTES:,}."
        )


def _located(top: str, path: Path) -> PurePosixPath:
    """Follow links. A path or a link's target that starts with FIXED_ROOT goes on from `top`."""
    for _ in range(_MAX_LINKS):
        real = _real(path)
        if real.is_relative_to(top) or not real.is_relative_to(FIXED_ROOT):
            return real
        path = Path(top, real.relative_to(FIXED_ROOT))
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def _real(path: Path) -> PurePosixPath:
    # realpath says nothing about a loop, and overflows the stack on a very long chain of links.
    try:
        path.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise
    try:
        return PurePosixPath(os.path.realpath(path))
    except RecursionError:
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP)) from None

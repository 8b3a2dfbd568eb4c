"""The pictures that a browser can show."""

from pathlib import PurePosixPath

from apps.text.encoding import binary_type
from apps.workspaces import files, snapshots
from apps.workspaces.errors import TooLarge, WorkspaceError
from apps.workspaces.workspace import Workspace

MAX_BYTES = 25 * 2**20
SVG = "image/svg+xml"
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".bmp", ".ico", ".svg")


def is_picture(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def read(workspace: Workspace, path: str) -> tuple[bytes, str]:
    """Return a picture's bytes and its media type."""
    with files.open_file(workspace, path) as file:
        data = file.read(MAX_BYTES + 1)
    _check_size(path, len(data))
    return data, _media_type(path, data)


def read_stored(workspace: Workspace, path: str, blob: str) -> tuple[bytes, str]:
    """The same for a version that a snapshot holds."""
    with snapshots.opened(workspace) as store:
        _check_size(path, store.size(blob))
        data = store.read(blob)
    return data, _media_type(path, data)


def _check_size(path: str, size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"{path} is over {MAX_BYTES // 2**20} MB, the limit for showing a picture.")


def _media_type(path: str, data: bytes) -> str:
    """Judge by content, since names lie. SVG has no signature, so it needs its name too."""
    if PurePosixPath(path).suffix.lower() == ".svg" and b"svg" in data.replace(b"\0", b""):
        return SVG
    if data.startswith(b"\0\0\1\0"):  # the one signature that `binary_type` lacks
        return "image/x-icon"
    if (kind := binary_type(data[:8000]) or "").startswith("image/"):
        return kind
    raise WorkspaceError(f"{path} is damaged, or not a picture.")

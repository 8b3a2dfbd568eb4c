"""Addresses in replies and documents that name a file of the workspace."""

import posixpath
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from apps.text import clean
from apps.workspaces import paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.workspace import Workspace

_OWN_SCHEME = re.compile(r"^(?:file://localhost(?=/)|(?:file|sandbox|attachment):(?://)?)", re.I)
_ELSEWHERE = re.compile(
    r"[a-z][a-z0-9+.-]*:|//|[#?]|www\.|[\w.-]+\.(?:com|org|net|io|dev)/", re.IGNORECASE
)
# `:12`, `:12:5`, `:12-20`, `#L12`, `#L12C5` and `#L12-L20`
_LINES = re.compile(r"(?::L?|#L)(\d{1,9})(?:[:C]\d+)?(?:[-–]L?(\d{1,9})(?:C\d+)?)?$")
# Only after an extension or a folder, since a name may hold these signs too.
_QUERY_OR_FRAGMENT = re.compile(r"(\.\w+|/)[?#].*")
_GUESSED_ROOTS = ("/mnt/data/", "/workspace/", "/")
"""What models write for the workspace, when they don't use its real path."""


class Link(NamedTuple):
    path: str
    lines: str = ""
    """Such as "12" or "12-20"."""


def parse(address: str, folder: str = "") -> Link | None:
    """Read an address that is written in `folder`. Return None if it leads somewhere else."""
    path, lines = _OWN_SCHEME.sub("", address.strip()), ""
    if found := _LINES.search(path):
        path, lines = path[: found.start()], "-".join(filter(None, found.groups()))
    if not path or _ELSEWHERE.match(path):
        return None
    path = clean(unquote(_QUERY_OR_FRAGMENT.sub(r"\1", path)))
    return Link(posixpath.join(folder, path.removeprefix("./")), lines)


def locate(workspace: Workspace, path: str) -> str:
    """Return a link's path from the top of the workspace. Refuse one that leads outside."""
    root = workspace.root
    try:
        return "/".join(paths.resolve(root, path, follow=False).parts)
    except WorkspaceError:
        for guess in filter(path.startswith, _GUESSED_ROOTS):
            with suppress(WorkspaceError):
                inside = paths.resolve(root, path.removeprefix(guess), follow=False)
                if paths.exists(root, inside):
                    return "/".join(inside.parts)
        raise

"""A project's instructions for agents: AGENTS.md, CLAUDE.md and the files that they import."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePosixPath

from apps.text import clean, shorten
from apps.workspaces import generated, paths
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.workspace import Workspace

FILES = ("AGENTS.md", "CLAUDE.md")
MAX_CHARACTERS = 40_000
"""For one folder, with its imports."""
MAX_FILES = 50
_SHORTEST_PART = 200
_MAX_IMPORTS_TRIED = 200
_CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |\S)+)")


@dataclass
class Instructions:
    texts: dict[str, str] = field(default_factory=dict)
    """By path."""
    cut: list[str] = field(default_factory=list)
    """The files that are shortened or left out, for lack of room."""


def read(workspace: Workspace, folder: str = "") -> Instructions:
    """Return a folder's instructions. A text that is met twice, as through a link, comes once."""
    found, room = Instructions(), MAX_CHARACTERS
    present = (name for name in FILES if os.path.lexists(f"{workspace.root}/{folder}/{name}"))
    waiting = [_inside(workspace, f"./{folder}/{name}") for name in present]
    seen = set()
    for path in filter(None, waiting):
        if not (text := workspace.text(str(path))) or text in seen:
            continue
        seen.add(text)
        name = clean(str(path))
        if room < min(len(text), _SHORTEST_PART) or len(found.texts) == MAX_FILES:
            found.cut.append(name)
            continue
        if len(text) > room:
            found.cut.append(name)
        found.texts[name] = shorten(text, room)
        room -= len(found.texts[name])
        waiting += [
            new for new in _imports(workspace, path, found.texts[name]) if new not in waiting
        ]
    return found


def folders_above(workspace: Workspace, path: str) -> list[str]:
    """Return the subfolders whose instructions hold for a path, outermost first."""
    if not (inside := _inside(workspace, path)):
        return []
    chain = [*reversed(inside.parents), inside][1:]
    # A dependency's instructions are not the project's.
    own = takewhile(lambda folder: not generated.holds_dependencies(workspace.root / folder), chain)
    return [
        str(folder)
        for folder in own
        if any(paths.exists(workspace.root, folder / name) for name in FILES)
    ]


def _imports(workspace: Workspace, source: PurePosixPath, text: str) -> Iterator[PurePosixPath]:
    """An import is `@path` outside code, relative to the file that it stands in."""
    for written in _IMPORT.findall(_CODE.sub("", text))[:_MAX_IMPORTS_TRIED]:
        name = written.replace("\\ ", " ").rstrip(".,;:!?)*")
        if path := _inside(workspace, str(source.parent / name)):
            yield path


def _inside(workspace: Workspace, path: str) -> PurePosixPath | None:
    with suppress(WorkspaceError):
        return paths.resolve(workspace.root, path)
    return None

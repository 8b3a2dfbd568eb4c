"""Questions about absolute paths."""

import os
from collections.abc import Iterable
from pathlib import Path


def real(path: Path) -> Path:
    """Resolve links. Unlike `Path.resolve` before Python 3.13, a loop of links is no error."""
    return Path(os.path.realpath(path))


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, this is false and no error for a path that is closed to the server."""
    return os.access(path, os.F_OK)


def within(path: Path, folders: Iterable[Path]) -> bool:
    """Whether `path` is one of `folders` or lies below one. Links are not followed."""
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def outermost(paths: Iterable[Path]) -> list[Path]:
    """Drop repeats, and every path that lies below another."""
    kept: list[Path] = []
    for path in sorted(paths):
        if not within(path, kept[-1:]):
            kept.append(path)
    return kept


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """List a folder; one that is missing or closed to the server counts as empty."""
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def links_to(paths: Iterable[Path]) -> dict[Path, Path]:
    """Return each link that is passed on the way to `paths`, with its target as written."""
    links: dict[Path, Path] = {}
    pending = list(paths)
    seen: set[Path] = set()
    while pending:
        if (path := pending.pop()) in seen:
            continue
        seen.add(path)
        pending.append(path.parent)
        is_link = exists(path) and path.is_symlink()
        if is_link and (link := real(path.parent) / path.name) not in links:
            links[link] = link.readlink()
            pending.append(link.parent / links[link])
    return links

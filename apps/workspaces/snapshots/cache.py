"""What each file held when it was last read, so that an unchanged one is not read again."""

import json
import os
from pathlib import Path

from apps.workspaces.snapshots.deltas import Version


class Cache:
    """Use it under the workspace's lock. A damaged one counts as empty."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._old = _load(path)
        self._new: dict[str, tuple[str, Version]] = {}
        # The file system's own clock, which may tick far more slowly than the system's.
        path.touch()
        self._began = path.stat().st_ctime_ns

    def stamp(self, found: os.stat_result) -> str:
        """Return what any change to the file will alter, or "" if a change could go unseen.

        That is so for a file changed in this very tick. No command can set a ctime back.
        """
        if found.st_ctime_ns >= self._began:
            return ""
        return f"{found.st_ctime_ns} {found.st_mtime_ns} {found.st_size} {found.st_ino}"

    def get(self, path: str, stamp: str) -> Version | None:
        known = self._old.get(path)
        return known[1] if known and stamp and known[0] == stamp else None

    def put(self, path: str, stamp: str, version: Version) -> None:
        self._new[path] = stamp, version

    def last_known(self, path: str) -> dict[str, Version]:
        """Return a file's last version or, for a path that ends in a slash, a folder's files."""
        if path and not path.endswith("/"):
            return {path: self._old[path][1]} if path in self._old else {}
        return {name: known[1] for name, known in self._old.items() if name.startswith(path)}

    def versions(self) -> dict[str, Version]:
        return {path: version for path, (_, version) in self._new.items()}

    def save(self) -> None:
        if self._new != self._old:
            draft = self._path.with_suffix(".draft")
            draft.write_text(json.dumps(self._new))
            draft.replace(self._path)


def _load(path: Path) -> dict[str, tuple[str, Version]]:
    try:
        stored = json.loads(path.read_bytes())
        return {name: (stamp, Version(*version)) for name, (stamp, version) in stored.items()}
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return {}

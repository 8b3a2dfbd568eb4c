"""What became of a file."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from apps.workspaces.errors import WorkspaceError

PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"


class Version(NamedTuple):
    mode: str
    blob: str


class Delta(NamedTuple):
    """None stands for no file. The path is spelled as `os.fsdecode` spells it."""

    path: str
    before: Version | None
    after: Version | None

    def reversed(self) -> "Delta":
        return Delta(self.path, self.after, self.before)


def net(deltas: Iterable[Delta]) -> list[Delta]:
    """Return each path's first and last version, where they differ, in the order of the paths."""
    ends: dict[str, Delta] = {}
    for delta in deltas:
        ends[delta.path] = ends.get(delta.path, delta)._replace(after=delta.after)
    return [delta for _, delta in sorted(ends.items()) if delta.before != delta.after]


def dumps(deltas: Iterable[Delta]) -> str:
    """Return JSON in ASCII, which a database stores whatever bytes the names have."""
    return json.dumps(list(deltas), separators=(",", ":"))


def loads(text: str) -> list[Delta]:
    try:
        return [
            Delta(path, Version(*before) if before else None, Version(*after) if after else None)
            for path, before, after in json.loads(text or "[]")
        ]
    except (ValueError, TypeError) as error:
        raise WorkspaceError("The record of these changes is damaged.") from error

"""The paths that fit what someone has begun to type."""

import heapq
import re
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Self
from unicodedata import normalize

from apps.text import clean
from apps.workspaces import finder
from apps.workspaces.workspace import Workspace

MAX_FILES = 100_000
MAX_TYPED = 300
MAX_OFFERS = 30
_VISITS_KEPT = 4


class Paths:
    """A workspace's unignored files, and their folders, which end in a slash."""

    def __init__(self, workspace: Workspace) -> None:
        names = {*map(clean, finder.unignored(workspace, PurePosixPath())[:MAX_FILES])}
        folders = {name.rpartition("/")[0] for name in names}
        while folders := folders - {""}:
            names |= {f"{folder}/" for folder in folders}
            folders = {folder.rpartition("/")[0] for folder in folders}
        self._paths = [(_folded(name), name) for name in names]

    @classmethod
    @lru_cache(maxsize=_VISITS_KEPT)
    def during(cls, base: Path, visit: str) -> Self:
        """List a workspace once for all the keystrokes that carry the same `visit`."""
        return cls(Workspace(base))

    def matching(self, typed: str) -> list[str]:
        """Return the best few. Only one word may have gaps, or any sentence would match a path."""
        typed = _folded(typed).removeprefix("./")
        if len(typed) > MAX_TYPED:
            return []
        found = [(folded, name) for folded, name in self._paths if typed in folded]
        if not found and " " not in typed:
            # Each gap ends at the first letter that fits, so there is nothing to backtrack over.
            in_order = re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, typed)))
            found = [(folded, name) for folded, name in self._paths if in_order.match(folded)]
        ranked = (
            (_rank(typed, folded), folded.rstrip("/").count("/"), folded, name)
            for folded, name in found
            if not (typed.endswith("/") and folded == typed)
        )
        return [name for *_, name in heapq.nsmallest(MAX_OFFERS, ranked)]


def _rank(typed: str, path: str) -> int:
    name = path.rstrip("/").rpartition("/")[2]
    if typed in (path, name):
        return 0
    if name.startswith(typed) or ("/" in typed and path.startswith(typed)):
        return 1
    return 2 if typed in name else 3


def _folded(text: str) -> str:
    return normalize("NFC", text).casefold()

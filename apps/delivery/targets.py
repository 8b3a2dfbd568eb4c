"""Where Apply and Push may write. It is checked each time, since roots and groups change."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from apps.accounts.models import User
from apps.changes.sources import folder_of
from apps.contexts.models import Context
from apps.errors import Missing, Refusal
from apps.installation import roots
from apps.text import clean, listing
from apps.workspaces.sources.history import Repository
from apps.workspaces.sources.rules import Bounds


@dataclass(frozen=True)
class Target:
    """A conversation's source folder, with one user's rights in it."""

    folder: Path
    bounds: Bounds
    roots: Sequence[Path]
    writable: Sequence[Path]

    def allows(self, place: Path) -> bool:
        """The innermost root decides, so a read-only one can lie inside a writable one."""
        marked = (p for p in (place, *place.parents) if p in self.roots or p in self.writable)
        return (
            next(marked, None) in self.writable
            and ".git" not in map(str.casefold, place.parts)
            and not self.bounds.is_private(place)
        )

    def check(self, names: Sequence[str]) -> None:
        if barred := [name for name in names if not self.allows(self.folder / name)]:
            raise Refusal(
                f"Nothing was applied, because Apply may not write {clean(listing(barred, 10))}. "
                "Undo those changes, or download a patch."
            )


def target(user: User, context: Context) -> Target:
    """Return the source folder, or refuse if this user may not apply to it now."""
    if context.is_clone or not context.source:
        raise Refusal("This conversation did not start from a folder, so there is none to write.")
    folder = folder_of(context)
    if Path(os.path.realpath(folder)) != folder:
        raise Refusal(f"{folder} now leads through a link, which Apply never follows.")
    bounds = roots.bounds(user, str(folder))
    found = Target(folder, bounds, roots.every_root(), roots.writable_to(user))
    if not (bounds.is_offered(folder) and found.allows(folder)):
        raise Refusal(
            f"{context.source} is not writable for you. An administrator can make it so on the "
            "set-up page. Or download a patch."
        )
    if not os.path.isdir(folder):  # noqa: PTH112
        raise Missing(f"The folder {context.source} is no longer there.")
    return found


def check_repository(user: User, context: Context, repository: Repository) -> None:
    """Refuse unless the user may write the folder, and the one that holds its branches."""
    if not target(user, context).allows(repository.common_dir.parent):
        raise Refusal(
            f"{context.source} keeps its branches in a folder that is not writable for you. "
            "Download a patch."
        )


def is_writable(user: User, context: Context) -> bool:
    try:
        target(user, context)
    except Refusal:
        return False
    return True

"""The folders that workspaces may be copied from and applied to, and those that they never may."""

import os
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import Group
from django.db.models import Q, QuerySet

from apps.accounts.models import User
from apps.errors import Refusal
from apps.installation.models import SourceRoot
from apps.sql import Prepared
from apps.workspaces.sources.rules import Bounds, unquoted

_stored = Prepared(lambda: SourceRoot.objects.all())


def private_paths() -> list[Path]:
    return [settings.AGENTCHAT_DATA_DIR, settings.BASE_DIR / ".env"]


def every_root() -> list[Path]:
    return [*settings.AGENTCHAT_SOURCE_ROOTS, *(row.folder for row in _stored())]


def open_to(user: User) -> list[Path]:
    stored = (row.folder for row in _rows_for(user))
    return list(dict.fromkeys([*settings.AGENTCHAT_SOURCE_ROOTS, *stored]))


def writable_to(user: User) -> list[Path]:
    """Roots that Apply may write in, wherever the user may also copy from."""
    stored = (row.folder for row in _rows_for(user).filter(writable=True))
    return [*settings.AGENTCHAT_WRITABLE_ROOTS, *stored]


def _rows_for(user: User) -> QuerySet[SourceRoot]:
    rows = SourceRoot.objects.all()
    return rows if user.is_superuser else rows.filter(Q(group=None) | Q(group__user=user))


def closed_to(user: User) -> list[Path]:
    """Roots of other groups, which stay closed even where they lie inside an open root."""
    allowed = open_to(user)
    return [root for root in every_root() if root not in allowed]


def bounds(user: User, typed: str) -> Bounds:
    """Return where this user's copy of a folder may read. The innermost root decides."""
    source = Path(os.path.realpath(os.path.expanduser(typed)))  # noqa: PTH111
    allowed, closed = open_to(user), closed_to(user)
    around = [root for root in (source, *source.parents) if root in allowed or root in closed]
    if around and around[0] in closed:
        raise Refusal(f"{typed} is limited to a group that you are not in. Ask an administrator.")
    # The source is in an open root inside these, so they can't be private. Nor may they be open.
    outer = [root for root in around if root in closed]
    return Bounds(
        roots=[root for root in allowed if not any(o.is_relative_to(root) for o in outer)],
        private=[*private_paths(), *(root for root in closed if root not in outer)],
    )


def checked(typed: str) -> Path:
    """Return the real path of a folder that can serve as a root."""
    try:
        folder = Path(unquoted(typed)).expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError):
        raise Refusal(f"There is no folder at {typed} on the server.") from None
    if not folder.is_dir():
        raise Refusal(f"{folder} is a file. Give the folder that holds it.")
    if folder.is_relative_to(settings.AGENTCHAT_DATA_DIR):
        raise Refusal("That is in agentchat's data folder, which is never a source.")
    return folder


def add(typed: str, group: Group | None) -> None:
    SourceRoot.objects.get_or_create(path=str(checked(typed)), group=group)


def set_writable(root_id: int, writable: bool) -> None:
    SourceRoot.objects.filter(pk=root_id).update(writable=writable)


def remove(root_id: int) -> None:
    SourceRoot.objects.filter(pk=root_id).delete()

"""The folders that workspaces may be copied from, and those that they never may."""

from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import Group
from django.db.models import Q

from apps.accounts.models import User
from apps.errors import Refusal
from apps.installation.models import SourceRoot


def private_paths() -> list[Path]:
    return [settings.AGENTCHAT_DATA_DIR, settings.BASE_DIR / ".env"]


def every_root() -> list[Path]:
    return [*settings.AGENTCHAT_SOURCE_ROOTS, *(Path(r.path) for r in SourceRoot.objects.all())]


def open_to(user: User) -> list[Path]:
    rows = SourceRoot.objects.all()
    if not user.is_superuser:
        rows = rows.filter(Q(group=None) | Q(group__user=user))
    return list(dict.fromkeys([*settings.AGENTCHAT_SOURCE_ROOTS, *(Path(r.path) for r in rows)]))


def closed_to(user: User) -> list[Path]:
    """Roots of other groups, which stay closed even where they lie inside an open root."""
    allowed = open_to(user)
    others = [root for root in every_root() if root not in allowed]
    return [root for root in others if not any(own.is_relative_to(root) for own in allowed)]


def checked(typed: str) -> Path:
    """Return the real path of a folder that can serve as a root."""
    try:
        folder = Path(typed.strip().strip("'\"")).expanduser().resolve(strict=True)
    except (OSError, RuntimeError, ValueError):
        raise Refusal(f"There is no folder at {typed} on the server.") from None
    if not folder.is_dir():
        raise Refusal(f"{folder} is a file. Give the folder that holds it.")
    if folder.is_relative_to(settings.AGENTCHAT_DATA_DIR):
        raise Refusal("That is in agentchat's data folder, which is never a source.")
    return folder


def add(typed: str, group: Group | None) -> None:
    SourceRoot.objects.get_or_create(path=str(checked(typed)), group=group)


def remove(root_id: int) -> None:
    SourceRoot.objects.filter(pk=root_id).delete()

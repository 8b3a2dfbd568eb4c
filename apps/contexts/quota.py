"""How much disk one user's conversations and projects may take.

Sizes are measured after something has been written and then stored, so a check costs one query.
"""

import os
import stat
import subprocess
from contextlib import suppress
from itertools import islice
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db.models import F, QuerySet, Subquery, Sum

from apps.accounts.models import User
from apps.contexts.models import Context
from apps.errors import TooLarge
from apps.sql import Prepared
from apps.workspaces import reserve
from apps.workspaces.workspace import Workspace

_FEW_ENTRIES = 500
"""Up to this many files and folders are measured sooner than `du` can start."""


def limit() -> int:
    return int(settings.AGENTCHAT_QUOTA_MB * settings.MB)


def used(owner_id: int) -> int:
    return sum(size or 0 for sizes in _sizes(owner_id) for size in sizes)


@Prepared
def _sizes(owner_id: int) -> QuerySet[User, tuple[int | None, ...]]:
    user = User.objects.filter(pk=owner_id)
    fields = ("contexts__disk_bytes", "projects__set_ups__disk_bytes")
    sums = (user.values("pk").annotate(size=Sum(field)).values("size") for field in fields)
    return user.values_list(*(Subquery(each) for each in sums))


def check(owner_id: int, adding: int = 0) -> None:
    """Raise TooLarge if the user is over the quota, or would be with `adding` more bytes.

    Raise DiskFull if the server has no room for them.
    """
    reserve.check_room(settings.AGENTCHAT_DATA_DIR, adding)
    if (use := used(owner_id)) + adding > limit():
        more = f", and this needs {_megabytes(adding)} more" if adding else ""
        raise TooLarge(
            f"Your disk quota is {settings.AGENTCHAT_QUOTA_MB:,} MB. Your conversations and "
            f"projects take {_megabytes(use)}{more}. "
            "Delete one, or ask an administrator to raise the quota."
        )


def size(workspace: Workspace) -> int:
    """Measure the disk taken by files, home, logs and snapshots. Blocks, and needs no database."""
    return _disk_usage(workspace.base)


def size_of_files(workspace: Workspace) -> int:
    return _disk_usage(workspace.root)


def size_besides_files(workspace: Workspace) -> int:
    others = set(workspace.base.iterdir()) - {workspace.root}
    return workspace.base.stat().st_blocks * 512 + _disk_usage(*others)


def _disk_usage(*places: Path) -> int:
    waiting, blocks = list(map(str, places)), dict[int, int]()
    with suppress(OSError):
        for _ in range(_FEW_ENTRIES):
            if not waiting:
                return sum(blocks.values()) * 512
            found = os.lstat(path := waiting.pop())
            blocks[found.st_ino] = found.st_blocks  # Hard links count once.
            if stat.S_ISDIR(found.st_mode):
                with os.scandir(path) as listing:
                    waiting += (item.path for item in islice(listing, _FEW_ENTRIES))
    # Unlike os.walk, du copes with any depth. It gives a total even if files vanish meanwhile.
    done = subprocess.run(["du", "-skc", *map(Path.absolute, places)], capture_output=True)
    return int(done.stdout.splitlines()[-1].split()[0]) * 1024 if done.stdout else 0


def record(context_id: UUID, size: int) -> None:
    """Store a workspace's size, by the id of its conversation and never of a sub-agent's."""
    Context.objects.filter(pk=context_id, parent=None).update(disk_bytes=size)


def add(context_id: UUID, size: int) -> None:
    """Count bytes that were just written, until the workspace is next measured."""
    Context.objects.filter(pk=context_id).update(disk_bytes=F("disk_bytes") + size)


def _megabytes(size: int) -> str:
    return f"{max(size / settings.MB, 0.1 if size else 0):,.1f} MB"

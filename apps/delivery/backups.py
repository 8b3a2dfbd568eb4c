"""Copies of what Apply replaces. They are outside the workspace, and so outlive it."""

import fcntl
import shutil
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.text import slugify

from apps.workspaces import paths
from apps.workspaces.sources import copying

KEPT_DAYS = 30
ALWAYS_KEPT = 10


@contextmanager
def one_apply_at_a_time() -> Iterator[None]:
    """Two conversations can share a source, and each must see what the other wrote."""
    with (_home() / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def take(folder: Path, names: Iterable[str]) -> Path | None:
    """Copy those of the named files and links that exist. Return where to, if there are any."""
    with paths.explained(str(folder)):
        items = [i for i in copying.find(folder, names) if not stat.S_ISDIR(i.found.st_mode)]
    if not items:
        return None
    prefix = f"{timezone.now():%Y%m%d-%H%M%S}-{slugify(folder.name)[:60]}-"
    with paths.explained("The folder for backups"):
        backup = Path(tempfile.mkdtemp(prefix=prefix, dir=_home()))
    try:
        copying.copy(items, backup)
    except BaseException:
        shutil.rmtree(backup, ignore_errors=True)
        raise
    return backup


def prune() -> None:
    """Remove the backups that are older than KEPT_DAYS, but never the newest ALWAYS_KEPT."""
    with suppress(OSError), one_apply_at_a_time():
        # By the names that `take` gives, so that nothing else in the folder is removed.
        found = sorted(_home().glob("[0-9]" * 8 + "-" + "[0-9]" * 6 + "-*"))
        for backup in found[:-ALWAYS_KEPT]:
            if time.time() - backup.stat().st_mtime > KEPT_DAYS * 24 * 3600:
                shutil.rmtree(backup, ignore_errors=True)


def _home() -> Path:
    home: Path = settings.AGENTCHAT_DATA_DIR / "applied"
    home.mkdir(mode=0o700, exist_ok=True)
    return home

"""Which sandbox commands run in on this server, and under what limits."""

from functools import lru_cache
from pathlib import Path

from django.conf import settings

from apps.installation import roots
from apps.installation.models import Installation
from apps.workspaces import reserve
from apps.workspaces.sandbox import Limits, Sandbox, Unconfined
from apps.workspaces.sandbox.detection import Detection, detect


def hidden_paths() -> tuple[Path, ...]:
    return (*roots.private_paths(), *roots.every_root())


def detection() -> Detection:
    """Probe the sandboxes: at start, and again when the folders to hide have changed."""
    return _detect(hidden_paths(), settings.AGENTCHAT_SANDBOX)


@lru_cache(maxsize=4)
def _detect(private: tuple[Path, ...], only: str) -> Detection:
    return detect(private, only or None)


def sandbox() -> Sandbox | None:
    """Return None when commands are off. Opting out counts only where no sandbox works."""
    if found := detection().sandbox:
        return found
    return Unconfined() if Installation.current().allow_unsandboxed else None


def allow_unsandboxed(allowed: bool) -> None:
    Installation.objects.update_or_create(pk=1, defaults={"allow_unsandboxed": allowed})


def limits() -> Limits:
    file_bytes = settings.AGENTCHAT_COMMAND_FILE_MB * settings.MB
    # Half, since a snapshot stores the file once more.
    room = max(reserve.disk(settings.AGENTCHAT_DATA_DIR).room // 2, settings.MB)
    return Limits(
        seconds=settings.AGENTCHAT_COMMAND_SECONDS,
        max_seconds=settings.AGENTCHAT_COMMAND_MAX_SECONDS,
        memory_bytes=settings.AGENTCHAT_COMMAND_MEMORY_MB * settings.MB,
        file_bytes=min(file_bytes, room),
        is_disk_short=room < file_bytes,
        processes=settings.AGENTCHAT_COMMAND_PROCESSES,
        shared_bytes=settings.AGENTCHAT_COMMAND_SHARED_MB * settings.MB,
        log_bytes=settings.AGENTCHAT_COMMAND_LOG_MB * settings.MB,
    )

"""Which ways of delivery to offer. This starts no git, as every conversation's page asks."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from apps.changes import sources
from apps.contexts.models import Context
from apps.delivery import targets

_MAX_CONFIG_BYTES = 1_000_000
_INCLUDE = re.compile(r"^\s*\[include", re.MULTILINE)


class WaysOut(NamedTuple):
    apply: bool
    push: bool
    pull_request: bool


def of(context: Context) -> WaysOut:
    """Leave out what is sure to be refused. Each form checks the rest for itself."""
    if context.is_clone or not context.source:
        return WaysOut(apply=False, push=context.is_clone, pull_request=context.is_clone)
    is_writable = targets.is_writable(context.owner, context)
    if not os.path.lexists(git_dir := sources.folder_of(context) / ".git"):
        return WaysOut(apply=is_writable, push=False, pull_request=False)
    has_remote = _may_have_remote(git_dir / "config")
    return WaysOut(apply=is_writable, push=is_writable or has_remote, pull_request=has_remote)


def _may_have_remote(config: Path) -> bool:
    """Whether one on an allowed host can't be ruled out, as in a linked worktree it can't."""
    try:
        if config.is_symlink() or not config.is_file() or config.stat().st_size > _MAX_CONFIG_BYTES:
            return True
        text = config.read_text(errors="replace").lower()
    except OSError:
        return True
    hosts = (host.lower() for host in settings.AGENTCHAT_GIT_HOSTS)
    return any(host in text for host in hosts) or bool(_INCLUDE.search(text))

"""Keeping an evaluation away from the real installation, all but its way to the model."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.utils import ConnectionHandler
from django.test import override_settings

from apps.diagnosis import stored
from apps.installation import roots
from apps.installation.models import Installation
from apps.workspaces.workspace import remove_tree

_MAX_OUTPUT_TOKENS = 16_000
"""Bounds how far the last call can go past the budget."""


@contextmanager
def isolated() -> Iterator[Path]:
    """Move this process to a new data folder and database, and yield a folder for sources.

    The process never goes back to the real database, so only a command may call this.
    """
    has_settings = stored.has_settings()
    saved_key = Installation.current().encrypted_api_key if has_settings else ""
    real_roots = roots.every_root() if has_settings else settings.AGENTCHAT_SOURCE_ROOTS
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    folder = Path(mkdtemp(prefix="agentchat-evaluation-")).resolve()
    try:
        (data := folder / "data").mkdir()
        (sources := folder / "sources").mkdir()
        with override_settings(
            AGENTCHAT_DATA_DIR=data,
            # The sandbox hides every source root, and the real folders must stay hidden.
            AGENTCHAT_SOURCE_ROOTS=[sources, settings.AGENTCHAT_DATA_DIR, *real_roots],
            AGENTCHAT_WRITABLE_ROOTS=[],
            AGENTCHAT_NETWORK_HOSTS=[],
            AGENTCHAT_MAX_OUTPUT_TOKENS=min(
                settings.AGENTCHAT_MAX_OUTPUT_TOKENS, _MAX_OUTPUT_TOKENS
            ),
            EMAIL_HOST="",
            SCALED=False,
            # In a process that doesn't serve, this one drops its hints.
            AGENTCHAT_DISPATCH="apps.workers.embedded.dispatch",
            CHANNEL_LAYERS={"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}},
        ):
            _use_database(data / "agentchat.sqlite3")
            Installation.objects.create(pk=1, encrypted_api_key=saved_key)
            yield sources
    finally:
        remove_tree(folder)


def _use_database(file: Path) -> None:
    """Threads connect on first use, so all of them get this one."""
    connections.close_all()
    options = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA synchronous = OFF",
    }
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": file, "OPTIONS": options}
    connections.settings.update(ConnectionHandler({DEFAULT_DB_ALIAS: database}).settings)
    connections[DEFAULT_DB_ALIAS] = connections.create_connection(DEFAULT_DB_ALIAS)
    call_command("migrate", interactive=False, verbosity=0)

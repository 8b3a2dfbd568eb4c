"""Taking back the work on files that a dead process left half done."""

import logging
import threading
import time
from typing import NoReturn

from django.conf import settings
from django.db import connection

from apps.audit import unconfirmed
from apps.changes import baseline, undoing
from apps.delivery import applying
from apps.projects import services as projects
from apps.workspaces import layers
from apps.workspaces.workspace import Workspace

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 5


def start() -> None:
    """Recover now. In scaled mode go on looking, as a process that dies may never be replaced."""
    sweep()
    applying.prune_backups()
    for base in (settings.AGENTCHAT_DATA_DIR / "workspaces").glob("*"):
        try:
            layers.recover(Workspace(base))
        except Exception:
            logger.exception("the interrupted merge in %s could not be taken back", base)
    if settings.SCALED:
        threading.Thread(target=_watch, name="recovery", daemon=True).start()


def sweep() -> None:
    """What fails here keeps its note, and is tried again."""
    for recover in (
        applying.recover,
        undoing.recover,
        baseline.remove_unfinished,
        projects.remove_unjoined,
        unconfirmed.recover,
    ):
        try:
            recover()
        except Exception:
            logger.exception("work that a crash interrupted could not be taken back")


def _watch() -> NoReturn:
    while True:
        time.sleep(_SWEEP_SECONDS)
        sweep()
        connection.close()

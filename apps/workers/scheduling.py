"""The loop that finds schedules with work to do, and gives each a thread."""

import asyncio
import logging
import random
import threading
from typing import NoReturn
from uuid import UUID

from django.conf import settings
from django.db import connection

from apps.agent.database import db
from apps.schedules import running

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 5
MAX_AT_ONCE = min(8, max(settings.AGENTCHAT_DATABASE_CONNECTIONS // 2, 1))
"""Each thread holds a connection to the database, and runs need some too."""
MAX_PER_USER = max(MAX_AT_ONCE // 2, 1)
"""Fewer than `MAX_AT_ONCE`, so that one user's slow clones hold up nobody else."""

_owners: dict[UUID, int] = {}
"""Of the schedules that have a thread."""


async def serve() -> NoReturn:
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        try:
            _start_threads(await db(running.needing_work))
        except Exception:
            logger.exception("the sweep of schedules failed")


def _start_threads(found: list[tuple[UUID, int]]) -> None:
    # Shuffled, or runs that wait for room could take every thread at every sweep.
    random.shuffle(found)
    for schedule_id, owner_id in found:
        busy = list(_owners.copy().values())
        has_room = len(busy) < MAX_AT_ONCE and busy.count(owner_id) < MAX_PER_USER
        if has_room and schedule_id not in _owners:
            _owners[schedule_id] = owner_id
            # A daemon, so that a shutdown waits for no clone. The next start makes it again.
            threading.Thread(target=_work, args=[schedule_id], name="schedule", daemon=True).start()


def _work(schedule_id: UUID) -> None:
    try:
        running.advance(schedule_id)
    except Exception:
        logger.exception("schedule %s is left for the next sweep", schedule_id)
    finally:
        del _owners[schedule_id]
        connection.close()

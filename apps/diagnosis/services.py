"""Running the checks in the background, for the set-up page."""

import asyncio
import logging
import threading
from dataclasses import asdict
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from apps.agent import lifecycle
from apps.agent.database import db
from apps.diagnosis.calling import Bill
from apps.diagnosis.doctor import checks
from apps.diagnosis.doctor.findings import Finding
from apps.diagnosis.models import Checkup

logger = logging.getLogger(__name__)


def start_checks() -> None:
    """Return at once. Checks that are already running, in any process, are left to finish."""
    Checkup.objects.get_or_create(pk=1)
    now = timezone.now()
    idle = Checkup.objects.filter(Q(lease_expires_at=None) | Q(lease_expires_at__lt=now))
    if idle.update(started_at=now, lease_expires_at=now + Checkup.LEASE, findings=[], summary=""):
        threading.Thread(target=asyncio.run, args=[_run(now)], name="checks", daemon=True).start()


async def _run(started_at: datetime) -> None:
    row = Checkup.objects.filter(started_at=started_at)

    async def keep_lease() -> None:
        while True:
            await asyncio.sleep(Checkup.LEASE.total_seconds() / 3)
            await db(row.update, lease_expires_at=timezone.now() + Checkup.LEASE)

    found: list[Finding] = []
    bill, heartbeat = Bill(), asyncio.create_task(keep_lease())
    try:
        async for finding in checks.run(bill):
            found.append(finding)
            await db(row.update, findings=[asdict(each) for each in found])
        summary = checks.summary(found, bill)
    except Exception:
        logger.exception("the checks crashed")
        summary = "The checks hit a fault of their own. The server's log has it."
    await lifecycle.cancel(heartbeat)
    await db(row.update, summary=summary, lease_expires_at=None)

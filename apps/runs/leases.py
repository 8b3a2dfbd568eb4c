"""One process at a time works on a run: the one that holds its lease."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Case, F, When
from django.utils import timezone

from apps.contexts import journal, revisions
from apps.errors import Missing
from apps.runs.models import Run, RunQuerySet


class LeaseLost(Exception):
    """Another process has the run now, or the run is gone. Nothing more may be written."""


class StopRequested(Exception):
    """The user has pressed Stop."""


@dataclass(frozen=True)
class Lease:
    run_id: int
    context_id: UUID
    generation: int

    @contextmanager
    def changing(self) -> Iterator[int]:
        """Open a visible write, which fails if the run has been taken over."""
        try:
            with revisions.changing(self.context_id) as revision:
                self.renew()
                yield revision
        except Missing:
            if self._row().exists():
                raise
            raise LeaseLost from None

    def update(self, **fields: object) -> None:
        if not self._row().update(**fields):
            raise LeaseLost

    def renew(self) -> None:
        self.update(lease_expires_at=_expiry())

    def release(self) -> None:
        """Queue the run again, so that the next claim neither waits nor counts as a takeover."""
        with self.changing() as revision:
            self.update(status=Run.Status.QUEUED, lease_expires_at=None)
            journal.note(self.context_id, revision, journal.Kind.SHUTDOWN)

    def check_not_stopped(self) -> None:
        if self._row().exclude(stop_revision=None).exists():
            raise StopRequested

    def _row(self) -> RunQuerySet:
        return Run.objects.filter(
            pk=self.run_id, generation=self.generation, status=Run.Status.RUNNING
        )


_claimed: set[Lease] = set()


@transaction.atomic
def claim(run_id: int) -> Run | None:
    """Take the run, unless someone holds it. A duplicate delivery matches no row."""
    row = Run.objects.filter(pk=run_id)
    takeovers = row.values_list("takeovers", flat=True).first()
    claimed = row.claimable().update(
        takeovers=F("takeovers") + Case(When(status=Run.Status.RUNNING, then=1), default=0),
        status=Run.Status.RUNNING,
        generation=F("generation") + 1,
        woken=False,
        lease_expires_at=_expiry(),
    )
    if not claimed:
        return None
    run = row.select_related("context__owner").get()
    if run.takeovers != takeovers:
        journal.note(run.context_id, run.context.revision, journal.Kind.CRASH)
    _forget_ended()
    _claimed.add(Lease(run.pk, run.context_id, run.generation))
    return run


def held() -> list[Lease]:
    """Return the leases that this process has claimed and still has."""
    _forget_ended()
    return list(_claimed)


def _forget_ended() -> None:
    running = Run.objects.filter(status=Run.Status.RUNNING)
    rows = running.values_list("pk", "context_id", "generation")
    _claimed.intersection_update(Lease(*row) for row in rows)


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.AGENTCHAT_LEASE_SECONDS)

"""One process at a time works on a run: the one that holds its lease."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps import sql
from apps.contexts import journal, revisions
from apps.errors import Missing
from apps.runs.models import Run, ToolCall


class LeaseLost(Exception):
    """Another process has the run now, or the run is gone. Nothing more may be written."""


class StopRequested(Exception):
    """The user has pressed Stop."""


class _Deferred(NamedTuple):
    write: Callable[[int], None]
    if_lost: Callable[[], None] | None


@dataclass(eq=False)
class Lease:
    run_id: int
    context_id: UUID
    generation: int
    revision: int | None = None
    """The conversation's revision when we last read or wrote it. Every action of a person raises
    it, and so does a takeover. While it is unchanged, the next two fields are still true.
    """
    is_stopped: bool = False
    wants_summary: bool = False
    _deferred: list[_Deferred] = field(default_factory=list)
    _is_writing: bool = False

    @contextmanager
    def changing(self) -> Iterator[int]:
        """Open a transaction and yield its revision, or raise LeaseLost after a takeover.

        Inside another, it only yields a further revision.
        """
        if self._is_writing:
            self.revision = revisions.raise_revision(self.context_id, self.revision)
            yield self.revision
            return
        deferred, self._is_writing = list(self._deferred), True
        try:
            with revisions.changing(self.context_id, self.revision) as revision:
                if revision - 1 != self.revision:
                    self.refresh()
                self.revision = revision
                for each in deferred:
                    each.write(revision)
                yield revision
            del self._deferred[: len(deferred)]
        except BaseException as error:
            self.revision = None
            if isinstance(error, Missing) and not _state(self.run_id, self.generation):
                raise LeaseLost from None
            raise
        finally:
            self._is_writing = False

    def defer(
        self, write: Callable[[int], None], if_lost: Callable[[], None] | None = None
    ) -> None:
        """Make this write in the next transaction that commits. It is given the revision.

        `if_lost` is the part of it that must be made even if the lease is lost first.
        """
        self._deferred.append(_Deferred(write, if_lost))

    def settle_after_loss(self) -> None:
        while self._deferred:
            if write := self._deferred.pop().if_lost:
                with revisions.in_turn(), transaction.atomic():
                    write()

    def flush(self) -> None:
        """Commit the deferred writes now."""
        with self.changing():
            pass

    def refresh(self) -> None:
        """Read what others have done to the run, or raise LeaseLost."""
        if not (state := _state.first(self.run_id, self.generation)):
            raise LeaseLost
        self.note_state(*state)

    def note_state(self, revision: int, stop_revision: int | None, wants_summary: bool) -> None:
        self.is_stopped, self.wants_summary = stop_revision is not None, wants_summary
        self.revision = revision

    def update(self, **fields: object) -> None:
        held = {"id": self.run_id, "generation": self.generation, "status": Run.Status.RUNNING}
        with revisions.in_turn():
            if not sql.update(Run, held, **fields):
                raise LeaseLost
        if "wants_summary" in fields:
            self.wants_summary = bool(fields["wants_summary"])
        if "status" in fields:
            self.revision = None  # so that any further write finds the lease gone
            _claimed.discard(self)

    def renew(self) -> None:
        self.update(lease_expires_at=_expiry())

    def release(self) -> None:
        """Queue the run again, so that the next claim neither waits nor counts as a takeover."""
        with self.changing() as revision:
            self.update(status=Run.Status.QUEUED, lease_expires_at=None)
            journal.note(self.context_id, revision, journal.Kind.SHUTDOWN)

    def check_not_stopped(self) -> None:
        """Raise StopRequested if Stop had been pressed by the last write or refresh."""
        if self.is_stopped:
            raise StopRequested


@sql.Prepared
def _state(run_id: int, generation: int) -> QuerySet[Run, tuple[int, int | None, bool]]:
    held = Run.objects.filter(pk=run_id, generation=generation, status=Run.Status.RUNNING)
    return held.values_list("context__revision", "stop_revision", "wants_summary")


@sql.Prepared
def _by_id(run_id: int) -> QuerySet[Run]:
    return Run.objects.filter(pk=run_id)


_claimed: set[Lease] = set()


def claim(run_id: int) -> tuple[Run, Lease] | None:
    """Take the run, unless someone holds it. Of two processes that try, one matches no row."""
    if not (run := _by_id.first(run_id)):
        return None
    if not (_take(run) if run.status == Run.Status.QUEUED else _take_over(run)):
        return None
    _claimed.add(lease := Lease(run.pk, run.context_id, run.generation + 1))
    return run, lease


def _take(run: Run, **fields: object) -> bool:
    as_read = {"id": run.pk, "generation": run.generation, "status": run.status}
    if run.status == Run.Status.RUNNING:
        # Match no row if the holder has renewed the lease since we read it.
        as_read["lease_expires_at"] = run.lease_expires_at
    fields |= {"generation": run.generation + 1, "lease_expires_at": _expiry()}
    return bool(sql.update(Run, as_read, status=Run.Status.RUNNING, woken=False, **fields))


def _take_over(run: Run) -> bool:
    """Take the lease if it has expired. The new revision makes the old holder's next write fail."""
    has_expired = run.lease_expires_at and run.lease_expires_at < timezone.now()
    if not (run.status == Run.Status.RUNNING and has_expired):
        return False
    with revisions.changing(run.context_id) as revision:
        finished = _finished_calls(run)
        run.stalls = 1 if run.calls_at_takeover < finished else run.stalls + 1
        run.takeovers += 1
        counts = {"takeovers": run.takeovers, "stalls": run.stalls, "calls_at_takeover": finished}
        if is_taken := _take(run, **counts):
            journal.note(run.context_id, revision - 1, journal.Kind.CRASH)
    return is_taken


def _finished_calls(run: Run) -> int:
    """Measure a run's progress, in model calls that gave a reply and tool calls that ended."""
    ended = (ToolCall.Status.DONE, ToolCall.Status.FAILED)
    replies = run.model_calls.exclude(stop_reason="")
    return replies.count() + run.tool_calls.filter(status__in=ended).count()


def held() -> list[Lease]:
    """Return the leases that this process has claimed and still has."""
    rows = Run.objects.filter(status=Run.Status.RUNNING).values_list("pk", "context", "generation")
    running = set(rows)
    for lease in list(_claimed):
        if (lease.run_id, lease.context_id, lease.generation) not in running:
            _claimed.remove(lease)
    return list(_claimed)


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.AGENTCHAT_LEASE_SECONDS)

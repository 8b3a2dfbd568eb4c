"""Getting a run, or a message typed during one, to the agent."""

from functools import partial
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from apps import sql
from apps.contexts.models import Message
from apps.runs.leases import Lease
from apps.runs.models import Run


def unfinished(context_id: UUID) -> Run | None:
    return _unfinished.first(context_id)


@sql.Prepared
def _unfinished(context_id: UUID) -> QuerySet[Run]:
    return Run.objects.unfinished().filter(context=context_id)


def start(context_id: UUID, **fields: bool) -> Run:
    (run := Run(context_id=context_id, **fields)).save()
    _dispatch(run.pk)
    return run


def wake(run: Run) -> None:
    """Have the run looked at once this transaction commits, even if it is about to wait."""
    waiting = {"id": run.pk, "status": Run.Status.WAITING}
    if not sql.update(Run, waiting, status=Run.Status.QUEUED):
        sql.update(Run, {"id": run.pk}, woken=True)
    _dispatch(run.pk)


def wake_or_start(context_id: UUID) -> None:
    if run := unfinished(context_id):
        wake(run)
    else:
        start(context_id)


def park(lease: Lease) -> None:
    """Give up the lease until a person acts. If one has acted meanwhile, queue the run again."""
    with lease.changing():
        lease.update(status=Run.Status.WAITING, lease_expires_at=None)
        if (run := unfinished(lease.context_id)) and run.woken:
            wake(run)


def _dispatch(run_id: int) -> None:
    transaction.on_commit(partial(import_string(settings.AGENTCHAT_DISPATCH), run_id))


def take_messages(context_id: UUID, revision: int) -> None:
    """Give queued messages their place in the conversation."""
    Message.objects.queued().filter(context=context_id).update(queued=False, revision=revision)

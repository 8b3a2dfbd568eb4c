"""Getting a run, or a message typed during one, to the agent. Call these inside `changing`."""

from functools import partial
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string

from apps.contexts.models import Message
from apps.runs.models import Run


def unfinished(context_id: UUID) -> Run | None:
    return Run.objects.unfinished().filter(context=context_id).first()


def start(context_id: UUID) -> Run:
    run = Run.objects.create(context_id=context_id)
    wake(run)
    return run


def wake(run: Run) -> None:
    """Have the run looked at once this transaction commits."""
    transaction.on_commit(partial(import_string(settings.AGENTCHAT_DISPATCH), run.pk))


def take_messages(context_id: UUID, revision: int) -> None:
    """Give queued messages their place in the conversation."""
    Message.objects.queued().filter(context=context_id).update(queued=False, revision=revision)

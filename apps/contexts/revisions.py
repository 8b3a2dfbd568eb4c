"""The counter that orders every visible change of a conversation."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from apps import sql
from apps.contexts.models import Context
from apps.errors import Missing

_writer = threading.RLock()


@contextmanager
def changing(context_id: UUID, last_known: int | None = None) -> Iterator[int]:
    """Open a transaction, and yield the revision to stamp its rows with.

    The update locks the conversation, so revisions commit in order and a browser that has seen
    one has seen all before it. Primary keys give no such promise. A caller that is right about
    `last_known` saves a query.
    """
    with in_turn(), transaction.atomic():
        notify_on_commit(context_id)
        yield raise_revision(context_id, last_known)


def in_turn() -> AbstractContextManager[object]:
    """Queue up for SQLite's one write lock. Its own wait is a series of ever longer sleeps."""
    is_first = connection.vendor == "sqlite" and not connection.in_atomic_block
    return _writer if is_first else nullcontext()


def raise_revision(context_id: UUID, last_known: int | None) -> int:
    """Return the next revision. Outside `changing`, nobody would be notified of it."""
    row, change = {"id": context_id}, {"revision": sql.Plus(1), "updated_at": timezone.now()}
    if last_known is not None and sql.update(Context, row | {"revision": last_known}, **change):
        return last_known + 1
    if not sql.update(Context, row, **change):
        raise Missing("This conversation has been deleted.")
    return _revision(context_id)[0][0]


@sql.Prepared
def _revision(context_id: UUID) -> QuerySet[Context, tuple[int]]:
    return Context.objects.filter(pk=context_id).values_list("revision")


@contextmanager
def snapshot() -> Iterator[None]:
    """Read the rows as of one moment. The usual transaction would hold up every writer."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            # It holds no lock that a run needs, and a long conversation is slow to go through.
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield
        return
    connection.ensure_connection()
    sqlite: Any = connection
    usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
    try:
        with transaction.atomic():
            yield
    finally:
        sqlite.transaction_mode = usual


def notify_on_commit(context_id: UUID) -> None:
    transaction.on_commit(partial(import_string(settings.AGENTCHAT_NOTIFY), context_id))

"""The loop's one way to the database."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, ParamSpec, TypeVar

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connection, connections
from django.db.utils import ConnectionHandler

from apps.plans.models import Plan, Step
from apps.runs.models import WriteRetry

P = ParamSpec("P")
T = TypeVar("T")
WRITE_RETRIES = 2
OUTAGE_SECONDS = 60
_RECONNECT_SECONDS = 0.5

timed: ContextVar[Plan | Step | None] = ContextVar("timed", default=None)
"""The plan or step whose `write_seconds` gets the time of this task's database writes."""
_STORED = ThreadPoolExecutor(1, thread_name_prefix="database")
_IN_MEMORY = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
thread: ContextVar[ThreadPoolExecutor] = ContextVar("thread", default=_STORED)
"""Where `db` makes this task's calls. Only a trial sets it, to a `Scratch`."""
_uncounted: list[WriteRetry] = []
"""Retries can't be stored while the database is locked, so they wait for a call that succeeds."""


class DatabaseAway(OperationalError):
    """The connection broke. `untouched` says that no statement had run, so a retry is safe."""

    def __init__(self, *, untouched: bool) -> None:
        super().__init__("The connection to the database was lost.")
        self.untouched = untouched


class Scratch(ThreadPoolExecutor):
    """A thread with an empty database of its own, in memory.

    Connections belong to threads, so from this one the stored rows are out of reach.
    """

    def __init__(self) -> None:
        super().__init__(1, thread_name_prefix="scratch", initializer=self._create)

    @staticmethod
    def _create() -> None:
        connections[DEFAULT_DB_ALIAS] = ConnectionHandler(_IN_MEMORY)[DEFAULT_DB_ALIAS]
        # Straight from the models, which is several times as fast as migrating.
        with connection.schema_editor() as editor:
            for model in apps.get_models():
                if model._meta.managed and not model._meta.proxy:
                    editor.create_model(model)

    def close(self) -> None:
        self.submit(lambda: connection.connection.close())
        self.shutdown(wait=False)


async def db(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a service on the database's thread. Calls run in order, and a Stop cancels none.

    While the database restarts, a call that could not begin is tried again.
    """
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        work = partial(_on_thread, partial(function, *args, **kwargs), timed.get())
        call = asyncio.get_running_loop().run_in_executor(thread.get(), work)
        # After a Stop nobody awaits it, and asyncio would log what it raises.
        call.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            return await asyncio.shield(call)
        except DatabaseAway as away:
            if not away.untouched or time.monotonic() > deadline:
                raise
        await asyncio.sleep(_RECONNECT_SECONDS)


def _on_thread(function: Callable[[], T], charged: Plan | Step | None) -> T:
    start, statements = time.perf_counter(), _Statements()
    try:
        with connection.execute_wrapper(statements):
            result = function()
    except (OperationalError, InterfaceError) as error:
        if connection.vendor == "sqlite":
            raise
        connection.close()
        raise DatabaseAway(untouched=not statements.succeeded) from error
    if statements.wrote and charged:
        charged.write_seconds += time.perf_counter() - start
    if statements.wrote and _uncounted:
        with suppress(OperationalError):
            WriteRetry.objects.bulk_create(_uncounted)
            _uncounted.clear()
    return result


class _Statements:
    """Wraps each statement. If the database is locked, it retries a BEGIN or a lone statement.

    Only those can be repeated without leaving a transaction half done.
    """

    wrote = succeeded = False

    def __call__(
        self, execute: Callable[..., Any], sql: str, params: Any, many: bool, context: Any
    ) -> Any:
        self.wrote |= not sql.startswith("SELECT")
        retries = 0 if many or connection.in_atomic_block else WRITE_RETRIES
        while True:
            try:
                result = execute(sql, params, many, context)
            except OperationalError as error:
                if not retries or "database is locked" not in str(error):
                    raise
                retries -= 1
                _uncounted.append(WriteRetry())
            else:
                self.succeeded = True
                return result

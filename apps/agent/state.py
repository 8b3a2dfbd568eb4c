"""What the loop holds while it works, and its one way to the database."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

from asgiref.sync import sync_to_async

from apps.agent.history import History
from apps.contexts.models import Context
from apps.runs.leases import Lease
from apps.runs.models import ToolCall

P = ParamSpec("P")
T = TypeVar("T")


async def db(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a service on the database's thread. Calls run in order, and a Stop cancels none."""
    return await asyncio.shield(sync_to_async(function)(*args, **kwargs))


async def together(jobs: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Run jobs side by side. The first failure cancels the rest, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]


@dataclass(frozen=True)
class State:
    open_calls: list[ToolCall]
    wants_reply: bool


@dataclass
class Agent:
    """One context, being worked on under a lease."""

    lease: Lease
    context: Context
    history: History = field(default_factory=History)
    rounds: int = 0
    cut_offs: int = 0
    """Replies in a row that ran out of tokens."""

    def look(self) -> State:
        self.lease.check_not_stopped()
        self.read_history()
        return State(
            open_calls=list(self.context.tool_calls.open()),
            wants_reply=self.history.wants_reply() or self.context.messages.queued().exists(),
        )

    def read_history(self) -> None:
        """Read only what is new, so that a round costs the same however long the past is."""
        self.history.extend(
            self.context.messages.placed().filter(revision__gt=self.history.revision)
        )

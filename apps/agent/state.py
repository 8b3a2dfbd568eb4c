"""What the loop holds while it works, and its one way to the database."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

from asgiref.sync import sync_to_async

from apps.agent.history import History
from apps.contexts.models import Context, Message
from apps.plans.models import Plan, Step
from apps.runs.leases import Lease
from apps.runs.models import ToolCall
from apps.runs.services import queue

P = ParamSpec("P")
T = TypeVar("T")


async def db(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a service on the database's thread. Calls run in order, and a Stop cancels none."""
    return await asyncio.shield(sync_to_async(function)(*args, **kwargs))


@asynccontextmanager
async def task_group() -> AsyncIterator[asyncio.TaskGroup]:
    """The first failure cancels the other tasks, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            yield group
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


class Waiting(Exception):
    """Only a person can move this work on. Its rows say where to take it up again."""


@dataclass(frozen=True)
class State:
    asking: bool
    open_calls: list[ToolCall]
    plan: Plan | None
    """One that is to be carried out."""
    wants_plan: bool
    wants_reply: bool
    rounds: int


@dataclass
class Agent:
    """One context, being worked on under a lease: a conversation, or one step of its plan."""

    lease: Lease
    context: Context
    model: str
    step: Step | None = None
    history: History = field(default_factory=History)
    nudged: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the rows may have something new for a plan in progress."""
    cut_offs: int = 0
    """Replies in a row that ran out of tokens."""
    open_fence: str = ""
    """The first line of the code block in which the last of them broke off."""
    plans_sent_back: int = 0

    def look(self) -> State:
        self.lease.check_not_stopped()
        self.read_history()
        context, history = self.context, self.history
        queued = context.messages.queued().values_list("intent", flat=True).last()
        rounds = context.model_calls.filter(run=self.lease.run_id, error="").exclude(prefix=None)
        return State(
            asking=context.questions.open().exists(),
            open_calls=list(context.tool_calls.open()),
            plan=context.plans.filter(status=Plan.Status.RUNNING).first(),
            wants_plan=history.wants_plan() if queued is None else queued == Message.Intent.PLAN,
            wants_reply=history.wants_reply() or queued is not None,
            rounds=rounds.count(),
        )

    def take_messages(self) -> None:
        """Give what was typed during the run its place in the history."""
        if self.context.messages.queued().exists():
            with self.lease.changing() as revision:
                queue.take_messages(self.context.pk, revision)
        self.read_history()

    def read_history(self) -> None:
        """Read only what is new, so that a round costs the same however long the past is."""
        self.history.extend(
            self.context.messages.placed().filter(revision__gt=self.history.revision)
        )

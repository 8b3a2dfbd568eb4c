"""Running exact steps where nothing lasts, for Rehearse and for `replay_plan`.

A trial is a conversation like any other, so its steps take the ordinary way through the runner and
the gate. But its rows are in a database in memory, and its workspace is removed at the end.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from django.conf import settings

from apps.accounts.models import User
from apps.agent import database
from apps.agent.agent import Agent
from apps.agent.database import db
from apps.agent.plans import execute
from apps.agent.store import Store
from apps.agent.world import World
from apps.changes import baseline
from apps.changes.models import Baseline, Change, deltas_of
from apps.contexts.models import Context, Message
from apps.plans.models import Plan, Step
from apps.plans.services import progress
from apps.runs.leases import Lease
from apps.runs.models import Ending, Outcome, Run, ToolCall
from apps.tools.base import Environment, Result, Tool
from apps.tools.planning import PlannedStep
from apps.workspaces import snapshots
from apps.workspaces.sandbox import Sandbox
from apps.workspaces.threads import to_the_end
from apps.workspaces.workspace import Workspace

_IGNORED = "An ignored file, so its lines are not shown.\n"


async def _nothing(call: ToolCall) -> None:
    pass


@dataclass
class Surroundings(World):
    """What a trial has of the real conversation. It has no key, and so no model."""

    real: Workspace
    commands_run_in: Sandbox | None
    variables: Mapping[str, str]
    before_call: Callable[[ToolCall], Awaitable[None]] = _nothing
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def takes_turns(self) -> bool:
        """A sandbox that can't mount has to move the workspace, so one call runs at a time."""
        return bool(self.commands_run_in and not self.commands_run_in.mounts)

    def key(self) -> str:
        return ""

    def sandbox(self) -> Sandbox | None:
        return self.commands_run_in

    async def run(self, call: ToolCall, tool: Tool[Any], environment: Environment) -> Result:
        async with self._turn if self.takes_turns else nullcontext():
            await self.before_call(call)
            result = await super().run(call, tool, replace(environment, variables=self.variables))
        own = str(environment.workspace.base)
        return replace(result, text=result.text.replace(own, str(self.real.base)))


class Trial:
    def __init__(self, conversation: Context, world: Surroundings, lease: Lease) -> None:
        self._conversation, self._world, self._lease = conversation, world, lease
        self.workspace = conversation.workspace
        """It does not exist until the caller has filled it."""

    async def run(self, specs: Sequence[PlannedStep]) -> list[tuple[Step, list[ToolCall]]]:
        """Run these as an approved plan. Return each step as it ended, with its calls."""
        world, lease = self._world, self._lease
        plan = await db(self._start, specs)
        store = Store(lease, world)
        agent = Agent(store, world, world.checkpoints(lease, self._conversation), _no_sub_agent)
        await store.refresh()
        at_once = 1 if world.takes_turns else settings.AGENTCHAT_PARALLEL_STEPS
        await execute.run_steps(agent, plan, at_once)
        return await db(self._end, plan)

    async def diff(self) -> str:
        """Return all that its steps have changed.

        Reviewers see this, and an ignored file may hold secrets, so such a file is only named.
        """
        await db(self._lease.flush)
        changes = await db(lambda: list(Change.objects.all()))
        ignored = {delta.path for change in changes if change.ignored for delta in change.deltas}
        deltas = snapshots.net(deltas_of(changes))
        files = await asyncio.to_thread(snapshots.describe, self.workspace, deltas)
        return "".join(
            file.header + _IGNORED if {file.path, file.old_path} & ignored else file.annotated
            for file in files
        )

    def _start(self, specs: Sequence[PlannedStep]) -> Plan:
        conversation = self._conversation
        with self._lease.changing() as revision:
            card = conversation.messages.create(revision=revision, type=Message.Type.PLAN)
            plan = conversation.plans.create(
                card=card,
                status=Plan.Status.RUNNING,
                approver=conversation.owner,
                revision=revision,
            )
            for number, spec in enumerate(specs, 1):
                plan.steps.create(
                    number=number,
                    spec_json=self._moved_here(spec).model_dump_json(),
                    check_tries=execute.CHECK_RETRIES,  # nobody is here to mend a failure
                    revision=revision,
                )
        return plan

    def _moved_here(self, spec: PlannedStep) -> PlannedStep:
        """Make a file's absolute path in the real workspace mean the same file in this one."""
        real, own = str(self._world.real.base), str(self.workspace.base)
        calls = [
            call.model_copy(
                update={"arguments": call.arguments | {"path": path.replace(real, own)}}
            )
            if isinstance(path := call.arguments.get("path"), str)
            else call
            for call in spec.calls
        ]
        parallel = spec.parallel and not self._world.takes_turns
        return spec.model_copy(update={"calls": calls, "parallel": parallel})

    def _end(self, plan: Plan) -> list[tuple[Step, list[ToolCall]]]:
        with self._lease.changing() as revision:
            progress.end_plan(plan, revision)
        steps = plan.steps.select_related("check_call")
        return [(step, list(ToolCall.objects.filter(context=step.context_id))) for step in steps]


async def _no_sub_agent(agent: Agent) -> Ending:
    """A step without calls does nothing but its check."""
    return Ending(Outcome.COMPLETED)


@asynccontextmanager
async def opened(world: Surroundings, base: str) -> AsyncIterator[Trial]:
    """Within this block, `db` reaches only the trial's rows. `base` is the baseline's tree."""
    conversation = Context()
    cleanup = ExitStack()
    cleanup.enter_context(baseline.unfinished(conversation.pk))
    scratch = database.Scratch()
    cleanup.callback(scratch.close)
    cleanup.callback(database.thread.reset, database.thread.set(scratch))
    try:
        yield Trial(conversation, world, await db(_create, conversation, base))
    finally:
        try:
            await to_the_end(conversation.workspace.delete)
        finally:
            cleanup.close()


def _create(conversation: Context, base: str) -> Lease:
    # No real user has this id, so nobody's page or mail is prompted by the trial.
    conversation.owner = User.objects.create(pk=0, username="trial")
    conversation.save()
    if base:
        Baseline.objects.create(context=conversation, tree=base)
    run = conversation.runs.create(status=Run.Status.RUNNING, generation=1)
    return Lease(run.pk, conversation.pk, run.generation)

"""Running the tool calls that a reply or a plan asked for."""

import asyncio
import logging
from itertools import takewhile
from typing import Any

from django.conf import settings

from apps import tools
from apps.agent import asking, gate, loading, planning, prompts
from apps.agent.rights import Rights
from apps.agent.state import Agent, db, task_group
from apps.installation import sandboxing
from apps.plans.placeholders import marks
from apps.runs.models import ToolCall
from apps.runs.services import calls as rows
from apps.tools.asking import ASK_USER
from apps.tools.base import Environment, Result, Tool
from apps.tools.loading import LOAD_TOOLS
from apps.tools.planning import CREATE_PLAN
from apps.workspaces.sandbox import Sandbox

logger = logging.getLogger(__name__)

MAX_AT_ONCE = 16
OUTPUT_SECONDS = 0.25
OUTPUT_CHARACTERS = 4000


def next_batch(open_calls: list[ToolCall]) -> list[ToolCall]:
    """The leading reads, or else one call alone. So effects keep their order."""
    return list(takewhile(_is_plain_read, open_calls[:MAX_AT_ONCE])) or open_calls[:1]


def _is_plain_read(call: ToolCall) -> bool:
    makes_a_plan = call.name == CREATE_PLAN.name or marks.lacks_values(call.name, call.arguments)
    return call.read_only and not makes_a_plan


async def run(agent: Agent, calls: list[ToolCall]) -> None:
    """Run these side by side. Each ends closed, or waiting for a person."""
    sandbox = await db(sandboxing.sandbox)
    verdicts = await db(_admit, agent, calls, sandbox)
    async with task_group() as group:
        for call, verdict in zip(calls, verdicts, strict=True):
            group.create_task(_follow(agent, call, verdict, sandbox))


def _admit(agent: Agent, calls: list[ToolCall], sandbox: Sandbox | None) -> list[gate.Verdict]:
    """Put calls to the gate, in the transaction that starts them: no change slips in between."""
    verdicts = []
    with agent.lease.changing() as revision:
        agent.lease.check_not_stopped()
        rights = Rights.of(agent, sandbox)
        for call in calls:
            verdicts.append(verdict := gate.decide(agent, rights, call))
            if isinstance(verdict, gate.Allow):
                rows.start(call, revision)
            elif isinstance(verdict, gate.Refuse):
                rows.close(call, revision, verdict.status, verdict.reason)
    return verdicts


async def _follow(
    agent: Agent, call: ToolCall, verdict: gate.Verdict, sandbox: Sandbox | None
) -> None:
    match verdict:
        case gate.Ask():
            await asking.request_approval(agent, call, verdict)
        case gate.FillIn():
            await db(planning.on_placeholders, agent, call)
        case gate.Allow(Tool() as tool, diff):
            if not diff or await asking.still_as_approved(agent, call, tool, diff):
                await _run_tool(agent, call, tool, sandbox)
            else:
                result = prompts.text("changed_since")
                await db(rows.finish, agent.lease, call, ToolCall.Status.FAILED, result)
        case gate.Allow(tool) if tool is CREATE_PLAN:
            await planning.on_call(agent, call)
        case gate.Allow(tool) if tool is ASK_USER:
            await db(asking.ask_user, agent, call)
        case gate.Allow(tool) if tool is LOAD_TOOLS:
            await db(loading.on_call, agent, call)


async def _run_tool(agent: Agent, call: ToolCall, tool: Tool[Any], sandbox: Sandbox | None) -> None:
    output = _LiveOutput(agent, call)
    environment = Environment(
        workspace=agent.context.workspace,
        log=call.log,
        sandbox=sandbox,
        limits=sandboxing.limits(),
        result_limit=settings.AGENTCHAT_RESULT_CHARACTERS,
        on_output=output.add,
        user_id=agent.context.owner_id,
        call_id=f"{agent.context.root_id}-{call.pk}",
    )
    try:
        result = await tools.call(tool, call.arguments, environment)
    except Exception:
        logger.exception("tool call %s crashed", call.pk)
        result = Result(f"{tool.name} hit a fault in agentchat. Try another way.", is_error=True)
    finally:
        await output.close()
    status = ToolCall.Status.FAILED if result.is_error else ToolCall.Status.DONE
    await db(rows.finish, agent.lease, call, status, result.text)


class _LiveOutput:
    """Shows the end of a running command's output, a few times a second."""

    def __init__(self, agent: Agent, call: ToolCall) -> None:
        self._agent, self._call = agent, call
        self._tail = self._shown = ""
        self._task: asyncio.Task[None] | None = None

    def add(self, text: str) -> None:
        self._tail = (self._tail + text)[-OUTPUT_CHARACTERS:]
        self._task = self._task or asyncio.create_task(self._keep_showing())

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.gather(self._task, return_exceptions=True)
            await self._show()

    async def _keep_showing(self) -> None:
        while True:
            await self._show()
            await asyncio.sleep(OUTPUT_SECONDS)

    async def _show(self) -> None:
        if self._tail != self._shown:
            self._shown = self._tail
            await db(rows.show_output, self._agent.lease, self._call, self._tail)

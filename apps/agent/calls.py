"""Running the tool calls that a reply asked for."""

import asyncio
import logging
from itertools import takewhile
from typing import Any

from django.conf import settings

from apps import tools
from apps.agent import gate
from apps.agent.state import Agent, db, together
from apps.installation import sandboxing
from apps.runs.models import ToolCall
from apps.runs.services import calls as rows
from apps.tools.base import Environment, Result, Tool
from apps.workspaces.sandbox import Sandbox

logger = logging.getLogger(__name__)

MAX_AT_ONCE = 16
OUTPUT_SECONDS = 0.25
OUTPUT_CHARACTERS = 4000


async def run_next(agent: Agent, open_calls: list[ToolCall]) -> None:
    """Run the leading reads side by side, or else one effect. So effects keep their order."""
    reads = list(takewhile(lambda call: call.read_only, open_calls[:MAX_AT_ONCE]))
    sandbox = await db(sandboxing.sandbox)
    admitted = await db(_admit, agent, reads or open_calls[:1], sandbox)
    await together(_run(agent, call, tool, sandbox) for call, tool in admitted)


def _admit(
    agent: Agent, calls: list[ToolCall], sandbox: Sandbox | None
) -> list[tuple[ToolCall, Tool[Any]]]:
    """Put calls to the gate, in the transaction that starts them: no change slips in between."""
    admitted = []
    with agent.lease.changing() as revision:
        agent.lease.check_not_stopped()
        for call in calls:
            match gate.decide(agent.context, call, sandbox):
                case gate.Allow(tool):
                    rows.start(call, revision)
                    admitted.append((call, tool))
                case gate.Refuse(reason):
                    rows.close(call, revision, ToolCall.Status.DENIED, reason)
    return admitted


async def _run(agent: Agent, call: ToolCall, tool: Tool[Any], sandbox: Sandbox | None) -> None:
    output = _LiveOutput(agent, call)
    environment = Environment(
        workspace=agent.context.workspace,
        log=call.log,
        sandbox=sandbox,
        limits=sandboxing.limits(),
        result_limit=settings.AGENTCHAT_RESULT_CHARACTERS,
        on_output=output.add,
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

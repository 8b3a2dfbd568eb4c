"""Running a call that the gate has allowed, with its output shown as it comes."""

import asyncio
import logging
from typing import Any

from django.conf import settings

from apps.agent import layering, prompts
from apps.agent.database import DatabaseAway, db
from apps.agent.state import Agent
from apps.errors import Refusal
from apps.installation import sandboxing
from apps.projects import environments
from apps.projects import services as projects
from apps.runs.leases import LeaseLost
from apps.runs.models import ToolCall
from apps.runs.services import calls as rows
from apps.tools import TOOLS
from apps.tools.base import Environment, Result, Tool

logger = logging.getLogger(__name__)

OUTPUT_SECONDS = 0.25
OUTPUT_CHARACTERS = 4000


async def run(agent: Agent, call: ToolCall, tool: Tool[Any], *, whole_network: bool) -> None:
    output, rights = _LiveOutput(agent, call), agent.rights
    environment = Environment(
        workspace=agent.context.workspace,
        log=call.log,
        sandbox=rights.sandbox,
        limits=sandboxing.limits(),
        layer=layering.layer_for(agent, call),
        hosts=projects.policy(rights.project),
        whole_network=whole_network,
        variables=rights.project.variables if rights.project else {},
        result_limit=settings.AGENTCHAT_RESULT_CHARACTERS,
        on_output=output.add,
        user_id=agent.context.owner_id,
        zone=agent.step.plan.terms_zone if agent.step and call.is_planned else "",
        call_id=f"{agent.context.root_id}-{call.pk}",
    )
    try:
        result = await _tracked(agent, call, tool, environment)
    except Refusal as refusal:
        result = Result(str(refusal), is_error=True)
    except (LeaseLost, DatabaseAway):
        raise
    except Exception:
        logger.exception("tool call %s crashed", call.pk)
        result = Result(f"{tool.name} hit a fault in agentchat. Try another way.", is_error=True)
    finally:
        await output.close()
    await db(_finish, agent, call, result)


async def _tracked(
    agent: Agent, call: ToolCall, tool: Tool[Any], environment: Environment
) -> Result:
    if environment.layer:
        return await layering.run(agent, call, tool, environment)
    if tool.read_only or tool.name not in TOOLS:
        return await agent.world.run(call, tool, environment)
    await agent.checkpoints.before(call)
    result = await agent.world.run(call, tool, environment)
    await agent.checkpoints.after(call)
    await layering.after_file_tool(agent, call)
    return result


async def take_as_done(agent: Agent, call: ToolCall) -> None:
    is_layered = bool(layering.layer_for(agent, call))
    if call.name in TOOLS and not is_layered:
        await agent.checkpoints.after(call)
    text = prompts.text("happened_in_layer" if is_layered else "happened")
    await db(_finish, agent, call, Result(text))


def _finish(agent: Agent, call: ToolCall, result: Result) -> None:
    status = ToolCall.Status.FAILED if result.is_error else ToolCall.Status.DONE
    call.exit_code = result.exit_code
    with agent.store.commit() as revision:
        if result.refused_hosts:
            environments.note_refusals(agent.context.root_id, result.refused_hosts)
        agent.store.close_call(call, revision, status, result.text, result.media)


class _LiveOutput:
    """Shows the end of a running command's output, a few times a second."""

    def __init__(self, agent: Agent, call: ToolCall) -> None:
        self._agent, self._call = agent, call
        self._final = self._tail = self._shown = ""
        self._task: asyncio.Task[None] | None = None

    def add(self, final: str, redrawable: str) -> None:
        self._final = (self._final + final)[-OUTPUT_CHARACTERS:]
        self._tail = (self._final + redrawable)[-OUTPUT_CHARACTERS:]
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

"""Holding the agent's effects back until the project's environment is in its workspace."""

import asyncio

from apps.agent.agent import Agent
from apps.agent.database import db
from apps.contexts.models import Context, Readiness
from apps.projects import environments
from apps.runs.models import ToolCall
from apps.tools import TOOLS
from apps.tools.commands import TRY_COMMAND

_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.5


def holds_up(agent: Agent, calls: list[ToolCall]) -> bool:
    """Whether these calls must wait for the environment. Only commands and file changes do."""
    is_preparing = agent.rights.conversation.environment == Readiness.PREPARING
    return is_preparing and any(
        call.name == TRY_COMMAND.name or (call.name in TOOLS and not call.read_only)
        for call in calls
    )


async def before_run(agent: Agent) -> None:
    """Wait for a set-up that runs in the workspace itself: even reads would see it half done."""
    if agent.context.environment == Readiness.PREPARING:
        in_place = Context.objects.filter(pk=agent.context.pk, set_up__in_place=True)
        if await db(in_place.exists):
            await wait(agent)


async def wait(agent: Agent) -> None:
    pause = _FIRST_PAUSE_SECONDS
    while await db(environments.is_preparing, agent.context.root_id):
        await asyncio.sleep(pause)
        pause = min(pause * 1.05, _LONGEST_PAUSE_SECONDS)

"""When the first reply to a request does nothing usable, one more call tries for a plan."""

import logging
from enum import StrEnum

from apps import llm
from apps.agent.agent import Agent
from apps.agent.database import db
from apps.agent.plans import generate, propose
from apps.agent.prompt import tool_selection
from apps.plans.models import Plan
from apps.toolbox import Tools
from apps.tools.base import ToolError

logger = logging.getLogger(__name__)


class Trigger(StrEnum):
    MALFORMED = "malformed"
    EMPTY = "empty"
    NO_CALL = "no_call"


async def consider(agent: Agent, reply: llm.Reply) -> bool:
    """Return whether a plan came of it. The reply is stored already, and stays either way."""
    trigger, outcome = _trigger(agent.history.request, reply, agent.rights.tools), "not needed"
    # A guess must not replace a plan that the user may be filling in.
    proposed = agent.context.plans.filter(status=Plan.Status.PROPOSED)
    if trigger is Trigger.NO_CALL and await db(proposed.exists):
        trigger = None
    try:
        if trigger:
            outcome = "interrupted"
            await agent.store.refresh()
            outcome = await _try(agent, reply)
    finally:
        message = "run %s: fallback: stop_reason=%s chunks=%s trigger=%s outcome=%s"
        logger.info(message, agent.lease.run_id, reply.stop_reason, reply.chunks, trigger, outcome)
    return outcome == "plan"


def _trigger(request: str, reply: llm.Reply, tools: Tools) -> Trigger | None:
    if tool_selection.is_chat(request):
        return None
    if any(call.fault == "malformed" for call in reply.calls):
        return Trigger.MALFORMED
    if reply.stop is not llm.Stop.END:
        return None
    if not reply.blocks:
        return Trigger.EMPTY
    return Trigger.NO_CALL if tool_selection.ordered(request, tools.values()) else None


async def _try(agent: Agent, reply: llm.Reply) -> str:
    tools = agent.rights.tools
    tried = [tools[call.name] for call in reply.calls if call.name in tools]
    categories = tool_selection.mentioned(agent.history.request, tools.values())
    categories = categories.union(*(tool.categories for tool in tried))
    own_tools = not categories or any(tool.permissions and not tool.categories for tool in tried)
    try:
        proposal = await generate.write(
            agent,
            generate.THE_REQUEST,
            lambda tool: bool(tool.categories & categories) if tool.categories else own_tools,
        )
    except llm.ModelError:
        return "call failed"
    except ToolError:
        return "no plan"
    await db(propose.put_unasked, agent, proposal, may_run=False)
    return "plan"

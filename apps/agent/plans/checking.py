"""What a model's plan must pass before it is shown."""

import hashlib

from apps.agent.agent import Agent
from apps.agent.database import db
from apps.agent.prompt import prompts
from apps.contexts.models import Context
from apps.plans import fitting, keeping
from apps.tools.base import ToolError
from apps.tools.planning import Proposal


async def checked(agent: Agent, given: Proposal) -> Proposal:
    """Return the plan with its defaults, or raise ToolError if it is invalid or can't apply."""
    proposal = await db(agent.rights.checked, given)

    async def try_edits() -> str:
        begun = await db(_begun, agent.context, proposal)
        unfit = await fitting.faults(proposal.steps, agent.context.workspace, begun)
        return "\n".join(f"Step {each.step.id}: {each.problem}" for each in unfit)

    if fitting.has_edits(proposal.steps):
        name = hashlib.sha256(repr([step.calls for step in proposal.steps]).encode()).hexdigest()
        if faults := await agent.find_out(f"faults of the edits {name[:12]}", try_edits):
            raise ToolError(prompts.text("edits_unfit", faults=faults))
    return proposal


def _begun(conversation: Context, proposal: Proposal) -> set[str]:
    latest = conversation.plans.order_by("card_id").last()
    ran = keeping.last_started(latest) if latest and latest.can_refine else None
    return keeping.begun(ran, proposal.steps)

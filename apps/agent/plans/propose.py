"""Making a plan: from `agent_create_plan`, a press of Plan this, or a call with placeholders."""

import asyncio
from itertools import takewhile

from apps import llm
from apps.agent.agent import Agent
from apps.agent.database import db
from apps.agent.plans import checking, generate
from apps.agent.prompt import prompts, tool_selection
from apps.contexts.models import Autonomy, Message, Role
from apps.plans import validation
from apps.plans.models import Plan
from apps.plans.placeholders import marks
from apps.plans.services import proposals
from apps.runs.models import ToolCall
from apps.runs.services import calls
from apps.tools import TOOLS
from apps.tools.base import ToolError
from apps.tools.conversation import ASK_USER
from apps.tools.planning import CREATE_PLAN, Proposal
from apps.workspaces import files

_ENDED = "a plan ended your turn"


async def on_call(agent: Agent, call: ToolCall) -> None:
    """Store the plan, which ends the turn, or tell the model what is wrong with it."""
    given = CREATE_PLAN.parse(call.arguments)
    try:
        await db(_check_not_asking, call)
        if given.steps:
            proposal = await checking.checked(agent, given)
        else:
            proposal = await generate.write(agent, given)
    except (ToolError, llm.ModelError) as error:
        result = str(error) if given.steps else prompts.text("writing_failed", fault=error)
        await db(calls.finish, agent.lease, call, ToolCall.Status.FAILED, result)
    else:
        await db(_answer, agent, [call], proposal, written=not given.steps)


async def on_request(agent: Agent) -> None:
    """After Plan this, write the plan in one call if it needs no files.

    Otherwise, or if that fails, leave a note, and the ordinary rounds that follow work it out.
    """
    has_files = await _has_files(agent)
    is_for_a_provider = tool_selection.ordered(agent.history.request, agent.rights.tools.values())
    try:
        if is_for_a_provider or not has_files:
            proposal = await generate.write(agent, generate.THE_REQUEST)
            # A request for a meeting, say, may turn out to be about the code too.
            if not (has_files and any(TOOLS.keys() & step.tool_names for step in proposal.steps)):
                await db(put_unasked, agent, proposal, may_run=True)
                return
    except (ToolError, llm.ModelError) as error:
        shown = "No plan could be drafted straight away, so the agent is working one out."
        sent = prompts.text("request_failed", fault=error)
        await db(agent.add_note, Message.Topic.INFO, shown=shown, sent=sent)
    else:
        await db(agent.add_note, Message.Topic.REMINDER, sent=prompts.text("read_first"))


async def _has_files(agent: Agent) -> bool:
    async def look() -> str:
        return "yes" if await asyncio.to_thread(files.entries, agent.context.workspace) else ""

    return bool(await agent.find_out("whether there are files", look))


def on_placeholders(agent: Agent, call: ToolCall) -> None:
    """Make one step of this call, and of those right after it that lack values too."""
    later = agent.context.tool_calls.open().filter(pk__gt=call.pk)
    lacking = [call, *takewhile(lambda c: marks.lacks_values(c.name, c.arguments), later)]
    step = {
        "action": ", ".join(dict.fromkeys(c.name.replace("_", " ") for c in lacking)).capitalize(),
        "calls": [{"tool": c.name, "arguments": c.arguments} for c in lacking],
    }
    goal = generate.goal_of(agent) or step["action"]
    try:
        proposal = agent.rights.checked(CREATE_PLAN.parse({"goal": goal, "steps": [step]}))
    except ToolError as error:
        result = prompts.text("no_form", fault=error)
        calls.finish(agent.lease, call, ToolCall.Status.FAILED, result)
    else:
        _answer(agent, lacking, proposal, written=True)


def put_unasked(agent: Agent, proposal: Proposal, *, may_run: bool) -> None:
    """Show a plan that came from no tool call. The history holds it as the model's own message."""
    with agent.store.commit(exact=True), agent.lease.changing() as revision:
        calls.cancel(agent.context.tool_calls.open(), revision, _ENDED)
        plan = _propose(agent, revision, proposal, may_run=may_run)
        plan.card.blocks = [{"type": "text", "text": plan.as_json()}]
        plan.card.save()


def _check_not_asking(call: ToolCall) -> None:
    if ToolCall.objects.filter(reply=call.reply_id, name=ASK_USER.name).exists():
        raise ToolError("You asked a question in the same reply. Plan with its answer in mind.")


def _answer(agent: Agent, asked: list[ToolCall], proposal: Proposal, *, written: bool) -> None:
    with agent.store.commit(exact=True), agent.lease.changing() as revision:
        plan = _propose(agent, revision, proposal, may_run=not agent.history.intent)
        state = "plan_started" if plan.status == Plan.Status.RUNNING else "plan_proposed"
        result = prompts.text(state, version=plan.version, plan=plan.as_json() if written else "")
        for call in asked:
            is_done = call.name == CREATE_PLAN.name
            status = ToolCall.Status.DONE if is_done else ToolCall.Status.CANCELLED
            calls.close(call, revision, status, result.strip())
        calls.cancel(agent.context.tool_calls.open(), revision, _ENDED)


def _propose(agent: Agent, revision: int, proposal: Proposal, *, may_run: bool) -> Plan:
    """In Actor, a complete first version runs at once if it only reads, or under `auto`."""
    rights = agent.rights
    plan = proposals.propose(agent.context, revision, proposal, rights.tools)
    is_auto = rights.conversation.autonomy == Autonomy.AUTO and not rights.needs_review
    free = is_auto or validation.only_reads(proposal, rights.tools)
    waits = plan.previous_id or plan.placeholders or rights.role == Role.PLANNER
    # Don't start if the user has sent a message meanwhile: it may be an objection.
    if may_run and free and not waits and agent.store.queued_intent is None:
        proposals.start_without_approval(plan)
    return plan

"""Making a plan: from a call of `agent_create_plan`, or because the user pressed Plan this."""

from django.conf import settings

from apps import llm
from apps.agent import catalogue, model, prompts, trailing_json, transcript
from apps.agent.rights import Rights
from apps.agent.state import Agent, db
from apps.contexts import heuristics
from apps.contexts.models import Autonomy, Message, Role, to_wire
from apps.contexts.services import add_system_message
from apps.installation import sandboxing
from apps.plans import validation
from apps.plans.models import Plan
from apps.plans.services import proposals
from apps.runs.models import ModelCall, ToolCall
from apps.runs.services import calls, drafts
from apps.tools import SIGNATURES
from apps.tools.asking import ASK_USER
from apps.tools.base import ToolError
from apps.tools.planning import CREATE_PLAN, Proposal

_TRANSCRIPT_TOKENS = 40_000


async def on_call(agent: Agent, call: ToolCall) -> None:
    """Store the plan, which ends the turn, or tell the model what is wrong with it."""
    given = CREATE_PLAN.parse(call.arguments)
    try:
        await db(_check_not_asking, call)
        proposal = await db(_checked, agent, given) if given.steps else await _write(agent, given)
    except (ToolError, llm.ModelError) as error:
        result = str(error) if given.steps else prompts.text("writing_failed", fault=error)
        await db(calls.finish, agent.lease, call, ToolCall.Status.FAILED, result)
    else:
        await db(_answer_call, agent, call, proposal, written=not given.steps)


async def on_request(agent: Agent) -> None:
    """Write a plan without a round first. If that fails, the model takes the request as usual."""
    await db(agent.take_messages)
    try:
        proposal = await _write(agent, Proposal(goal="Do what the user's last message asks."))
    except (ToolError, llm.ModelError) as error:
        await db(_hand_over, agent, error)
    else:
        await db(_answer_request, agent, proposal)


def _check_not_asking(call: ToolCall) -> None:
    if ToolCall.objects.filter(reply=call.reply_id, name=ASK_USER.name, pk__lt=call.pk).exists():
        raise ToolError("You asked a question in the same reply. Plan with its answer in mind.")


def _checked(agent: Agent, proposal: Proposal) -> Proposal:
    rights = Rights.of(agent, sandboxing.sandbox())
    return validation.checked(proposal, rights.plannable(), network=rights.network)


async def _write(agent: Agent, outline: Proposal) -> Proposal:
    """One attempt, whose text is the plan."""
    system = await db(_writer_prompt, agent)
    wanted = outline.model_dump(exclude_defaults=True)
    simple = heuristics.is_simple(f"{agent.history.request}\n{outline.goal}")
    name = settings.AGENTCHAT_FAST_MODEL if simple else settings.AGENTCHAT_MODEL
    await db(drafts.discard, agent.lease, "Drafting a plan…")
    try:
        so_far = transcript.of(agent.history, min(_TRANSCRIPT_TOKENS, await model.window() / 2))
        task = prompts.text("writing_task", transcript=so_far, outline=to_wire(wanted))
        text = await model.aside(agent, ModelCall.Phase.PLAN_WRITING, name, system, task)
    finally:
        await db(drafts.discard, agent.lease, "")
    # Nothing but a plan was asked for, so a remark after it does no harm.
    if not (found := trailing_json.find(text[: text.rfind("}") + 1])):
        raise ToolError("The answer held no JSON object.")
    return await db(_checked, agent, CREATE_PLAN.parse(wanted | found.value, loosely=True))


def _writer_prompt(agent: Agent) -> str:
    return prompts.text(
        "writing",
        advice=prompts.text("planning"),
        schema=to_wire(CREATE_PLAN.definition()["input_schema"]),
        tools=catalogue.trimmed(Rights.of(agent, sandboxing.sandbox()).plannable().values()),
    )


def _answer_call(agent: Agent, call: ToolCall, proposal: Proposal, *, written: bool) -> None:
    with agent.lease.changing() as revision:
        plan = _propose(agent, revision, proposal)
        state = "plan_started" if plan.status == Plan.Status.RUNNING else "plan_proposed"
        result = prompts.text(state, version=plan.version, plan=plan.as_json() if written else "")
        calls.close(call, revision, ToolCall.Status.DONE, result.strip())
        calls.cancel(agent.context.tool_calls.open(), revision, "the plan ended your turn")


def _answer_request(agent: Agent, proposal: Proposal) -> None:
    """The card stands in for the reply that the model never gave."""
    with agent.lease.changing() as revision:
        plan = _propose(agent, revision, proposal)
        plan.card.blocks = [{"type": "text", "text": plan.as_json()}]
        plan.card.save()


def _hand_over(agent: Agent, error: Exception) -> None:
    with agent.lease.changing() as revision:
        add_system_message(
            agent.context.pk,
            revision,
            Message.Topic.INFO,
            shown="No plan could be drafted straight away, so the agent is working one out.",
            sent=prompts.text("request_failed", fault=error),
        )


def _propose(agent: Agent, revision: int, proposal: Proposal) -> Plan:
    """A first version runs at once in Actor, if it only reads or nothing needs approval."""
    plan = proposals.propose(agent.context, revision, proposal)
    rights = Rights.of(agent, sandboxing.sandbox())
    free = rights.autonomy == Autonomy.AUTO or validation.only_reads(proposal, SIGNATURES)
    if free and rights.role == Role.ACTOR and not plan.previous_id:
        proposals.start_unasked(plan)
    return plan

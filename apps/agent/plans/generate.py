"""The plan-writing call: one attempt, whose text is the plan."""

from collections.abc import Callable
from typing import Any

from django.conf import settings

from apps.agent.agent import Agent
from apps.agent.database import db
from apps.agent.model import attempts
from apps.agent.plans import checking, from_text
from apps.agent.prompt import notes, prefixes, prompts, transcript
from apps.contexts import heuristics
from apps.contexts.models import Json, to_wire
from apps.runs.models import ModelCall
from apps.runs.services import drafts
from apps.text import shorten
from apps.toolbox import Tools
from apps.tools.base import Signature, ToolError
from apps.tools.planning import CREATE_PLAN, Proposal

THE_REQUEST = Proposal(goal="Do what the user's last message asks.")
_TRANSCRIPT_TOKENS = 40_000
_GOAL_CHARACTERS = 200


def goal_of(agent: Agent) -> str:
    """Return the user's request, shortened, as the goal of a plan that names none."""
    return shorten(agent.history.request, _GOAL_CHARACTERS)


async def write(
    agent: Agent, outline: Proposal, relevant: Callable[[Signature[Any]], bool] | None = None
) -> Proposal:
    """Return a checked plan, or raise ToolError or ModelError.

    The writer is told of the `relevant` tools, by default those that the conversation has.
    """
    rights = agent.rights
    tools = filter(relevant or rights.is_loaded, rights.plannable.values())
    system = prompts.text(
        "writing",
        advice=prompts.text("planning"),
        placeholders=prompts.text("placeholders"),
        schema=to_wire(CREATE_PLAN.definition()["input_schema"]),
        tools=prefixes.tools_for_planning(tools),
    )
    written = await _ask(agent, system, outline)
    given = outline.model_dump(exclude_defaults=True)
    if outline is THE_REQUEST:
        given["goal"] = goal_of(agent) or outline.goal
    proposal = CREATE_PLAN.parse(given | _in_our_shape(written, rights.tools), loosely=True)
    return await checking.checked(agent, proposal)


async def _ask(agent: Agent, system: str, outline: Proposal) -> Json:
    simple = heuristics.is_simple(f"{agent.history.request}\n{outline.goal}")
    name = settings.AGENTCHAT_FAST_MODEL if simple else settings.AGENTCHAT_MODEL
    await db(drafts.discard, agent.lease, "Drafting a plan…")
    try:
        room = min(_TRANSCRIPT_TOKENS, await attempts.window(agent) / 2)
        task = prompts.text(
            "writing_task",
            transcript=transcript.of(agent.history.turns(None), room),
            facts=await db(notes.facts, agent),
            outline=outline.model_dump_json(exclude_defaults=True),
        )
        reply = await attempts.aside(agent, ModelCall.Phase.PLAN_WRITING, name, system, task)
    finally:
        await db(drafts.discard, agent.lease, "")
    # Nothing but a plan was asked for, so a remark after it does no harm.
    if not (found := from_text.trailing_json(reply.text[: reply.text.rfind("}") + 1])):
        raise ToolError("The answer held no JSON object.")
    return found.value


def _in_our_shape(written: Json, tools: Tools) -> Json:
    """Models also write {"plan": [{"id", "intent", "tool", "arguments", "requiredParams"}]}."""
    if "steps" in written or not isinstance(items := written.get("plan"), list):
        return written
    # Placeholders of one name share a form field, so each step's names get its number.
    suffixes = [f"_{n}" for n in range(1, len(items) + 1)] if len(items) > 1 else [""]
    steps = [_step(item, tools, suffix) for item, suffix in zip(items, suffixes, strict=False)]
    return written | {"steps": steps}


def _step(item: object, tools: Tools, suffix: str) -> object:
    if not isinstance(item, dict):
        return item
    tool, arguments = item.get("tool"), item.get("arguments") or {}
    step = item | {"action": item.get("intent") or item.get("action") or tool}
    if not isinstance(tool, str):
        return step
    if tool in tools and isinstance(arguments, dict):
        lacking = _lacking(tools[tool], arguments, item.get("requiredParams"))
        arguments = arguments | {name: f"{{{{PLACEHOLDER_{name}{suffix}}}}}" for name in lacking}
    return step | {"calls": [{"tool": tool, "arguments": arguments}]}


def _lacking(tool: Signature[Any], arguments: Json, listed: object) -> list[str]:
    schema = tool.definition()["input_schema"]
    needed = [*schema.get("required", []), *(listed if isinstance(listed, list) else [])]
    return [n for n in schema.get("properties", {}) if n in needed and arguments.get(n) is None]

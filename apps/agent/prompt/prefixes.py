"""Choosing the system prompt and the tools that open a request."""

import json
import platform
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from django.conf import settings

from apps.agent.agent import Agent
from apps.agent.prompt import prompts
from apps.agent.rights import Rights
from apps.contexts.models import Prefix, Role, to_wire
from apps.installation import sandboxing
from apps.profiles.models import ROLES
from apps.tools.base import Signature
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.conversation import TASK
from apps.tools.planning import CREATE_PLAN
from apps.workspaces.sandbox import Sandbox
from apps.workspaces.sandbox.installed import toolchains

Tools = tuple[Signature[Any], ...]
_REMEMBERED = 256


def current(agent: Agent) -> Prefix:
    """Keep the latest prefix while it fits: a new one costs the cache and all earlier thinking.

    Call this in a transaction.
    """
    latest, wanted = agent.store.prefix, _wanted(agent)
    if latest and all(getattr(latest, name) == value for name, value in wanted.items()):
        return latest
    return _start(agent)


def restart(agent: Agent) -> Prefix:
    """Start a prefix like the latest, which leaves out all thinking so far for good."""
    with agent.store.commit():
        return _start(agent)


def _wanted(agent: Agent) -> dict[str, str]:
    return {
        "role": agent.rights.role,
        "model": agent.model,
        "instructions": _instructions(agent.rights),
        "tools_json": _tools_json(agent.rights),
    }


def _instructions(rights: Rights) -> str:
    """The parts of the system prompt that come from profiles, and so can be edited."""
    parts = [rights.profile.prompt]
    if not rights.bar(TASK):
        kinds = (f"- {n}: {p.description}" for n, p in rights.profiles.items() if n not in ROLES)
        parts.insert(0, prompts.text("delegating", kinds="\n".join(kinds)))
    return "\n\n".join(filter(None, parts))


def _start(agent: Agent) -> Prefix:
    if agent.store.prefix and agent.store.prefix.model != agent.model:
        agent.context.window_refused = False  # that was the other model's
    prefix = Prefix(context=agent.context, system=_system(agent), **_wanted(agent))
    prefix.save()
    agent.store.prefix = prefix
    return prefix


def _tools_json(rights: Rights) -> str:
    own = _definitions(tuple(rights.offered))
    return to_wire(json.loads(own) + rights.web_tools) if rights.web_tools else own


@lru_cache(maxsize=_REMEMBERED)
def _definitions(tools: Tools) -> str:
    return to_wire([tool.definition() for tool in tools])


def _system(agent: Agent) -> str:
    """Build the system prompt. It names no conversation, so all share the service's cache of it."""
    rights, held = agent.rights, tuple(agent.rights.offered)
    plannable = tuple(filter(rights.is_loaded, rights.plannable.values()))
    if agent.parent:
        section = prompts.text("role_step" if agent.step else "role_task")
    else:
        section = _role(rights.role, held, plannable)
    return prompts.text(
        "system",
        role=f"{section}\n\n{_instructions(rights)}".strip(),
        advice=_advice(held) + (f"\n- {prompts.text('web')}" if rights.web_tools else ""),
        placeholders=prompts.text("placeholders"),
        system=f"{platform.system()} on {platform.machine()}",
        commands=_commands(rights.sandbox, held + plannable if CREATE_PLAN in held else held),
    ).rstrip()


def _advice(held: Tools) -> str:
    """Return the lines of `tools.md` whose first-named tool the agent has."""
    names = {tool.name for tool in held}
    lines = prompts.text("tools").splitlines()
    return "\n".join(line for line in lines if line.split("`")[1] in names)


@lru_cache(maxsize=_REMEMBERED)
def _role(role: str, held: Tools, plannable: Tools) -> str:
    if role == Role.PLANNER:
        section = prompts.text("role_planner", tools=_in_short(plannable))
    else:
        section = prompts.text("role_actor")
    return f"{section}\n\n{prompts.text('planning')}" if CREATE_PLAN in held else section


@lru_cache(maxsize=_REMEMBERED)
def _toolchains(sandbox: Sandbox) -> str:
    return ", ".join(toolchains(sandboxing.hidden_paths())) or "none found"


def _commands(sandbox: Sandbox | None, usable: Tools) -> str:
    if not sandbox:
        return prompts.text("commands_off")
    if EXECUTE_COMMAND not in usable:
        return ""
    return prompts.text(
        "commands",
        toolchains=_toolchains(sandbox),
        sandbox=sandbox.description,
        seconds=settings.AGENTCHAT_COMMAND_SECONDS,
        max_seconds=settings.AGENTCHAT_COMMAND_MAX_SECONDS,
        memory=settings.AGENTCHAT_COMMAND_MEMORY_MB,
        file=settings.AGENTCHAT_COMMAND_FILE_MB,
    )


def _in_short(tools: Iterable[Signature[Any]]) -> str:
    """A line for each: its arguments, and its first sentence."""
    return "\n".join(
        f"- {_heading(tool, optional=True)}: {tool.definition()['description'].split('. ')[0]}"
        for tool in tools
    )


def tools_for_planning(tools: Iterable[Signature[Any]]) -> str:
    """Describe tools to the plan writer: effects in full, and reads by their required arguments."""
    return "\n".join(
        f"- {_heading(tool, optional=False)}" if tool.read_only else _whole(tool) for tool in tools
    )


def _whole(tool: Signature[Any]) -> str:
    definition = tool.definition()
    return f"- {tool.name}: {definition['description']} {to_wire(definition['input_schema'])}"


def _heading(tool: Signature[Any], *, optional: bool) -> str:
    schema = tool.definition()["input_schema"]
    required = schema.get("required", [])
    properties = schema.get("properties", {}) if optional else {}
    others = [f"{name}?" for name in properties if name not in required]
    return f"{tool.name}({', '.join([*required, *others])})"

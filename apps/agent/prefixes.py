"""Choosing the system prompt and the tools that open a request."""

import platform

from django.conf import settings

from apps.agent import gate, prompts
from apps.agent.state import Agent
from apps.contexts.models import Prefix, to_wire
from apps.installation import sandboxing
from apps.workspaces.sandbox import Sandbox, toolchains


def current(agent: Agent) -> Prefix:
    """Keep the latest prefix while it fits: a new one costs the cache and all earlier thinking."""
    context, sandbox = agent.context, sandboxing.sandbox()
    context.refresh_from_db(fields=["role"])
    wanted = {
        "role": context.role,
        "model": settings.AGENTCHAT_MODEL,
        "tools_json": to_wire([tool.definition() for tool in gate.offered(context, sandbox)]),
    }
    latest = context.prefixes.order_by("id").last()
    if latest and all(getattr(latest, name) == value for name, value in wanted.items()):
        return latest
    with agent.lease.changing():
        return context.prefixes.create(system=_system(agent, sandbox), **wanted)


def restart(agent: Agent) -> None:
    """Start a prefix like the latest, which leaves out all thinking so far for good."""
    latest, system = current(agent), _system(agent, sandboxing.sandbox())
    with agent.lease.changing():
        agent.context.prefixes.create(
            role=latest.role, model=latest.model, tools_json=latest.tools_json, system=system
        )


def _system(agent: Agent, sandbox: Sandbox | None) -> str:
    workspace = agent.context.workspace
    return prompts.text(
        "system",
        system=f"{platform.system()} on {platform.machine()}",
        folder=workspace.root,
        branch=workspace.branch() or "none",
        commands=_commands(sandbox) if sandbox else prompts.text("commands_off"),
    )


def _commands(sandbox: Sandbox) -> str:
    return prompts.text(
        "commands",
        toolchains=", ".join(toolchains(sandboxing.hidden_paths())) or "none found",
        sandbox=sandbox.description,
        seconds=settings.AGENTCHAT_COMMAND_SECONDS,
        max_seconds=settings.AGENTCHAT_COMMAND_MAX_SECONDS,
        memory=settings.AGENTCHAT_COMMAND_MEMORY_MB,
        file=settings.AGENTCHAT_COMMAND_FILE_MB,
    )

"""Which commands run in a layer, and what becomes of their changes."""

import asyncio
from dataclasses import replace
from typing import Any

from apps.agent.agent import Agent
from apps.agent.database import db
from apps.agent.prompt import prompts
from apps.plans.scope import Scope
from apps.plans.services import progress
from apps.runs.models import ToolCall
from apps.text import listing
from apps.tools import writing
from apps.tools.base import Environment, Result, Tool
from apps.tools.commands import EXECUTE_COMMAND, TRY_COMMAND
from apps.workspaces import layers
from apps.workspaces.layers import Layer
from apps.workspaces.threads import to_the_end


def layer_for(agent: Agent, call: ToolCall) -> Layer | None:
    """Return the layer that a command runs in, if any.

    A step's check gets an empty layer, so it sees only what the step merged into the workspace.
    """
    if _is_thrown_away(call):
        return Layer(agent.context.workspace)
    return _of_step(agent) if call.name == EXECUTE_COMMAND.name else None


def _is_thrown_away(call: ToolCall) -> bool:
    return call.is_check or call.name == TRY_COMMAND.name


async def run(agent: Agent, call: ToolCall, tool: Tool[Any], environment: Environment) -> Result:
    """Run a command in its layer. One that is stopped or cut off leaves nothing."""
    layer, step = environment.layer, agent.step
    assert layer, "this command has a layer"
    if step:
        await agent.checkpoints.before_layer()
    if _is_thrown_away(call):
        try:
            return await agent.world.run(call, tool, environment)
        finally:
            await to_the_end(layer.remove)
    assert step, "only a step's commands are merged"
    try:
        result = await agent.world.run(call, tool, environment)
        merge = await agent.checkpoints.merge(call, layer, Scope.of(step))
    finally:
        await to_the_end(layer.discard_unmerged)
    notes = [prompts.text("git_left_out")] if merge and merge.drops_git else []
    if merge and merge.private:
        await db(progress.note_dropped, agent.lease, step, merge.private)
        notes.append(prompts.text("stays_in_layer", places=listing(merge.private)))
    return replace(result, text="\n".join([result.text.rstrip(), *notes])) if notes else result


async def after_file_tool(agent: Agent, call: ToolCall) -> None:
    if layer := _of_step(agent):
        path = await asyncio.to_thread(writing.target, call.name, call.arguments, layer.workspace)
        if path:
            await asyncio.to_thread(layer.forget, f"files/{path}")


async def end_step(agent: Agent) -> None:
    if layer := _of_step(agent):
        await asyncio.to_thread(layer.remove)


async def begin_run(agent: Agent) -> None:
    """Repair what a crash left: a layer's copy in the workspace's place, or a half-done merge."""
    if (workspace := agent.context.workspace).set_aside.exists():
        await to_the_end(layers.swap_back, workspace)
    if layers.exist(workspace):
        await to_the_end(layers.recover, workspace)
        for layer in await asyncio.to_thread(layers.unfinished, workspace):
            await agent.checkpoints.finish_merge(layer)
            await to_the_end(layer.discard_command)


async def end_run(agent: Agent) -> None:
    """Remove the layers of steps that the end of the run cut short."""
    if layers.exist(workspace := agent.context.workspace):
        await asyncio.to_thread(layers.remove_all, workspace)


def _of_step(agent: Agent) -> Layer | None:
    if agent.step and Scope.of(agent.step).writes is not None:
        return Layer(agent.context.workspace, str(agent.context.pk))
    return None

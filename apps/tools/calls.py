"""Running one call so that whatever happens becomes a result that the model can be sent."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from apps.text import clean, shorten
from apps.tools.base import A, Environment, Result, Tool, ToolError
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.layers import swapping
from apps.workspaces.workspace import Workspace


async def call(tool: Tool[A], arguments: dict[str, Any], environment: Environment) -> Result:
    """Parse and run a call. A refusal or a failure is an error result; cancellation is raised.

    The text is clean, never blank and at most `result_limit` long. If it had to be cut, the whole
    of it is in `environment.log`.
    """
    try:
        async with _layer_lock(tool, environment):
            result = await tool.run(tool.parse(arguments), environment)
    except (ToolError, WorkspaceError, OSError) as error:
        result = _failure(tool, error, environment.workspace)
    text = clean(result.text) if result.text.strip() else "(no output)"
    if len(text) > environment.result_limit:
        await asyncio.to_thread(_keep, text, environment.log)
    return replace(result, text=shorten(text, environment.result_limit))


async def preview(tool: Tool[A], arguments: dict[str, Any], workspace: Workspace) -> Result:
    """Return the diff that a call would make, if its tool can tell, or why it would fail."""
    if not tool.preview:
        return Result("")
    try:
        return Result(
            clean(await asyncio.to_thread(tool.preview, tool.parse(arguments), workspace))
        )
    except (ToolError, WorkspaceError, OSError) as error:
        return _failure(tool, error, workspace)


def _layer_lock(tool: Tool[A], environment: Environment) -> AbstractAsyncContextManager[None]:
    """A sandbox that can't mount swaps a layer in for the workspace, so calls must take turns."""
    if tool.categories or not environment.sandbox or environment.sandbox.mounts:
        return nullcontext()
    return swapping.turn(environment.workspace, alone=bool(environment.layer))


def _failure(tool: Tool[A], error: Exception, workspace: Workspace) -> Result:
    if isinstance(error, OSError):
        return Result(f"{tool.name} failed: {error.strerror or type(error).__name__}.", True)
    text = str(error).replace(f"{workspace.root}/", "").replace(str(workspace.root), ".")
    return Result(clean(text.replace(str(workspace.base), "..")), is_error=True)


def _keep(text: str, log: Path) -> None:
    # A full disk is no reason to lose the result as well.
    with suppress(OSError):
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(text.encode())

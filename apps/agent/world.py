"""All that the loop takes from outside the database. A replay puts a record in its place."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import UUID

from apps import llm, tools
from apps.agent.calls.checkpoints import Checkpoints
from apps.contexts.models import Context, Json
from apps.installation import keys, sandboxing
from apps.runs.leases import Lease
from apps.runs.models import ModelCall, ToolCall
from apps.tools.base import Environment, Result, Tool
from apps.workspaces.sandbox import Sandbox
from apps.workspaces.workspace import Workspace


class World:
    def sandbox(self) -> Sandbox | None:
        return sandboxing.sandbox()

    def coerces_arguments(self) -> bool:
        """False only in the replay of a record from before arguments were coerced."""
        return True

    def recovers(self) -> bool:
        """Whether the loop leaves out what the service refuses. An old record's loop did not."""
        return True

    def key(self) -> str:
        return keys.api_key()

    async def window(self, key: str, model: str) -> int | None:
        return await keys.shared_client(key).window(model)

    async def has_turn(self, context_id: UUID) -> bool | None:
        """Whether this agent may reserve budget next. None is first come, first served."""
        return None

    async def stream(
        self, key: str, call: ModelCall, request: llm.Request, assembler: llm.Assembler
    ) -> llm.Reply:
        return await keys.shared_client(key).stream(request, assembler)

    async def run(self, call: ToolCall, tool: Tool[Any], environment: Environment) -> Result:
        return await tools.call(tool, call.arguments, environment)

    async def preview(self, call: ToolCall, tool: Tool[Any], workspace: Workspace) -> Result:
        return await tools.preview(tool, call.arguments, workspace)

    async def find_out(self, question: str, look: Callable[[], Awaitable[str]]) -> str:
        """Look at the workspace's files for the loop's own sake."""
        return await look()

    async def rehearse(self, trial: Callable[[], Awaitable[Json]]) -> Json:
        """Return the fields of the finished Rehearsal."""
        return await trial()

    def checkpoints(self, lease: Lease, context: Context) -> Checkpoints:
        return Checkpoints(lease, context)

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def before_reply(self) -> None:
        """Called just before a request is put together. A replay delivers messages here."""


LIVE = World()

"""Snapshots around each effect, from which every change is given to its call."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress

from apps.agent.database import db
from apps.changes import tracking
from apps.changes.models import deltas_of, reversal_of
from apps.contexts import quota
from apps.contexts.models import Context
from apps.errors import Refusal
from apps.plans.models import Plan
from apps.runs.leases import Lease
from apps.runs.models import ToolCall
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.writing import DELETE_FILE
from apps.workspaces import snapshots
from apps.workspaces.snapshots import Delta
from apps.workspaces.workspace import Workspace

logger = logging.getLogger(__name__)


class Checkpoints:
    """Those of one run. They are taken one at a time, however many steps are at work."""

    def __init__(self, lease: Lease, context: Context) -> None:
        self._lease, self._context = lease, context
        self._lock = asyncio.Lock()

    async def before_plan(self, plan: Plan) -> None:
        """If this fails so will each effect, which can say why. Reads are none the worse."""
        if not await db(plan.snapshots.exists):
            with suppress(Refusal, OSError):
                await self._take(begins=plan)

    async def before(self, call: ToolCall) -> None:
        """Raise a Refusal if the call must not run: what it does could not be undone or stored."""
        if call.name != DELETE_FILE.name:
            await db(quota.check, self._context.owner_id)
        async with self._lock:
            await self._take(begins=call)

    async def after(self, call: ToolCall) -> str:
        """Return the diff of what it has changed outside its step's scope."""
        async with self._lock:
            await self._take(ends=call)
        if call.name != EXECUTE_COMMAND.name:
            return ""
        await self._measure()
        if not (strays := deltas_of(await db(tracking.strays, call))):
            return ""
        return await asyncio.to_thread(_diff, self._context.workspace, strays)

    async def revert_strays(self, call: ToolCall) -> None:
        """Raise Conflict, and change nothing, if the files have changed again since."""
        reversal = reversal_of(await db(tracking.strays, call))
        async with self._lock:
            await self._take()
            await asyncio.to_thread(snapshots.apply, self._context.workspace, reversal)
            await self._take(nobodys={delta.path for delta in reversal})

    async def close(self) -> None:
        """Record what calls had done when a Stop or a crash cut them off."""
        position = await db(tracking.position, self._lease)
        try:
            if position.since:
                await self._take()
            if position.rules:
                await self._measure()
        except (Refusal, OSError):
            logger.exception("run %s: its last changes could not be recorded", self._lease.run_id)

    async def _take(
        self,
        *,
        begins: ToolCall | Plan | None = None,
        ends: ToolCall | None = None,
        nobodys: Collection[str] = (),
    ) -> None:
        position = await db(tracking.position, self._lease)
        seen, deltas = await asyncio.to_thread(_look, self._context.workspace, position)
        owned = [delta for delta in deltas if delta.path not in nobodys]
        await db(tracking.record, self._lease, seen, owned, begins=begins, ends=ends)

    async def _measure(self) -> None:
        size = await asyncio.to_thread(quota.size, self._context.workspace)
        await db(quota.record, self._context.pk, size)


def _look(
    workspace: Workspace, position: tracking.Position
) -> tuple[snapshots.Snapshot, list[Delta]]:
    seen = snapshots.take(workspace, rules=position.rules, keep=position.base)
    return seen, snapshots.between(workspace, position.since or seen.tree, seen.tree)


def _diff(workspace: Workspace, deltas: list[Delta]) -> str:
    return "".join(
        file.text or f"--- a/{file.old_path}\n+++ b/{file.path}\n"
        for file in snapshots.describe(workspace, deltas)
    )

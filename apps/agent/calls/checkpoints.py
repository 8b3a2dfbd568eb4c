"""Giving every change to its call: from the call's layer, or from snapshots around it."""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress

from apps.agent.database import db
from apps.changes import ignored, merging, tracking
from apps.changes.ignored import Target
from apps.changes.models import Change, deltas_of
from apps.contexts import quota
from apps.contexts.models import Context
from apps.errors import Refusal
from apps.plans.models import Plan
from apps.plans.scope import Scope
from apps.runs.leases import Lease
from apps.runs.models import ToolCall
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.writing import DELETE_FILE
from apps.workspaces import snapshots
from apps.workspaces.layers import Layer
from apps.workspaces.snapshots import Delta
from apps.workspaces.workspace import Workspace

logger = logging.getLogger(__name__)


class Checkpoints:
    """Those of one run. They are taken one at a time, however many steps are at work."""

    def __init__(self, lease: Lease, context: Context) -> None:
        self._lease, self._context = lease, context
        self._lock = asyncio.Lock()
        self._unmeasured = self._is_used = False
        self._targets: dict[ToolCall, Target] = {}
        """The files of the file tools under way, where no snapshot has them."""

    async def before_plan(self, plan: Plan) -> None:
        """If this fails so will each effect, which can say why. Reads are none the worse."""
        if not await db(plan.snapshots.exists):
            with suppress(Refusal, OSError):
                await self._take(begins=plan)

    async def before(self, call: ToolCall) -> None:
        """Raise a Refusal if the call must not run: what it does could not be undone or stored."""
        if call.name != DELETE_FILE.name:
            await self._check_quota()
        async with self._lock:
            tree = await self._take(begins=call)
            if call.name != EXECUTE_COMMAND.name and (
                target := await asyncio.to_thread(ignored.target, self._workspace, tree, call)
            ):
                self._targets[call] = target

    async def after(self, call: ToolCall) -> None:
        async with self._lock:
            target = self._targets.pop(call, None)
            await self._take(ends=call, targets=[target] if target else [])
        self._unmeasured |= call.name == EXECUTE_COMMAND.name

    async def before_layer(self) -> None:
        """Like `before`, but it reads none of the workspace, unless this run has not yet."""
        await self._check_quota()
        if not (await db(tracking.position, self._lease)).rules:
            async with self._lock:
                await self._take()

    async def merge(self, call: ToolCall, layer: Layer, scope: Scope) -> merging.Merge | None:
        async with self._lock:
            position = await db(tracking.position, self._lease)
            # Not to be parted by a Stop, or the workspace would have changes that are nobody's.
            work = asyncio.ensure_future(self._merge(call, layer, scope, position))
            try:
                return await asyncio.shield(work)
            finally:
                await asyncio.wait([work])

    async def _merge(
        self, call: ToolCall, layer: Layer, scope: Scope, position: tracking.Position
    ) -> merging.Merge:
        done = await asyncio.to_thread(merging.merge, layer, scope, position, call.pk)
        await self._record_merge(call, done.deltas, done.strays, position)
        await asyncio.to_thread(layer.discard_command)
        if done.size:
            await db(quota.add, self._context.pk, done.size)
        return done

    async def finish_merge(self, layer: Layer) -> None:
        """A crash may have come after a merge, but before its changes were given to its call."""
        call_id, deltas, strays = await asyncio.to_thread(merging.finish, layer)
        if call := await db(tracking.unrecorded_call, call_id, deltas, strays):
            await self._record_merge(call, deltas, strays, await db(tracking.position, self._lease))

    async def _record_merge(
        self, call: ToolCall, deltas: list[Delta], strays: list[Delta], position: tracking.Position
    ) -> None:
        if deltas or strays:
            latest = position.since and await asyncio.to_thread(
                snapshots.changed, self._workspace, position.since, deltas
            )
            await db(tracking.record_merge, self._lease, call, deltas, strays, latest)

    async def diff(self, changes: list[Change]) -> str:
        files = await asyncio.to_thread(snapshots.describe, self._workspace, deltas_of(changes))
        return "".join(file.annotated for file in files)

    async def write(self, deltas: list[Delta]) -> None:
        """Apply what no call under way is to be given. Raise Conflict if it no longer fits."""
        async with self._lock:
            await self._take()
            await asyncio.to_thread(snapshots.apply, self._workspace, deltas)
            await self._take(nobodys={delta.path for delta in deltas})

    async def close(self) -> None:
        """Record what calls had done when a Stop or a crash cut them off."""
        if self._lease.generation == 1 and not self._is_used:
            return
        position = await db(tracking.position, self._lease)
        try:
            if position.since:
                await self._take(targets=list(self._targets.values()))
            if position.rules:
                await self._measure()
        except (Refusal, OSError):
            logger.exception("run %s: its last changes could not be recorded", self._lease.run_id)
        if position.since:
            await db(tracking.rest, self._lease)

    @property
    def _workspace(self) -> Workspace:
        return self._context.workspace

    async def _take(
        self,
        *,
        begins: ToolCall | Plan | None = None,
        ends: ToolCall | None = None,
        targets: Collection[Target] = (),
        nobodys: Collection[str] = (),
    ) -> str:
        self._is_used = True
        position = await db(tracking.position, self._lease)
        seen, deltas, unseen = await asyncio.to_thread(_look, self._workspace, position, targets)
        owned = [delta for delta in deltas if delta.path not in nobodys]
        await db(
            tracking.record, self._lease, seen, owned, ignored=unseen, begins=begins, ends=ends
        )
        return seen.tree

    async def _check_quota(self) -> None:
        if self._unmeasured:
            await self._measure()
        await db(quota.check, self._context.owner_id)

    async def _measure(self) -> None:
        self._unmeasured = False
        size = await asyncio.to_thread(quota.size, self._workspace)
        await db(self._record_size, size)

    def _record_size(self, size: int) -> None:
        with self._lease.changing():
            quota.record(self._context.pk, size)


def _look(
    workspace: Workspace, position: tracking.Position, targets: Collection[Target]
) -> tuple[snapshots.Snapshot, list[Delta], list[Delta]]:
    seen = snapshots.take(workspace, rules=position.rules, keep=position.base)
    deltas = snapshots.between(workspace, position.since or seen.tree, seen.tree)
    return seen, deltas, ignored.deltas(workspace, seen.tree, targets)

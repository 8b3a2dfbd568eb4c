"""Finding out which files each call changed. There are three ways:

- A file tool names its file, which is read before and after it.
- A command in a layer leaves its changes there, and they are merged.
- Any other command has a snapshot of the whole workspace taken before and after it.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

from apps.agent.database import db
from apps.changes import edits, merging, tracking
from apps.changes.models import Change, deltas_of
from apps.changes.tracking import Position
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

logger = logging.getLogger(__name__)


class Checkpoints:
    """Tracks the changes of one run, one call at a time, however many steps are at work."""

    def __init__(self, lease: Lease, context: Context) -> None:
        self._lease, self._context, self._workspace = lease, context, context.workspace
        self._lock = asyncio.Lock()
        self._commands: set[int] = set()
        """The ids of the commands that are running in the workspace itself."""
        self._needs_measuring = self._is_used = False

    async def before_plan(self, plan: Plan) -> None:
        """Keep the files as the plan finds them. If this fails, its effects will say why."""
        with suppress(Refusal, OSError):
            async with self._locked() as position:
                if not await db(plan.snapshots.exists):
                    await self._snapshot(position, plan=plan)
                elif not position.rules:
                    await self._snapshot(position)

    @asynccontextmanager
    async def around(self, call: ToolCall) -> AsyncIterator[None]:
        """Record what the call changes. Refuse it first if that could not be stored or undone."""
        if call.name == EXECUTE_COMMAND.name:
            try:
                async with self._locked(checks_quota=True) as position:
                    self._commands.add(call.pk)
                    await self._snapshot(position)
                yield
            finally:
                self._commands.discard(call.pk)
            await self.catch_up()
            return
        async with self._locked(checks_quota=call.name != DELETE_FILE.name) as position:
            if position.since or not position.base:
                position = await self._snapshot(position)
            edit = await asyncio.to_thread(
                edits.begin, self._workspace, call, position.rules, position.base
            )
            if edit and edit.changes_rules and not position.rules:
                # Fix the run's ignore rules first, or the edit could hide later changes.
                position = await self._snapshot(position)
            if edit:
                await db(tracking.begin_edit, self._lease, edit)
            yield
            if edit:
                await self._end_edit(position, edit)

    async def catch_up(self) -> None:
        """Record the changes of the calls that have ended, or that a crash has cut off."""
        async with self._locked() as position:
            if position.since:
                await self._snapshot(position)
        self._needs_measuring = True

    async def before_layer(self) -> None:
        """Check the quota, and fix the run's ignore rules if that has not been done."""
        if not (await self._position(checks_quota=True)).rules:
            async with self._locked() as position:
                if not position.rules:
                    await self._snapshot(position)

    async def merge(self, call: ToolCall, layer: Layer, scope: Scope) -> merging.Merge | None:
        async def merge_and_record(position: Position) -> merging.Merge:
            done = await asyncio.to_thread(merging.merge, layer, scope, position, call.pk)
            await self._record_merge(position, call, done.deltas, done.out_of_scope)
            await asyncio.to_thread(layer.discard_command)
            if done.size:
                await db(quota.add, self._context.pk, done.size)
            return done

        async with self._locked() as position:
            # A Stop waits for this, or the workspace would have changes that belong to no call.
            task = asyncio.ensure_future(merge_and_record(position))
            try:
                return await asyncio.shield(task)
            finally:
                await asyncio.wait([task])

    async def finish_merge(self, layer: Layer) -> None:
        """A crash may have come after a merge, but before its changes were given to its call."""
        call_id, deltas, out_of_scope = await asyncio.to_thread(merging.finish, layer)
        if call := await db(tracking.unrecorded_call, call_id, deltas or out_of_scope):
            async with self._locked() as position:
                await self._record_merge(position, call, deltas, out_of_scope)

    async def diff(self, changes: list[Change]) -> str:
        files = await asyncio.to_thread(snapshots.describe, self._workspace, deltas_of(changes))
        return "".join(file.annotated for file in files)

    async def write(self, deltas: list[Delta]) -> None:
        """Apply deltas that belong to no running call. Raise Conflict if they no longer fit."""
        async with self._locked() as position:
            if position.since or not position.rules:
                position = await self._snapshot(position)
            await asyncio.to_thread(snapshots.apply, self._workspace, deltas)
            if position.since:
                await self._snapshot(position, skip={delta.path for delta in deltas})

    async def close(self) -> None:
        """Record what calls had done when a Stop or a crash cut them off, and the disk taken."""
        if self._lease.generation == 1 and not self._is_used:
            return
        try:
            async with self._locked() as position:
                if position.since:
                    await self._snapshot(position)
            if position.base:
                await self._measure()
        except (Refusal, OSError):
            logger.exception("run %s: its last changes could not be recorded", self._lease.run_id)
            await db(tracking.give_up, self._lease)

    @asynccontextmanager
    async def _locked(self, *, checks_quota: bool = False) -> AsyncIterator[Position]:
        """Lock, commit any pending record of a file's edit, and yield the tracking state."""
        async with self._lock:
            position = await self._position(checks_quota=checks_quota)
            if position.edit:  # Its record may be waiting for the next commit.
                await db(self._lease.flush)
                position = await self._position()
            if position.edit:  # A crash, a Stop or an error has cut its call off.
                await self._end_edit(position, position.edit)
                await db(self._lease.flush)
                position = await self._position()
            yield position

    async def _position(self, *, checks_quota: bool = False) -> Position:
        def read() -> Position:
            if checks_quota:
                quota.check(self._context.owner_id)
            return tracking.position(self._lease)

        self._is_used = True
        if checks_quota and self._needs_measuring:
            await self._measure()
        return await db(read)

    async def _snapshot(
        self, old: Position, *, plan: Plan | None = None, skip: Collection[str] = ()
    ) -> Position:
        def take() -> tuple[snapshots.Snapshot, list[Delta]]:
            seen = snapshots.take(self._workspace, rules=old.rules, keep=old.base)
            deltas = snapshots.between(self._workspace, old.since or seen.tree, seen.tree)
            return seen, [delta for delta in deltas if delta.path not in skip]

        # List running commands first: one may change an already scanned file and then end.
        commands = sorted(self._commands)
        seen, deltas = await asyncio.to_thread(take)
        return await db(tracking.record_snapshot, self._lease, old, seen, deltas, commands, plan)

    async def _end_edit(self, position: Position, edit: edits.Edit) -> None:
        delta, is_ignored = await asyncio.to_thread(
            edits.end, self._workspace, edit, position.rules, position.base
        )
        latest = await self._latest_with(position, [delta] if delta and not is_ignored else [])
        # It commits with the call's result. Until then, the note of its beginning covers a crash.
        self._lease.defer(partial(tracking.end_edit, self._lease, edit, delta, is_ignored, latest))

    async def _record_merge(
        self, position: Position, call: ToolCall, deltas: list[Delta], out_of_scope: list[Delta]
    ) -> None:
        if deltas or out_of_scope:
            latest = await self._latest_with(position, deltas)
            await db(tracking.record_merge, self._lease, call, deltas, out_of_scope, latest)

    async def _latest_with(self, position: Position, deltas: Sequence[Delta]) -> str:
        """Add the deltas to the snapshot that running commands will be compared with, if any."""
        if not position.since:
            return ""
        return await asyncio.to_thread(snapshots.changed, self._workspace, position.since, deltas)

    async def _measure(self) -> None:
        self._needs_measuring = False
        size = await asyncio.to_thread(quota.size, self._workspace)
        await db(quota.record, self._context.pk, size)

"""A replay has no files. The loop only needs to be given the recorded out-of-scope changes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from apps.agent.calls.checkpoints import Checkpoints
from apps.agent.database import db
from apps.changes.models import Change
from apps.contexts.models import Context
from apps.plans.models import Plan
from apps.plans.scope import Scope
from apps.replays import names
from apps.replays.record import Strays
from apps.runs.models import ToolCall
from apps.workspaces.layers import Layer
from apps.workspaces.snapshots import Delta


class RecordedCheckpoints(Checkpoints):
    def __init__(self, conversation: Context, cards: list[Strays]) -> None:
        self._context, self._cards = conversation, list(cards)
        self._diffs: dict[int, str] = {}

    async def before_plan(self, plan: Plan) -> None:
        await db(self._hold_recorded)

    @asynccontextmanager
    async def around(self, call: ToolCall) -> AsyncIterator[None]:
        await db(self._hold_recorded)
        yield

    async def catch_up(self) -> None:
        pass

    async def diff(self, changes: list[Change]) -> str:
        return "".join(self._diffs[change.pk] for change in changes)

    async def before_layer(self) -> None:
        await db(self._hold_recorded)

    async def merge(self, call: ToolCall, layer: Layer, scope: Scope) -> None:
        pass

    async def write(self, deltas: list[Delta]) -> None:
        pass

    async def close(self) -> None:
        pass

    def hold(self, call: ToolCall, diff: str) -> None:
        """Give the call an out-of-scope change that waits for a person."""
        change = Change.objects.create(run_id=call.run_id, stray=Change.Stray.HELD, revision=0)
        change.calls.add(call)
        self._diffs[change.pk] = diff

    def _hold_recorded(self) -> None:
        """Add each out-of-scope change that this run asked about, once all its calls exist."""
        if not (self._cards or self._diffs):
            return
        run_id, number = max(names.runs(self._context).items())
        # If a stopped run's changes were asked about again, the record has a card for that.
        Change.objects.undecided().exclude(run=run_id).update(status=Change.Status.UNDONE)
        calls = {name: call for call, name in names.calls(self._context).items()}
        for card in [card for card in self._cards if card.run == number]:
            if calls.keys() >= set(card.suspects):
                self._cards.remove(card)
                self.hold(calls[card.suspects[0]], card.diff)

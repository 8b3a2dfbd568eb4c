"""A replay has no files. All that the loop learns from them is where commands strayed."""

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
        await db(self._catch_up)

    async def before(self, call: ToolCall) -> None:
        await db(self._catch_up)

    async def after(self, call: ToolCall) -> None:
        pass

    async def diff(self, changes: list[Change]) -> str:
        return "".join(self._diffs[change.pk] for change in changes)

    async def before_layer(self) -> None:
        await db(self._catch_up)

    async def merge(self, call: ToolCall, layer: Layer, scope: Scope) -> None:
        pass

    async def write(self, deltas: list[Delta]) -> None:
        pass

    async def close(self) -> None:
        pass

    def stray(self, run_id: int, suspects: list[ToolCall], diff: str) -> None:
        change = Change.objects.create(run_id=run_id, stray=Change.Stray.HELD, revision=0)
        change.calls.add(*suspects)
        self._diffs[change.pk] = diff

    def _catch_up(self) -> None:
        """Make the strays that this run asked about, as soon as all their suspects exist."""
        if not (self._cards or self._diffs):
            return
        run_id, number = max(names.runs(self._context).items())
        # Whether those of a stopped run were asked about again is for the record to say.
        Change.objects.undecided().exclude(run=run_id).update(status=Change.Status.UNDONE)
        calls = {name: call for call, name in names.calls(self._context).items()}
        for card in [card for card in self._cards if card.run == number]:
            if calls.keys() >= set(card.suspects):
                self._cards.remove(card)
                self.stray(run_id, [calls[card.suspects[0]]], card.diff)

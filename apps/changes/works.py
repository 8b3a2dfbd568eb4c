"""Changes, grouped as they are shown and undone: by turn, and within one by step."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from django.db.models import OuterRef, Prefetch, QuerySet, Subquery

from apps.changes.models import Change, deltas_of, paths_of
from apps.contexts.models import Context, Message
from apps.plans.models import Step
from apps.runs.models import Run, ToolCall
from apps.tools.commands import EXECUTE_COMMAND
from apps.workspaces.snapshots import Delta


@dataclass
class Work:
    run_id: int
    request: str
    """The user's last words before the turn's first change."""
    steps: list[Step] = field(default_factory=list)
    """None outside a plan, and several where a command's change could be any of theirs."""
    changes: list[Change] = field(default_factory=list)

    @property
    def deltas(self) -> list[Delta]:
        return deltas_of(self.changes)

    @property
    def calls(self) -> list[ToolCall]:
        return list(dict.fromkeys(call for change in self.changes for call in change.calls.all()))

    @property
    def commands(self) -> list[str]:
        return [call.subject for call in self.calls if call.name == EXECUTE_COMMAND.name]

    @property
    def undone(self) -> bool:
        return all(change.status == Change.Status.UNDONE for change in self.changes)

    @property
    def reverted(self) -> bool:
        return self.changes[0].stray == Change.Stray.REVERTED

    @property
    def ignored_paths(self) -> list[str]:
        return paths_of(deltas_of(change for change in self.changes if change.ignored))


def of(context: Context) -> list[Work]:
    return _by_turn(context, Change.objects.made_in(context))


def reverted(context: Context) -> list[Work]:
    """The strays that were denied. They are no part of their steps' work."""
    denied = Change.objects.filter(run__context=context, stray=Change.Stray.REVERTED)
    return _by_turn(context, denied)


def _by_turn(context: Context, found: QuerySet[Change]) -> list[Work]:
    calls = ToolCall.objects.select_related("context__step").defer("result")
    changes = list(found.prefetch_related(Prefetch("calls", calls)))
    requests = _requests(context) if changes else {}
    return [
        work
        for run_id, in_turn in groupby(changes, key=lambda change: change.run_id)
        for work in _grouped(run_id, requests.get(run_id) or "", in_turn)
    ]


def _requests(context: Context) -> dict[int, str]:
    said = context.messages.placed().filter(
        speaker=Message.Speaker.USER,
        type=Message.Type.TEXT,
        created_at__lte=OuterRef("created_at"),
    )
    runs = Run.objects.filter(context=context, snapshots__isnull=False)
    return dict(runs.values_list("pk", Subquery(said.reverse().values("text")[:1])))


def _grouped(run_id: int, request: str, changes: Iterable[Change]) -> list[Work]:
    works: list[Work] = []
    for change in changes:
        steps = {call.context.step for call in change.calls.all() if hasattr(call.context, "step")}
        linked = [w for w in works if steps.intersection(w.steps) or not (steps or w.steps)]
        if not linked:
            works.append(first := Work(run_id, request))
            linked = [first]
        first, *others = linked
        for other in others:
            works.remove(other)
        first.steps = sorted(steps.union(*(w.steps for w in linked)), key=lambda step: step.pk)
        first.changes = sorted([change, *(c for w in linked for c in w.changes)], key=_id)
    return works


def _id(change: Change) -> int:
    return change.pk

"""Changes, grouped as they are shown and undone: by turn, and within one by step."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from django.db.models import Exists, OuterRef, Prefetch, QuerySet, Subquery

from apps.changes.models import Change, deltas_of, paths_of
from apps.contexts.models import Context, Message
from apps.plans.models import Step
from apps.runs.models import Run, ToolCall
from apps.tools.commands import EXECUTE_COMMAND
from apps.workspaces.snapshots import Delta

_ID = attrgetter("pk")


@dataclass
class ChangeGroup:
    """What a step changed in one turn, or what the turn changed outside its steps."""

    run_id: int
    request: str
    """The user's last message before the turn began, not counting answers to cards."""
    steps: list[Step] = field(default_factory=list)
    """Empty outside a plan. Several if their commands ran at once, and any may have made it."""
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
    def is_edit(self) -> bool:
        """Whether a person made it, by an edit in Files or by reverting a file."""
        return self.changes[0].run.is_edit

    @property
    def reverted(self) -> bool:
        return self.changes[0].stray == Change.Stray.REVERTED

    @property
    def ignored_paths(self) -> list[str]:
        return paths_of(deltas_of(change for change in self.changes if change.ignored))


def of(context: Context) -> list[ChangeGroup]:
    return _by_turn(context, Change.objects.made_in(context))


def reverted(context: Context) -> list[ChangeGroup]:
    """Return the out-of-scope changes that were denied, grouped apart from their steps' others."""
    denied = Change.objects.filter(run__context=context, stray=Change.Stray.REVERTED)
    return _by_turn(context, denied.filter(rewound_by=None))


def _by_turn(context: Context, found: QuerySet[Change]) -> list[ChangeGroup]:
    calls = ToolCall.objects.select_related("context__step").defer("result")
    found = found.select_related("run").defer("run__draft")
    changes = list(found.prefetch_related(Prefetch("calls", calls)))
    requests = _requests(context) if changes else {}
    return [
        group
        for run_id, in_turn in groupby(changes, key=lambda change: change.run_id)
        for group in _grouped(run_id, requests.get(run_id) or "", in_turn)
    ]


def _requests(context: Context) -> dict[int, str]:
    """Return the message that began each turn that has changes, by the id of its run."""
    said = context.messages.placed().filter(
        speaker=Message.Speaker.USER,
        type=Message.Type.TEXT,
        raw_text="",  # An answer to a card has one.
        created_at__lte=OuterRef("created_at"),
    )
    runs = Run.objects.filter(Exists(Change.objects.filter(run=OuterRef("pk"))), context=context)
    return dict(runs.values_list("pk", Subquery(said.reverse().values("text")[:1])))


def _grouped(run_id: int, request: str, changes: Iterable[Change]) -> list[ChangeGroup]:
    groups: list[ChangeGroup] = []
    for change in changes:
        steps = {call.context.step for call in change.calls.all() if hasattr(call.context, "step")}
        linked = [g for g in groups if steps.intersection(g.steps) or not (steps or g.steps)]
        if not linked:
            groups.append(first := ChangeGroup(run_id, request))
            linked = [first]
        first, *others = linked
        for other in others:
            groups.remove(other)
        first.steps = sorted(steps.union(*(g.steps for g in linked)), key=_ID)
        first.changes = sorted([change, *(c for g in linked for c in g.changes)], key=_ID)
    return groups

"""What a plan's next version keeps of the work that an earlier version did.

A finished step stays done if it, its values and the steps that it depends on are unchanged, and
none of its work has been undone. An unfinished step goes on from its first changed call.

It is settled when the version starts, since values can change and work can be undone until then.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from apps.plans.models import Plan, Step
from apps.plans.stages import stages
from apps.runs.models import ToolCall
from apps.tools.planning import PlannedStep

CallNumber = tuple[int, int]
"""A step's number and a call's position in it, which are the same in a replay."""


def pair(before: Iterable[Step], after: Sequence[PlannedStep]) -> dict[str, Step]:
    """Map new steps' ids to the old steps that they continue. Ids can be positions, and shift."""
    left = list(before)
    pairs: dict[str, Step] = {}
    for ignored in ({"depends_on"}, {"depends_on", "id"}, PlannedStep.model_fields.keys() - {"id"}):
        known = [(old.as_proposed.model_dump(exclude=ignored), old) for old in left]
        for spec in (spec for spec in after if spec.id not in pairs):
            wanted = spec.model_dump(exclude=ignored)
            if old := next((old for has, old in known if has == wanted and old in left), None):
                pairs[spec.id] = old
                left.remove(old)
    return pairs


def last_started(plan: Plan) -> Plan | None:
    """Return the version that ran, if edits and Refine alone led from it to this one."""
    while plan.previous and plan.is_revision:
        if (plan := plan.previous).started_at:
            return plan
    return None


def begun(ran: Plan | None, after: Sequence[PlannedStep]) -> set[str]:
    """Return the ids of the new steps that continue one which that version began or had done."""
    pairs = pair(ran.steps.all(), after) if ran else {}
    return {id for id, old in pairs.items() if old.context_id or old.done_in}


def calls_of(step: Step) -> list[ToolCall]:
    """Return the calls that the step kept from earlier versions, and then its own."""
    own = ToolCall.objects.filter(context=step.context_id) if step.context_id else []
    return [*(step.kept_calls.all() if step.earlier_id else []), *own]


def undone_calls(
    steps: Iterable[Step], given: Sequence[CallNumber] | None = None
) -> dict[CallNumber, ToolCall]:
    """Return the steps' calls whose work is undone. A replay has no files, and gives them."""
    named = {(s.number, n): call for s in steps for n, call in enumerate(calls_of(s), 1)}
    if given is None:
        effects = [call.pk for call in named.values() if not (call.read_only or call.is_void)]
        undone = set(ToolCall.objects.filter(pk__in=effects, changes__status="undone"))
        given = [name for name, call in named.items() if call in undone]
    return {name: call for name, call in named.items() if name in given}


def earlier_steps(steps: Iterable[Step]) -> list[Step]:
    return [step.earlier for step in steps if step.earlier]


class Keeping:
    """What these steps keep, given each one's spec with its values. Left-out steps have none."""

    def __init__(
        self, specs: Mapping[Step, PlannedStep], steps: Sequence[Step], undone: Iterable[ToolCall]
    ) -> None:
        self.done: set[Step] = set()
        self.calls: dict[Step, list[ToolCall]] = {}
        """For each step, the earlier effects that count as its own."""
        self._undone = set(undone)
        earlier_ids: dict[str, str] = {}
        for step in (step for stage in stages(steps) for step in stage if step in specs):
            old, spec = step.earlier, specs[step]
            if not old or set(map(earlier_ids.get, step.depends_on)) != set(old.depends_on):
                continue
            effects = [c for c in calls_of(old) if c.started_at and not (c.read_only or c.is_void)]
            if old.status != Step.Status.COMPLETED:
                self.calls[step] = list(self._unchanged(effects, old, spec))
            elif _same(old, spec) and self._undone.isdisjoint(effects):
                self.done.add(step)
                self.calls[step], earlier_ids[spec.id] = effects, old.spec.id

    def _unchanged(
        self, effects: list[ToolCall], old: Step, new: PlannedStep
    ) -> Iterator[ToolCall]:
        """Yield those effects of an unfinished step that the new step asks for too."""
        standing = (call for call in effects if call not in self._undone and not call.is_check)
        if not new.calls:
            yield from standing if _same(old, new, "check") else ()
            return
        same = [a == b for a, b in zip(old.spec.calls, new.calls, strict=False)]
        if not (old.spec.parallel and new.parallel):
            same = list(takewhile(bool, same))
        ids = {f"call-{position}" for position, is_same in enumerate(same) if is_same}
        yield from (call for call in standing if call.is_planned and call.tool_use_id in ids)


def _same(old: Step, new: PlannedStep, *ignored: str) -> bool:
    """A step that was corrected as it ran is the same with or without its corrections."""
    apart = {"id", "depends_on", *ignored}
    approved = PlannedStep.model_validate_json(old.filled_json or old.spec_json)
    return new.model_dump(exclude=apart) in (
        s.model_dump(exclude=apart) for s in (old.spec, approved)
    )


def settle(plan: Plan, revision: int, undone: Sequence[CallNumber] | None) -> list[CallNumber]:
    """Mark what a starting plan keeps, once its terms are stored. Return the undone calls."""
    steps = list(plan.steps.select_related("earlier__plan"))
    if not (earlier := earlier_steps(steps)):
        return []
    found = undone_calls(earlier, undone)
    to_run = {step: step.spec for step in steps if step.status == Step.Status.PENDING}
    keeping = Keeping(to_run, steps, found.values())
    for step, calls in keeping.calls.items():
        step.kept_calls.set(calls)
        if step in keeping.done:
            _mark_done(step, revision)
        else:
            _record_kept_calls(step, revision)
    return list(found)


def _mark_done(step: Step, revision: int) -> None:
    old = step.earlier
    assert old, "only a step that continues another is kept"
    step.done_in = old.done_in or old.plan.version
    note = "" if old.done_in else f"Done in version {step.done_in}, and not run again.\n\n"
    step.status, step.result = Step.Status.COMPLETED, note + old.result
    step.check_call_id, step.revision = old.check_call_id, revision
    step.save()


def _record_kept_calls(step: Step, revision: int) -> None:
    """Give an exact step a finished row for each effect that it kept, so that none is repeated.

    The rows never started, which tells them from calls that ran.
    """
    kept = step.kept_calls.filter(reply=None, status=ToolCall.Status.DONE, is_void=False)
    if not (step.spec.calls and kept):
        return
    parent = step.plan.context
    step.context = parent.children.create(owner_id=parent.owner_id, title=str(step))
    step.save(update_fields=["context"])
    for call in kept:
        call.pk, call.context, call.started_at, call.has_log = None, step.context, None, False
        call.created_revision = call.revision = revision
        call.result = f"Done in an earlier version, and not repeated.\n{call.result}"
        call.save(force_insert=True)


def void(step: Step, calls: Sequence[ToolCall], revision: int) -> None:
    """Have Resume make a step's undone calls again, even those that it had kept."""
    ToolCall.objects.filter(pk__in=[call.pk for call in calls]).update(is_void=True)
    if step.context:
        kept = [call.tool_use_id for call in calls if call.context_id != step.context_id]
        rows = step.context.tool_calls.filter(reply=None, started_at=None, tool_use_id__in=kept)
        rows.update(is_void=True)
    else:
        _record_kept_calls(step, revision)

"""What a plan's next version keeps of the work that an earlier version did.

A finished step stays done if it, its values and the steps that it depends on are unchanged, and
none of its work has been undone. An unfinished step goes on from its first changed call. If only
its failed check has changed, just the check runs.

It is settled when the version starts, since values can change and work can be undone until then.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from apps.contexts import continued
from apps.contexts.models import Message
from apps.plans.models import Plan, Step
from apps.plans.stages import stages
from apps.runs.models import ToolCall
from apps.tools.planning import PlannedStep

CallNumber = tuple[int, int]
"""A step's position and a call's position in it, from 1, which are the same in a replay."""
# The fields in which a step may differ from the one that it continues, best match first.
_MAY_DIFFER = [
    {"depends_on"},
    {"depends_on", "id"},
    {"depends_on", "check"},
    {"depends_on", "id", "check"},
    PlannedStep.model_fields.keys() - {"id"},
]


def pair(before: Iterable[Step], after: Sequence[PlannedStep]) -> dict[str, Step]:
    """Map new steps' ids to the old steps that they continue. Ids can be positions, and shift."""
    left = list(before)
    pairs: dict[str, Step] = {}
    for ignored in _MAY_DIFFER:
        known = [(old.as_corrected.model_dump(exclude=ignored), old) for old in left]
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


def continued_steps(ran: Plan | None, after: Sequence[PlannedStep]) -> dict[str, Step]:
    """Map new steps' ids to that version's steps or, where it never began one, to an older one."""
    pairs = pair(ran.steps.all(), after) if ran else {}
    return {id: old if _was_begun(old) else old.earlier or old for id, old in pairs.items()}


def begun(ran: Plan | None, after: Sequence[PlannedStep]) -> set[str]:
    """Return the ids of the new steps that continue one which was begun or done."""
    return {id for id, old in continued_steps(ran, after).items() if _was_begun(old)}


def _was_begun(step: Step) -> bool:
    return bool(step.context_id or step.done_in or calls_of(step))


def calls_of(step: Step) -> list[ToolCall]:
    """Return the calls that the step kept from earlier versions, and then its own."""
    own = step.context.tool_calls.all() if step.context else []
    return [*(step.kept_calls.all() if step.earlier_id else []), *own]


def took_effect(call: ToolCall) -> bool:
    is_effect = not (call.read_only or call.is_void or call.is_check)
    return is_effect and call.status == ToolCall.Status.DONE


def undone_calls(
    steps: Iterable[Step], given: Sequence[CallNumber] | None = None
) -> dict[CallNumber, ToolCall]:
    """Return the steps' calls whose work is undone. A replay has no files, and gives them."""
    named = {
        (number, position): call
        for number, step in enumerate(steps, 1)
        for position, call in enumerate(calls_of(step), 1)
    }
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
        self.to_check: set[Step] = set()
        """Agent steps whose work stands, so that only their check is left."""
        self._undone = set(undone)
        done: dict[str, Step] = {}
        for step in (step for stage in stages(steps) for step in stage if step in specs):
            old, spec = step.earlier, specs[step]
            if not old or not _came_after(old, [done.get(id) for id in step.depends_on]):
                continue
            effects = [c for c in calls_of(old) if c.started_at and not (c.read_only or c.is_void)]
            is_intact = self._undone.isdisjoint(effects)
            if old.status != Step.Status.COMPLETED:
                self.calls[step] = list(self._unchanged(effects, old, spec))
                if is_intact and _leaves_only_a_check(old, spec):
                    self.to_check.add(step)
            elif is_intact and _same(old, spec):
                self.done.add(step)
                self.calls[step], done[spec.id] = effects, old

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


def _came_after(old: Step, needed: Sequence[Step | None]) -> bool:
    """Whether it built on just these steps' work. None stands for a step that runs again."""
    before = {s.spec.id for s in needed if s and version_of(s) <= version_of(old)}
    return len(before) == len(needed) and before == set(old.depends_on)


def version_of(step: Step) -> int:
    """The version that did the step's work."""
    return step.done_in or step.plan.version


def _same(old: Step, new: PlannedStep, *ignored: str) -> bool:
    apart = {"id", "depends_on", *ignored}
    return new.model_dump(exclude=apart) == old.spec.model_dump(exclude=apart)


def _leaves_only_a_check(old: Step, new: PlannedStep) -> bool:
    """Whether a sub-agent has done the new step's work, and no check like its own has failed."""
    if new.calls or not _same(old, new, "check"):
        return False
    if old.check_call:
        return bool(old.check_call.arguments["command"] != new.check)
    return old.needs_only_its_check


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
        elif step in keeping.to_check:
            _keep_result(step)
    return list(found)


def _mark_done(step: Step, revision: int) -> None:
    old = step.earlier
    assert old, "only a step that continues another is kept"
    step.done_in = version_of(old)
    note = "" if old.done_in else f"Done in version {step.done_in}, and not run again.\n\n"
    step.status, step.result = Step.Status.COMPLETED, note + old.result
    step.check_call_id, step.revision = old.check_call_id, revision
    step.save()


def _keep_result(step: Step) -> None:
    """Keep what the earlier sub-agent answered before each of its checks."""
    old = step.earlier
    assert old, "only a step that continues another is kept"
    said = [old.kept_result or f"Its work was done in version {old.plan.version}."]
    if old.context and old.check_call:
        answers = old.context.messages.placed().filter(
            speaker=Message.Speaker.ASSISTANT,
            type=Message.Type.TEXT,
            tool_calls=None,
            continuation=None,
            revision__lt=old.check_call.created_revision,
        )
        said += (continued.whole(answer).text for answer in answers)
    step.kept_result = "\n\n".join(said)
    step.save(update_fields=["kept_result"])

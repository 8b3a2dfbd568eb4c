"""A plan's versions, and what changed from one to the next."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from apps.plans.models import Plan, Step
from apps.tools.planning import PlannedCall, PlannedStep

# Ways to recognise a step in the next version, best first. An id alone comes last, because ids
# default to positions, and one inserted step shifts them all.
_MATCH_KEYS: list[Callable[[PlannedStep], Hashable]] = [
    lambda spec: (spec.id, spec.action),
    lambda spec: spec.action,
    lambda spec: tuple(map(_call_text, spec.calls)),
    lambda spec: spec.id,
]


def histories(latest: Sequence[Plan]) -> list[list[Plan]]:
    """Return each plan followed by its earlier versions, newest first, in one query."""
    contexts = {plan.context_id for plan in latest}
    by_id = {plan.pk: plan for plan in Plan.objects.filter(context__in=contexts).exclude(next=None)}
    found = [[plan] for plan in latest]
    for versions in found:
        while previous_id := versions[-1].previous_id:
            versions.append(by_id[previous_id])
    return found


def history(plan: Plan) -> list[Plan]:
    return histories([plan])[0]


def latest(plan: Plan) -> Plan:
    while hasattr(plan, "next"):
        plan = plan.next
    return plan


class Change(NamedTuple):
    field: str
    before: str
    after: str

    @property
    def is_code(self) -> bool:
        return self.field in ("Calls", "Check")


class StepChange(NamedTuple):
    kind: str
    """Added, Changed or Removed."""
    step: Step
    changes: list[Change]


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    steps: list[StepChange]
    unchanged: list[Step]


def compare(old: Plan, new: Plan) -> Comparison:
    return compare_with_steps(old, list(old.steps.all()), new, list(new.steps.all()))


def compare_with_steps(old: Plan, before: list[Step], new: Plan, after: list[Step]) -> Comparison:
    """For plans that are not stored, such as a template's. Each step needs a key of its own."""
    earlier = _pair(before, after)
    # Dependencies are named by the new numbers, so that renumbering alone is no change.
    new_names = {step.as_proposed.id: f"step {step.number}" for step in after}
    old_names = {step.as_proposed.id: f"the former step {step.number}" for step in before}
    old_names |= {
        was.as_proposed.id: new_names[step.as_proposed.id] for step, was in earlier.items()
    }

    steps, unchanged = [], []
    for step in after:
        was = _step_fields(earlier[step].as_proposed, old_names) if step in earlier else {}
        if changes := _changes(was, _step_fields(step.as_proposed, new_names)):
            steps.append(StepChange("Changed" if was else "Added", step, changes))
        else:
            unchanged.append(step)
    continued = set(earlier.values())
    steps += (
        StepChange("Removed", step, _changes(_step_fields(step.as_proposed, old_names), {}))
        for step in before
        if step not in continued
    )
    return Comparison(_changes(_plan_fields(old), _plan_fields(new)), steps, unchanged)


def _pair(before: list[Step], after: list[Step]) -> dict[Step, Step]:
    """Map each new step to the old one that it continues, if there is one."""
    pairs: dict[Step, Step] = {}
    for key_of in _MATCH_KEYS:
        taken, left = set(pairs.values()), defaultdict(list)
        for old in reversed(before):
            if old not in taken:
                left[key_of(old.as_proposed)].append(old)
        for step in after:
            if step not in pairs and (key := key_of(step.as_proposed)) and left[key]:
                pairs[step] = left[key].pop()
    return pairs


def _changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[Change]:
    every = (Change(name, before.get(name, ""), after.get(name, "")) for name in after or before)
    return [change for change in every if change.before != change.after]


def _plan_fields(plan: Plan) -> dict[str, str]:
    return {
        "Goal": plan.goal,
        "Strategy": plan.strategy,
        "Estimate": plan.estimated_time,
        "Risks": "\n".join(plan.risks),
        "Prerequisites": "\n".join(plan.prerequisites),
    }


def _step_fields(spec: PlannedStep, names: Mapping[str, str]) -> dict[str, str]:
    return {
        "Action": spec.action,
        "Rationale": spec.rationale,
        "Estimate": spec.estimated_time,
        "After": ", ".join(sorted(names[id] for id in spec.depends_on or [])),
        "Calls": "\n".join(map(_call_text, spec.calls)),
        "Order of calls": "Side by side" if spec.parallel else "",
        "Tools": ", ".join(sorted(spec.tools or [])),
        "May change": _scope(spec.writes, "no file"),
        "May run": _scope(spec.commands, "no command"),
        "Model": "The strongest" if spec.complex else "",
        "Check": spec.check,
    }


def _call_text(call: PlannedCall) -> str:
    lines = [f"{name}: {value}" for name, value in call.arguments.items()]
    lines.sort(key=lambda line: ("\n" in line, line))
    return "\n  ".join([call.tool, *(line.replace("\n", "\n    ") for line in lines)])


def _scope(named: list[str] | None, nothing: str) -> str:
    return "" if named is None else "\n".join(named) or nothing

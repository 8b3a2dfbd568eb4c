"""What a proposed version would keep if it started now, on the terms that its card shows."""

from dataclasses import dataclass

from apps.plans import keeping, wording
from apps.plans.models import Plan, Step
from apps.plans.placeholders.filling import Filler
from apps.plans.stages import stages
from apps.plans.terms import Terms


@dataclass(frozen=True)
class Outlook:
    """Of a step that an earlier version began or finished."""

    version: int
    is_done: bool
    only_check: bool
    """It is an agent step whose work stands."""
    calls_kept: int
    """How many of an unfinished exact step's effects are not repeated."""
    repeats: bool
    """It runs again, although effects of its earlier run still stand."""
    values: list[str]
    """The labels of the values that it, or a step that it depends on, uses."""


def of(plan: Plan) -> dict[Step, Outlook]:
    if plan.status != Plan.Status.PROPOSED or not any(s.earlier_id for s in plan.steps.all()):
        return {}
    steps = list(plan.steps.select_related("earlier__plan"))
    terms = Terms.to_start_from(plan)
    specs = {step: step.spec for step in steps if step.spec.id not in terms.skip}
    if plan.placeholders and not plan.terms_digest:
        filler = Filler.for_plan(plan, terms.values)
        specs = {step: filler.step(spec) for step, spec in specs.items()}
    undone = set(keeping.undone_calls(keeping.earlier_steps(steps)).values())
    kept = keeping.Keeping(specs, steps, undone)
    found, names = {}, _value_names(plan, steps)
    for step in specs:
        if old := step.earlier:
            effects = set(filter(keeping.took_effect, keeping.calls_of(old))) - undone
            spared = effects.intersection(kept.calls.get(step, []))
            found[step] = Outlook(
                version=keeping.version_of(old),
                is_done=step in kept.done,
                only_check=step in kept.to_check,
                calls_kept=len(spared) if step.spec.calls else 0,
                repeats=effects != spared,
                values=[wording.label(name) for name in sorted(names[step.spec.id])],
            )
    return found


def _value_names(plan: Plan, steps: list[Step]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for step in (step for stage in stages(steps) for step in stage):
        own = {field["name"] for field in plan.placeholders if step.number in field["steps"]}
        names[step.spec.id] = own.union(*(names[id] for id in step.depends_on))
    return names

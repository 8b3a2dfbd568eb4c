"""The work of earlier versions that a plan kept, for its report."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.changes import report
from apps.changes.models import Change, deltas_of, paths_of
from apps.plans.models import Step


@dataclass(frozen=True)
class KeptWork:
    step: Step
    files: list[str]
    deviations: list[str]
    """Those of a finished step, as the version that did it reports them."""


def of(steps: Sequence[Step]) -> list[KeptWork]:
    found = []
    for step in (step for step in steps if step.earlier_id):
        made = Change.objects.made_in(step.plan.context).filter(calls__kept_by=step).distinct()
        files = paths_of(deltas_of(made.exclude(status=Change.Status.UNDONE)))
        if step.done_in:
            found.append(KeptWork(step, files, report.of_steps([_doer(step)])[0].deviations))
        elif files:
            found.append(KeptWork(step, files, []))
    return found


def _doer(step: Step) -> Step:
    while step.done_in and step.earlier:
        step = step.earlier
    return step

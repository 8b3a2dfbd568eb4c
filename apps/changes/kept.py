"""The work of earlier versions that a plan kept, for its report."""

from dataclasses import replace

from apps.changes import report
from apps.changes.models import Change, deltas_of, paths_of
from apps.changes.report import StepReport
from apps.plans.models import Step


def report_of(step: Step) -> StepReport:
    """Report on a kept step as the version that did it does."""
    doer = step
    while doer.done_in and doer.earlier:
        doer = doer.earlier
    return with_kept_files(replace(report.of_steps([doer])[0], step=step))


def with_kept_files(own: StepReport) -> StepReport:
    """Add the files that the step changed under an earlier version."""
    if not own.step.earlier_id:
        return own
    made = Change.objects.made_in(own.step.plan.context).exclude(status=Change.Status.UNDONE)
    files = paths_of(deltas_of(made.filter(calls__kept_by=own.step).distinct()))
    return replace(own, files=sorted({*own.files, *files}))

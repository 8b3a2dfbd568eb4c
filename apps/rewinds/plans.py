"""What becomes of plans. Those after the cut are rewound, and earlier ones are as they were."""

from django.db.models import QuerySet

from apps import toolbox
from apps.contexts.models import Context, Message
from apps.plans.models import Correction, Plan, Step
from apps.plans.services import proposals
from apps.plans.terms import Terms
from apps.rewinds import outside
from apps.rewinds.cuts import Cut
from apps.rewinds.former import Former
from apps.tools import SIGNATURES

Status = Plan.Status
_RESUMABLE = (Status.FAILED, Status.STOPPED)
_NOT_BEGUN = {
    "status": Step.Status.PENDING,
    "result": "",
    "done_in": None,
    "check_call": None,
    "check_tries": 0,
    "started_at": None,
    "finished_at": None,
}


def earlier_states(cut: Cut) -> dict[Plan, tuple[str, str]]:
    """Return the status and the feedback that each plan before the cut had at the cut."""
    plans = list(cut.context.plans.filter(card__in=cut.kept).order_by("card_id"))
    replaced = {plan.previous_id for plan in plans}
    return {
        plan: (plan.status, plan.feedback)
        if plan.pk in replaced
        else _state(cut, plan, is_latest=plan == plans[-1])
        for plan in plans
    }


def _state(cut: Cut, plan: Plan, *, is_latest: bool) -> tuple[str, str]:
    is_superseded = plan.status == Status.SUPERSEDED
    was_started_since = cut.starts.filter(plan=plan).exists()
    if not (was_started_since or (is_superseded and plan.revision > cut.revision)):
        return plan.status, plan.feedback
    refinements = cut.kept.filter(intent=Message.Intent.REFINE, pk__gt=plan.card_id)
    if plan.feedback and (refinement := refinements.last()):
        return Status.SUPERSEDED, refinement.text
    if plan.starts.filter(rewound_by=None, revision__lte=cut.revision).exists():
        return Status.STOPPED, ""
    return Status.PROPOSED if is_latest else Status.SUPERSEDED, ""


def set_aside(cut: Cut, former: Former) -> None:
    """Call this while the rows after the cut still stand, and `propose_again` afterwards."""
    states = earlier_states(cut)
    # Whatever happens to these from now on, a restore has to find them as they are.
    earlier = Plan.objects.filter(pk__in=[plan.pk for plan in states])
    former.keep(earlier, "status", "feedback", "started_at")
    resumable = [plan for plan, (status, _) in states.items() if status in _RESUMABLE]
    steps = Step.objects.filter(plan__in=resumable, unticked=False)
    former.keep(steps, *_NOT_BEGUN, "corrected", "revision")
    former.update(cut.plans, status=Status.REWOUND, previous=None)
    for plan, (status, feedback) in states.items():
        earlier.filter(pk=plan.pk).update(status=status, feedback=feedback)
    earlier.filter(status__in=[Status.PROPOSED, Status.SUPERSEDED]).update(started_at=None)
    waived = _take_back_waivers(cut, steps, former)
    resumed = steps.filter(plan__starts__in=cut.starts, revision__gt=cut.revision)
    Step.objects.filter(pk__in=resumed.values("pk")).exclude(pk__in=waived).update(**_NOT_BEGUN)
    _take_back_corrections(cut, Step.objects.filter(plan__in=earlier), former)
    # The next Resume has to make these again, but no meeting or provider's call, as those stay.
    stay = [call.pk for call in outside.calls(cut) if call.name not in SIGNATURES]
    taken_back = cut.calls.filter(context__step__plan__in=resumable).exclude(pk__in=stay)
    former.update(taken_back, is_void=True)


def _take_back_waivers(cut: Cut, steps: QuerySet[Step], former: Former) -> list[int]:
    """A step that had failed at the cut, and was accepted since, has failed again. Return those."""
    accepted = Correction.objects.filter(
        step__in=steps.filter(revision__gt=cut.revision),
        status=Correction.Status.ACCEPTED,
        call__created_revision__lte=cut.revision,
    )
    waivers = accepted.filter(pk__in=[each.pk for each in accepted if each.is_waiver])
    ids = [waiver.step_id for waiver in waivers]
    former.update(waivers, status=Correction.Status.PROPOSED)
    steps.filter(pk__in=ids).update(status=Step.Status.FAILED)
    return ids


def _take_back_corrections(cut: Cut, steps: QuerySet[Step], former: Former) -> None:
    """Those made since the cut count as never answered, and wait for no reviewer."""
    later = Correction.objects.filter(step__in=steps, created_at__gt=cut.time)
    standing = later.exclude(status=Correction.Status.PROPOSED)
    corrected = Step.objects.filter(pk__in=list(standing.values_list("step", flat=True)))
    former.update(standing, status=Correction.Status.PROPOSED)
    former.keep(corrected, "corrected")
    for step in corrected:
        accepted = step.corrections.filter(status=Correction.Status.ACCEPTED)
        step.corrected = {name: value for each in accepted for name, value in each.after.items()}
        step.save(update_fields=["corrected"])


def propose_again(context: Context, revision: int) -> None:
    """A version runs only once. One whose run has been rewound comes back as its next version."""
    if plan := context.plans.filter(status=Status.PROPOSED).exclude(starts=None).first():
        tools = toolbox.of(context.owner_id)
        proposals.propose_edit(plan, revision, plan.as_proposed(), tools, Terms.to_start_from(plan))

"""What people do with a plan: Execute, Refine and Resume."""

from collections.abc import Collection, Mapping

from django.utils import timezone

from apps.accounts.models import User
from apps.contexts import journal
from apps.contexts.models import Context, Message, Role
from apps.contexts.revisions import changing
from apps.errors import BadValues, Refusal, Stale
from apps.plans.models import Plan, Step
from apps.plans.placeholders.filling import Filler
from apps.plans.services import progress
from apps.runs.services import questions, queue, requests


def execute(
    plan: Plan,
    approver: User,
    skip: Collection[str] = (),
    values: Mapping[str, object] | None = None,
) -> None:
    """Approve exactly this version, once, less the steps in `skip` and their dependants."""
    with changing(plan.context_id) as revision:
        # The conversation is locked, so of two clicks the second reads what the first wrote.
        plan.refresh_from_db()
        if plan.status != Plan.Status.PROPOSED:
            raise Stale(_too_late(plan))
        _fill_in(plan, _untick(plan, set(skip), revision), values or {})
        _note(plan, revision, journal.Kind.EXECUTE, skip=sorted(skip), values=dict(values or {}))
        plan.started_at = timezone.now()
        _set_going(plan, approver, revision)


def resume(plan: Plan, approver: User) -> None:
    """Run the steps that did not complete. Those that were unticked stay out."""
    with changing(plan.context_id) as revision:
        plan.refresh_from_db()
        if not plan.can_resume:
            raise Stale(f"Only a failed or stopped plan can be resumed. This one is {plan.status}.")
        plan.steps.filter(unticked=False).exclude(status=Step.Status.COMPLETED).update(
            status=Step.Status.PENDING,
            result="",
            check_call=None,
            check_tries=0,
            started_at=None,
            finished_at=None,
            revision=revision,
        )
        _note(plan, revision, journal.Kind.RESUME)
        _set_going(plan, approver, revision)


def refine(plan: Plan, feedback: str) -> None:
    """Ask for the next version. From now on this one can't be executed."""
    if not feedback.strip():
        raise Refusal("Say what should change in the plan.")
    feedback = requests.check_text(feedback)
    with changing(plan.context_id) as revision:
        plan.refresh_from_db()
        if not plan.can_refine:
            raise Stale(_too_late(plan))
        plan.status, plan.feedback, plan.revision = Plan.Status.SUPERSEDED, feedback, revision
        plan.save(update_fields=["status", "feedback", "revision"])
        _note(plan, revision, journal.Kind.REFINE, feedback=feedback)
        speaker, intent = Message.Speaker.USER, Message.Intent.REFINE
        message = Message(context=plan.context, speaker=speaker, text=feedback, intent=intent)
        requests.deliver(message, revision)


def _note(plan: Plan, revision: int, kind: journal.Kind, **details: object) -> None:
    requests.note(plan.context, revision, kind, plan=str(plan.pk), **details)


def _untick(plan: Plan, skip: set[str], revision: int) -> list[Step]:
    """Return the steps that are left to run."""
    steps = list(plan.steps.all())
    if unknown := skip - {step.spec.id for step in steps}:
        raise Refusal(f"The plan has no step {min(unknown)[:64]!r} to skip.")
    for step in steps:
        if step.spec.id in skip:
            step.unticked = True
            progress.end_step(step, revision, Step.Status.SKIPPED, "The user left it out.")
    progress.skip_dependants(steps, revision)
    if not (left := [step for step in steps if step.status != Step.Status.SKIPPED]):
        raise Refusal("No step is left to run. Tick a step, and the steps that it comes after.")
    return left


def _fill_in(plan: Plan, steps: list[Step], values: Mapping[str, object]) -> None:
    """A step that won't run needs no values."""
    filler = Filler.for_plan(plan, values)
    for step in steps if plan.placeholders else []:
        step.filled_json = filler.step(step.as_proposed).model_dump_json()
        step.save(update_fields=["filled_json"])
    if filler.errors:
        raise BadValues(filler.errors)
    plan.values = filler.values


def _set_going(plan: Plan, approver: User, revision: int) -> None:
    if plan.context.plans.filter(status=Plan.Status.RUNNING).exists():
        raise Stale("Another plan is running in this conversation. Wait for it, or stop it.")
    plan.status, plan.approver, plan.revision = Plan.Status.RUNNING, approver, revision
    plan.run = plan.finished_at = None
    plan.save()
    Context.objects.filter(pk=plan.context_id).update(role=Role.ACTOR)
    questions.withdraw(plan.context.questions.all(), revision)
    queue.wake_or_start(plan.context_id)


def _too_late(plan: Plan) -> str:
    if plan.status == Plan.Status.SUPERSEDED:
        return "This version of the plan has been replaced. Use the latest one."
    return f"This plan has already been started, and is {plan.status}."

"""What people do with a plan: Execute, Refine and Resume."""

from collections.abc import Collection, Mapping, Sequence

from django.db.models import Q
from django.utils import timezone

from apps.accounts.models import User
from apps.audit import trail
from apps.contexts import journal
from apps.contexts.models import Context, Message, Role
from apps.contexts.revisions import changing
from apps.errors import Refusal, Stale
from apps.plans import keeping, terms
from apps.plans.keeping import CallNumber
from apps.plans.models import Plan, Step
from apps.plans.services.reviews import approval
from apps.runs.models import Run, ToolCall
from apps.runs.services import allowances, questions, queue, requests


def execute(
    plan: Plan,
    approver: User,
    skip: Collection[str] = (),
    values: Mapping[str, object] | None = None,
    budget_usd: str = "",
    undone: Sequence[CallNumber] | None = None,
) -> None:
    """Approve exactly this version, once, less the steps in `skip` and their dependants.

    It keeps what an earlier version did. A replay passes `undone`, as it does to `resume`.
    """
    given = terms.Terms(skip, values or {}, budget_usd)
    with changing(plan.context_id) as revision:
        # The conversation is locked, so of two clicks the second reads what the first wrote.
        plan.refresh_from_db()
        plan.check_proposed()
        if is_reviewed := approval.check(plan):
            approval.store_approved_terms(plan, given, revision)
        else:
            terms.store(plan, given, revision)
        undone = keeping.settle(plan, revision, undone) if plan.previous_id else []
        details = given.as_dict() | {"reviewed": is_reviewed, "undone": undone}
        _journal(plan, revision, journal.Kind.EXECUTE, **details)
        plan.started_at = timezone.now()
        _start(plan, approver, revision)
        terms.record(approver, trail.Action.EXECUTED, plan)


def resume(
    plan: Plan,
    approver: User,
    undone: Sequence[CallNumber] | None = None,
    *,
    keep_failed: bool = False,
) -> None:
    """Run the steps that did not complete, or were undone. Unticked steps stay skipped.

    A replay has no files to show what was undone, so it passes `undone`: (step, call) numbers.
    With `keep_failed`, the steps that failed are not tried again.
    """
    with changing(plan.context_id) as revision:
        plan.refresh_from_db()
        if hasattr(plan, "next"):
            raise Stale("This version of the plan has been replaced. Use the latest one.")
        if not plan.can_resume:
            raise Stale(f"Only a failed or stopped plan can be resumed. This one is {plan.status}.")
        approval.check(plan)
        undone = _void_undone_calls(plan, undone)
        kept = [Step.Status.COMPLETED, *([Step.Status.FAILED] if keep_failed else [])]
        is_done = Q(status__in=kept) & ~Q(number__in=[step for step, _ in undone])
        plan.steps.filter(unticked=False).exclude(is_done).update(
            status=Step.Status.PENDING,
            result="",
            done_in=None,
            check_call=None,
            check_tries=0,
            started_at=None,
            finished_at=None,
            revision=revision,
        )
        _journal(plan, revision, journal.Kind.RESUME, undone=undone, keep_failed=keep_failed)
        _start(plan, approver, revision)
        terms.record(approver, trail.Action.RESUMED, plan)


def _void_undone_calls(plan: Plan, given: Sequence[CallNumber] | None) -> list[CallNumber]:
    """Have undone work done again, even if an earlier version did it. Return the calls' numbers."""
    if undone := keeping.undone_calls(plan.steps.all(), given):
        ToolCall.objects.filter(pk__in=[call.pk for call in undone.values()]).update(is_void=True)
        plan.steps.filter(number__in=[step for step, _ in undone]).update(kept_result="")
    return list(undone)


def refine(plan: Plan, feedback: str) -> None:
    """Ask for the next version. From now on this one can't be executed."""
    if not feedback.strip():
        raise Refusal("Say what should change in the plan.")
    feedback = requests.check_text(feedback)
    with changing(plan.context_id) as revision:
        plan.refresh_from_db()
        if not plan.can_refine:
            plan.check_proposed()
        plan.status, plan.feedback, plan.revision = Plan.Status.SUPERSEDED, feedback, revision
        plan.save(update_fields=["status", "feedback", "revision"])
        run = _journal(plan, revision, journal.Kind.REFINE, feedback=feedback)
        speaker, intent = Message.Speaker.USER, Message.Intent.REFINE
        message = Message(context=plan.context, speaker=speaker, text=feedback, intent=intent)
        requests.deliver(message, revision, run)


def _journal(plan: Plan, revision: int, kind: journal.Kind, **details: object) -> Run | None:
    return requests.note(plan.context, revision, kind, plan=str(plan.pk), **details)


def _start(plan: Plan, approver: User, revision: int) -> None:
    if plan.context.plans.filter(status=Plan.Status.RUNNING).exists():
        raise Stale("Another plan is running in this conversation. Wait for it, or stop it.")
    if not plan.needs_no_model:
        allowances.check_cap(plan.context.owner)
    if not (run := queue.unfinished(plan.context_id)) or run.status == Run.Status.WAITING:
        allowances.check_runs(plan.context.owner)
    plan.status, plan.approver, plan.revision = Plan.Status.RUNNING, approver, revision
    plan.run = plan.finished_at = None
    plan.save()
    Context.objects.filter(pk=plan.context_id).update(role=Role.ACTOR)
    questions.withdraw(plan.context.questions.all(), revision)
    queue.wake_or_start(plan.context_id)

"""Mending a plan that has started: another check or scope, or a step accepted despite its check.

The owner accepts a correction. Where review is required, it then waits for every reviewer.
"""

from contextlib import suppress
from uuid import UUID

from django.db import transaction

from apps.accounts import alerts
from apps.accounts.models import User
from apps.audit import trail
from apps.contexts import journal
from apps.contexts.models import Json
from apps.contexts.revisions import changing
from apps.errors import Missing, Refusal, Stale, TooLarge
from apps.plans import keeping, terms
from apps.plans.models import Correction, Plan, Step
from apps.plans.services import answers, decisions
from apps.plans.services.reviews import approval
from apps.runs.models import Question, ToolCall
from apps.runs.services import allowances, questions, queue, requests
from apps.text import listing

Status = Correction.Status
MAX_CORRECTIONS = 10


def propose(step: Step, call: ToolCall, reason: str, wanted: Json) -> Correction:
    """Store what a step's agent asks for. `wanted` has fields of the step."""
    now = step.spec.model_dump()
    if not (after := {name: value for name, value in wanted.items() if value != now[name]}):
        raise Refusal("That would change nothing. Give another `check`, `writes` or `commands`.")
    return _add(step, call, reason, before={name: now[name] for name in after}, after=after)


def _add(step: Step, call: ToolCall, reason: str, **fields: Json) -> Correction:
    if step.corrections.count() >= MAX_CORRECTIONS:
        raise TooLarge(f"A step can have {MAX_CORRECTIONS} corrections, accepted or not.")
    return step.corrections.create(call=call, reason=reason, **fields)


def apply(correction: Correction, revision: int) -> None:
    """Give the step its new check or scope. Only the loop that runs the step may call this."""
    step = correction.step
    step.spec = step.spec.model_copy(update=correction.after)
    step.corrected, step.revision = step.corrected | correction.after, revision
    step.save(update_fields=["corrected", "revision"])
    set_status(correction, Status.ACCEPTED, revision)
    _record(step.plan.context.owner, trail.Action.CORRECTED, correction)


def accept_step(plan: Plan, number: int, reason: str = "") -> None:
    """Count a step as done although its check failed, and go on with the plan."""
    reason = answers.checked_reason(reason)
    with changing(plan.context_id) as revision:
        plan.refresh_from_db()
        correction = new_waiver(plan, number, reason)
        approval.check(plan)
        if plan.context.owner.needs_review:
            ask_reviewers(correction, revision)
        else:
            waive(correction, revision)
            decisions.resume(plan, plan.context.owner, keep_failed=True)
        plan.refresh_from_db()


def new_waiver(plan: Plan, number: int, reason: str) -> Correction:
    if not (step := plan.steps.filter(number=number).first()):
        raise Missing(f"The plan has no step {number}.")
    if not (step.can_be_accepted and step.check_call):
        raise Stale("Only a step whose check failed can be accepted, once its plan has ended.")
    if step.corrections.awaited().exists():
        raise Stale("This step is already waiting for its reviewers.")
    _check_not_undone(step)
    return _add(
        step, step.check_call, reason, before={"check": step.check_call.arguments["command"]}
    )


def _check_not_undone(step: Step) -> None:
    if keeping.undone_calls([step]):
        raise Stale("This step's work has been undone, so it can't be accepted. Redo it first.")


def waive(correction: Correction, revision: int) -> None:
    step, plan = correction.step, correction.step.plan
    step.status, step.revision = Step.Status.COMPLETED, revision
    step.save(update_fields=["status", "revision"])
    set_status(correction, Status.ACCEPTED, revision)
    _journal(correction, revision, journal.Kind.WAIVE, reason=correction.reason)
    _record(plan.context.owner, trail.Action.WAIVED, correction)


def ask_reviewers(correction: Correction, revision: int) -> None:
    plan = correction.step.plan
    if not (names := [reviewer.display_name for reviewer in _reviewers(plan)]):
        raise Stale("Your group needs review, and this plan has no reviewer to approve that.")
    set_status(correction, Status.IN_REVIEW, revision)
    _record(plan.context.owner, trail.Action.ASKED, correction, f"Reviewers: {listing(names)}")


def review(
    plan: Plan, correction_id: UUID, reviewer: User, *, approve: bool, note: str = ""
) -> None:
    """One refusal ends a correction, and the last reviewer's approval makes it."""
    note = answers.checked_reason(note)
    if reviewer.pk == plan.context.owner_id:
        raise Refusal("Nobody reviews their own correction. It waits for the plan's reviewers.")
    with changing(plan.context_id) as revision:
        plan.refresh_from_db()
        correction = _awaiting(plan, correction_id, reviewer)
        action = trail.Action.APPROVED_FIX if approve else trail.Action.DECLINED_FIX
        _record(reviewer, action, correction, note)
        if approve:
            correction.approvers.add(reviewer)
        else:
            correction.objection = (
                f"{reviewer.display_name}: {note}" if note else reviewer.display_name
            )
        if approve and set(_reviewers(plan)) - set(correction.approvers.all()):
            _show(plan, revision)
        elif not correction.is_waiver:
            _answer_the_step(correction, revision, approve=approve, note=note)
        elif approve:
            _check_not_undone(correction.step)
            waive(correction, revision)
            # If it can't go on now, its card says why or offers Resume.
            with suppress(Refusal), transaction.atomic():
                decisions.resume(plan, plan.context.owner, keep_failed=True)
        else:
            set_status(correction, Status.DECLINED, revision)
        plan.refresh_from_db()


def _awaiting(plan: Plan, correction_id: UUID, reviewer: User) -> Correction:
    own = Correction.objects.filter(step__plan=plan, pk=correction_id)
    if not own.put_to_reviewers().exists():
        raise Missing("The plan has no such correction.")
    if not (correction := own.awaiting(reviewer).first()):
        raise Stale(
            "This correction no longer waits for you: it was answered, or the plan moved on."
        )
    return correction


def _answer_the_step(correction: Correction, revision: int, *, approve: bool, note: str) -> None:
    """Close the card on which the step waits. The loop does the rest."""
    plan, card = correction.step.plan, correction.call.questions.open().get()
    allowances.check_waking(card.run, plan.context.owner)
    _journal(correction, revision, journal.Kind.VERDICT, approved=approve, reason=note)
    answer, addition = (Question.ALLOW, "") if approve else (Question.DENY, note)
    questions.answer(card, revision, answer, questions.Addition(addition), on_card=False)
    correction.save(update_fields=["objection"])
    _show(plan, revision)
    queue.wake(card.run)


def set_status(correction: Correction, status: Status, revision: int) -> None:
    correction.status = status
    correction.was_reviewed |= status == Status.IN_REVIEW
    correction.save()
    _show(correction.step.plan, revision)


def _show(plan: Plan, revision: int) -> None:
    """Have the plan's card and its reviewers' pages drawn again."""
    Plan.objects.filter(pk=plan.pk).update(revision=revision)
    alerts.on_commit(*(reviewer.pk for reviewer in _reviewers(plan)))


def _reviewers(plan: Plan) -> list[User]:
    return [review.reviewer for review in plan.reviews.standing().select_related("reviewer")]


def _journal(correction: Correction, revision: int, kind: journal.Kind, **details: object) -> None:
    step = correction.step
    requests.note(
        step.plan.context, revision, kind, plan=str(step.plan_id), step=step.number, **details
    )


def _record(actor: User, action: trail.Action, correction: Correction, note: str = "") -> None:
    lines = [f"{correction.step}: {correction}", correction.reason, note]
    terms.record(actor, action, correction.step.plan, "\n".join(filter(None, lines)))

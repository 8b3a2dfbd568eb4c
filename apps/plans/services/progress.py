"""A running plan's steps: which may start, their calls, and how they and the plan end."""

from collections.abc import Collection, Sequence
from graphlib import TopologicalSorter
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from apps import sql, toolbox
from apps.plans import keeping
from apps.plans.models import Plan, Step
from apps.plans.placeholders import fields
from apps.plans.scope import clashes
from apps.runs.leases import Lease
from apps.runs.models import Question, ToolCall
from apps.runs.services import calls
from apps.tools.planning import PlannedCall

Status = Step.Status
CUT_SHORT = "It was cut short, so it may be partly done."
_DROPPED_KEPT = 100
_WILL_NOT_COMPLETE = (Status.FAILED, Status.SKIPPED)


def save_write_seconds(plan: Plan) -> None:
    sql.update(Plan, {"id": plan.pk}, write_seconds=plan.write_seconds)


def take_ready(lease: Lease, plan: Plan, busy: Collection[int], at_once: int) -> list[Step]:
    """Return the steps that can move now, besides those in `busy`. New ones start together.

    A running step that isn't busy was waiting for an answer, or was cut off by a crash.
    """
    with lease.changing() as revision:
        lease.check_not_stopped()
        if plan.run_id != lease.run_id:
            plan.run_id = lease.run_id
            sql.update(Plan, {"id": plan.pk}, run=lease.run_id)
            plan.runs.add(lease.run_id)
        if plan.may_meet_a_budget and _budget_cards(lease.run_id):
            return []
        steps = _steps(plan.pk)
        for step in steps:
            step.plan = plan
        skip_dependants(steps, revision)
        done = {step.spec.id for step in steps if step.status == Status.COMPLETED}
        paused = [s for s in steps if s.status == Status.RUNNING and s.pk not in busy]
        asking = _contexts_asking(lease) if paused else set()
        resumed = [step for step in paused if step.context_id not in asking]
        new = [s for s in steps if s.status == Status.PENDING and done.issuperset(s.depends_on)]
        room = max(at_once - len(busy), 0)
        ready = _taking_turns(resumed, new, steps)[:room]
        for step in ready:
            if step.status == Status.PENDING:
                _start(step, revision)
    return ready


@sql.Prepared
def _steps(plan_id: UUID) -> QuerySet[Step]:
    return Step.objects.filter(plan=plan_id).select_related("context")


@sql.Prepared
def _budget_cards(run_id: int) -> QuerySet[Question, tuple[UUID]]:
    return Question.objects.holding_up(run_id).values_list("pk")


def _contexts_asking(lease: Lease) -> set[UUID]:
    return set(Question.objects.open().filter(run=lease.run_id).values_list("context", flat=True))


def _taking_turns(resumed: list[Step], new: list[Step], steps: list[Step]) -> list[Step]:
    """Return those whose `writes` can't overlap those of a running or an earlier step.

    Two running steps overlap only after a correction. The corrected one then waits.
    """
    running = {step.number for step in steps if step.status == Status.RUNNING}
    held = running - {step.number for step in resumed}
    free, clashing = [], clashes(steps) if resumed or new else {}
    for step in sorted(resumed, key=lambda step: "writes" in step.corrected):
        if held.isdisjoint(clashing[step.number]):
            held.add(step.number)
            free.append(step)
    for step in new:
        if running.isdisjoint(clashing[step.number]):
            running.add(step.number)
            free.append(step)
    return free


def held_up(steps: list[Step]) -> dict[int, int]:
    """Map each corrected step that waits its turn to the step that it waits for, by number."""
    running = [step for step in steps if step.status == Status.RUNNING]
    if not any("writes" in step.corrected for step in running):
        return {}
    free, clashing = {step.number for step in _taking_turns(running, [], steps)}, clashes(steps)
    waiting = (step.number for step in running if step.number not in free)
    return {number: min(free & clashing[number]) for number in waiting}


def _start(step: Step, revision: int) -> None:
    parent = step.plan.context
    step.context = step.context or parent.children.create(owner_id=parent.owner_id, title=str(step))
    step.status, step.started_at = Status.RUNNING, timezone.now()
    step.started_revision = step.revision = revision
    step.save(update_fields=["context", "status", "started_at", "started_revision", "revision"])


def skip_dependants(steps: list[Step], revision: int) -> None:
    by_id = {step.spec.id: step for step in steps}
    for id in TopologicalSorter({id: step.depends_on for id, step in by_id.items()}).static_order():
        step = by_id[id]
        lacking = [by_id[a] for a in step.depends_on if by_id[a].status in _WILL_NOT_COMPLETE]
        if lacking and step.status == Status.PENDING:
            reason = f"It needs step {lacking[0].number}, which did not complete."
            end_step(step, revision, Status.SKIPPED, reason)


def pause_step(lease: Lease, step: Step) -> None:
    """Store the step's timing before it waits, since it is loaded anew after the answer."""
    with lease.changing():
        step.save(update_fields=["write_seconds"])


def note_dropped(lease: Lease, step: Step, places: Collection[str]) -> None:
    with lease.changing():
        step.dropped = sorted({*step.dropped, *places})[:_DROPPED_KEPT]
        step.save(update_fields=["dropped"])


def finish_step(lease: Lease, step: Step, status: Status, result: str) -> None:
    with lease.changing() as revision:
        assert step.context, "a step that has started has a context"
        calls.cancel(step.context.tool_calls.open(), revision, "an earlier call failed")
        end_step(step, revision, status, result)


def end_step(step: Step, revision: int, status: Status, result: str) -> None:
    step.status, step.result, step.revision = status, result, revision
    step.finished_at = timezone.now()
    step.save()


def is_over(plan: Plan) -> bool:
    return not plan.steps.filter(status__in=[Status.PENDING, Status.RUNNING]).exists()


def end_plan(plan: Plan, revision: int, *, stopped: bool = False) -> None:
    """End the plan from whatever state its steps are in."""
    steps = _steps(plan.pk)
    statuses = {step.status for step in steps}
    if statuses & {Status.PENDING, Status.RUNNING}:
        plan.status = Plan.Status.STOPPED if stopped else Plan.Status.FAILED
    else:
        plan.status = Plan.Status.FAILED if Status.FAILED in statuses else Plan.Status.COMPLETED
    for step in steps:
        if step.status == Status.RUNNING:
            end_step(step, revision, Status.FAILED, CUT_SHORT)
    plan.finished_at, plan.revision = timezone.now(), revision
    plan.save(update_fields=["status", "finished_at", "revision"])


def exact_calls(lease: Lease, step: Step) -> list[ToolCall]:
    """An effect that succeeded before a Resume or an edit is not repeated, unless it was undone."""
    standing = [
        row
        for row in keeping.calls_of(step)
        if row.is_planned and (_is_of_this_attempt(row, step) or keeping.took_effect(row))
    ]
    return _call_rows(lease, step, "call", step.spec.calls, standing)


def check_calls(lease: Lease, step: Step) -> list[ToolCall]:
    """A check runs once for each try, and once more when it has been corrected."""
    check, label = fields.check(step.spec), "re" * step.check_tries + "check"
    last = step.context.tool_calls.filter(reply=None).last() if step.context else None
    stands = last and _is_of_this_attempt(last, step) and last.arguments == check.arguments
    return _call_rows(lease, step, label, [check], [last] if last and stands else [])


def _is_of_this_attempt(call: ToolCall, step: Step) -> bool:
    return call.created_revision >= step.started_revision


def _call_rows(
    lease: Lease, step: Step, label: str, planned: Sequence[PlannedCall], standing: list[ToolCall]
) -> list[ToolCall]:
    """Return a row for each planned call. Asking again, as after a crash, makes no new ones."""
    assert step.context, "a step that has started has a context"
    rows = {row.tool_use_id: row for row in standing}
    ids = [f"{label}-{number}" for number in range(len(planned))]
    tools = toolbox.of(step.context.owner_id)
    with lease.changing() as revision:
        for id, call in zip(ids, planned, strict=True):
            if id not in rows:
                tool = tools.get(call.tool)
                row = calls.new(lease, step.context, revision, id, call.tool, call.arguments, tool)
                row.save()
                rows[id] = row
    return [rows[id] for id in ids]

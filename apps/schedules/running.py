"""Claiming a schedule's runs, and taking each from its start to its end.

A run starts exactly once because each step is one transaction that the next holder of the
schedule's lock can go on from:

1. The claim moves `next_at` on, and stores a run that is starting.
2. The source is copied. A copy that a crash cut off is made again, as nothing has run in it.
3. The plan is stored and executed, and the run is marked as started.

The lock is a file's. The kernel frees it when a process dies, so it depends on no clock.
"""

import fcntl
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from apps.accounts.models import User
from apps.agent.plans import from_template
from apps.contexts.models import Autonomy, Context
from apps.contexts.revisions import changing
from apps.errors import Missing, OverLimit, Refusal, Stale
from apps.plans.models import Plan, Review
from apps.plans.services import decisions, reviews
from apps.plans.services.reviews import approval
from apps.plans.terms import Terms
from apps.projects import services as projects
from apps.runs.models import Run
from apps.runs.services import allowances, queue, requests
from apps.schedules import access, results
from apps.schedules.models import CLOCK_FAULT, Schedule, ScheduledRun, lock_file

logger = logging.getLogger(__name__)

Status = ScheduledRun.Status
MAX_COPIES = 3
_LOCK_SECONDS = 3


class Busy(Stale):
    """Another thread or process is working on the schedule."""


def needing_work() -> list[tuple[UUID, int]]:
    """Return the id and owner of each schedule that `advance` has work for, in one query."""
    now = timezone.now()
    is_mistimed = ~Q(timezone=F("owner__timezone")) | Q(counted_from__gt=now + CLOCK_FAULT)
    active = Schedule.objects.active().filter(
        Q(next_at__lte=now) | is_mistimed | access.is_obstructed()
    )

    standing = Review.objects.standing().filter(plan=OuterRef("plan"))
    is_approved = Exists(standing) & ~Exists(standing.exclude(status=Review.Status.APPROVED))
    runs = ScheduledRun.objects.filter(
        ~Exists(Run.objects.unfinished().filter(context=OuterRef("context"))),
        ~Q(plan__status=Plan.Status.PROPOSED) | is_approved,
        Q(status__in=ScheduledRun.UNFINISHED) | ScheduledRun.MENDED,
    )
    runs |= ScheduledRun.objects.filter(
        ~Q(schedule__project_changes=""), status=Status.STARTED, plan__status=Plan.Status.RUNNING
    )
    of_runs = runs.order_by().values_list("schedule", "schedule__owner")
    return list(active.values_list("pk", "owner").union(of_runs))


def advance(schedule_id: UUID) -> None:
    """Do all that is due for one schedule. It may take as long as a clone and a push."""
    with suppress(Busy, Missing), _locked(schedule_id, 0):
        _follow_up(schedule_id)
        if reason := access.obstacle(schedule := _read(schedule_id)):
            Schedule.objects.filter(pk=schedule_id).pause(reason)
        else:
            _claim_if_due(schedule)
        if run := schedule.runs.filter(status=Status.STARTING).first():
            with suppress(Refusal):  # the run has recorded it
                _start(run)


def run_now(schedule: Schedule) -> Context:
    """Start a run on request, even during a pause. The next scheduled time stays."""
    with _locked(schedule.pk, _LOCK_SECONDS):
        _follow_up(schedule.pk)
        if reason := access.obstacle(schedule := _read(schedule.pk)):
            raise Stale(f"The schedule can't run. {reason}")
        with transaction.atomic():
            if _unfinished(schedule):
                raise Stale("The last run hasn't finished. Stop it, or delete its conversation.")
            allowances.check_runs(schedule.owner)
            run = schedule.runs.create()
        _start(run)
    if not run.context:
        raise Stale("The schedule changed while its run was starting. Load it again.")
    return run.context


@contextmanager
def _locked(schedule_id: UUID, wait_seconds: float) -> Iterator[None]:
    (path := lock_file(schedule_id)).parent.mkdir(0o700, parents=True, exist_ok=True)
    deadline = time.monotonic() + wait_seconds
    with path.open("w") as file:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() >= deadline:
                raise Busy("A run of this schedule is starting or ending. Try again shortly.")
            time.sleep(0.05)
        yield


def _read(schedule_id: UUID) -> Schedule:
    if found := Schedule.objects.select_related("owner").filter(pk=schedule_id).first():
        return found
    raise Missing("This schedule has been deleted.")


def _unfinished(schedule: Schedule) -> ScheduledRun | None:
    """A run that has ended counts again while its owner resumes or redoes its plan."""
    is_redone = Q(context__plans__status=Plan.Status.RUNNING)
    return schedule.runs.filter(Q(status__in=ScheduledRun.UNFINISHED) | is_redone).first()


@transaction.atomic
def _claim_if_due(schedule: Schedule) -> None:
    schedule, now = schedule.locked(), timezone.now()
    schedule.next_at = due_at = schedule.next_in_owners_zone()
    schedule.timezone = schedule.owner.timezone
    if due_at and due_at <= now:
        if last := _unfinished(schedule):
            schedule.runs.filter(pk=last.pk).update(skipped=F("skipped") + 1)
        else:
            schedule.runs.create(due_at=due_at)
        schedule.count_from(now)
    elif schedule.counted_from > now + CLOCK_FAULT:
        schedule.count_from(now)
    schedule.save()


@contextmanager
def _failing(run: ScheduledRun, sentence: str) -> Iterator[None]:
    """End the run as failed if the block raises, so that no fault is retried for ever."""
    try:
        yield
    except (OperationalError, InterfaceError):
        raise  # the database is away or locked, and the next sweep goes on from here
    except Refusal as refusal:
        results.end(run, Status.FAILED, f"{sentence} {refusal}")
        raise
    except Exception as error:
        logger.exception("%s failed", run)
        results.end(run, Status.FAILED, text := f"{sentence} The server's log has the cause.")
        raise Refusal(text) from error


def _start(run: ScheduledRun) -> None:
    """At the owner's limit of runs at once, the run stays as it is until there is room."""
    with _failing(run, "The run could not start."):
        if _is_called_off(run):
            return
        if not run.schedule.approved.needs_no_model:
            allowances.check_cap(run.schedule.owner)
        with suppress(OverLimit):
            if run.due_at:
                with transaction.atomic():
                    allowances.check_runs(run.schedule.owner)
            context = run.context or _copy_source(run)
            with changing(context.pk):
                # Locked, so that a deactivation either shows here or finds the run and stops it.
                User.objects.select_for_update(no_key=True).get(pk=context.owner_id)
                if not _is_called_off(run):
                    _put_plan(run, context)


def _is_called_off(run: ScheduledRun) -> bool:
    """End the run if its schedule has been paused or can't run. A copy or a review takes time."""
    run.schedule = _read(run.schedule_id)
    if reason := access.obstacle(run.schedule) or (run.schedule.pause_reason if run.due_at else ""):
        results.end(run, Status.STOPPED, f"It did not start. {reason}")
    return bool(reason)


def _copy_source(run: ScheduledRun) -> Context:
    schedule, row = run.schedule, ScheduledRun.objects.filter(pk=run.pk)
    # The title is the run's own, so it finds a copy that was finished just before a crash.
    ending = f" (run {run.pk})"
    unused = Context.objects.owned_by(schedule.owner).filter(messages=None, scheduled_run=None)
    context = unused.filter(project=schedule.project_id, title__endswith=ending).first()
    if not context:
        if run.copies >= MAX_COPIES:
            raise Refusal(f"The server stopped {MAX_COPIES} times while it copied the source.")
        row.update(copies=F("copies") + 1)
        day = timezone.localtime(run.created_at, schedule.owner.zone)
        title = f"{schedule}, {day:%-d %b}{ending}"
        context = projects.start(
            schedule.owner, project=schedule.project_id, title=title, autonomy=Autonomy.GUARDED
        )
    if not row.update(context=context):
        requests.delete(context)
        raise Missing("This schedule has been deleted.")
    run.context = context
    return context


def _put_plan(run: ScheduledRun, context: Context) -> None:
    schedule = run.schedule
    context.owner = schedule.owner
    plan = from_template.use(context, schedule.approved)
    given = Terms((), schedule.values, "" if plan.needs_no_model else schedule.budget_usd)
    if reviewers := list(schedule.reviewers.all()):
        if gone := [reviewer for reviewer in reviewers if not reviewer.is_active]:
            raise Refusal(f"Its reviewer {gone[0].display_name} is deactivated. Name another.")
        reviews.ask(plan, reviewers, given)
    elif approval.obstacle(plan, []):
        # The plan waits in its owner's inbox, with its form filled in, until they ask someone.
        plan.terms_json = given.as_json()
        plan.save(update_fields=["terms_json"])
    else:
        decisions.execute(plan, schedule.owner, (), given.values, given.budget_usd)
    ScheduledRun.objects.filter(pk=run.pk).update(status=Status.STARTED, plan=plan)


def _follow_up(schedule_id: UUID) -> None:
    """Execute a run that its reviewers have approved, and report those that have ended."""
    runs = ScheduledRun.objects.filter(
        Q(status=Status.STARTED) | ScheduledRun.MENDED, schedule=schedule_id
    )
    for run in runs.select_related("plan", "context", "schedule__owner"):
        if not (run.context and queue.unfinished(run.context.pk)):
            _follow_up_run(run)
        elif run.status == Status.STARTED and run.schedule.project_changes:
            requests.stop(run.context)  # it would pick up the new notes, variables and hosts


def _follow_up_run(run: ScheduledRun) -> None:
    with suppress(Refusal):  # the run has recorded it
        if run.plan and run.awaits_review:
            with _failing(run, "The approved run could not start."):
                _execute_if_approved(run, run.plan)
        elif not (run.plan and run.plan.status == Plan.Status.RUNNING):
            with _failing(run, "The run ended, but its changes could not be delivered."):
                results.report(run)


def _execute_if_approved(run: ScheduledRun, plan: Plan) -> None:
    standing = list(plan.reviews.standing())
    if not standing or any(review.status != Review.Status.APPROVED for review in standing):
        return
    if not plan.needs_no_model:
        allowances.check_cap(plan.context.owner)
    with suppress(OverLimit), changing(plan.context_id):
        plan.refresh_from_db()  # its owner may have pressed Execute
        if plan.status == Plan.Status.PROPOSED and not _is_called_off(run):
            given = Terms.under_review(plan)
            decisions.execute(plan, run.schedule.owner, given.skip, given.values, given.budget_usd)

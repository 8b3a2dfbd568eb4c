"""What follows a run: its pull request, the notice to its owner, and clearing up older runs."""

from contextlib import suppress

from django.db import transaction
from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize
from django.utils.text import slugify

from apps.changes import baseline, losses
from apps.contexts import quota
from apps.contexts.models import Context, Message
from apps.errors import Refusal
from apps.inbox import notices
from apps.plans.models import Plan, Step
from apps.pull_requests import drafts, opening
from apps.pull_requests.models import PullRequest
from apps.runs.services import queue, requests
from apps.schedules.models import Schedule, ScheduledRun
from apps.text import clean, shorten

Status = ScheduledRun.Status
MAX_FAILURES = 3
LATEST_KEPT = 5
MAX_CONVERSATIONS = 20
QUOTA_SHARE = 0.25
RUNS_REMEMBERED = 100
_RESULT_CHARACTERS = 600


def report(run: ScheduledRun) -> None:
    """End a run whose plan is over."""
    context, plan = run.context, run.plan
    if not (context and plan):
        end(run, Status.STOPPED, "Its conversation was deleted.")
    elif plan.status == Plan.Status.FAILED:
        end(run, Status.FAILED, _failure(plan))
    elif plan.status == Plan.Status.STOPPED:
        end(run, Status.STOPPED, "It was stopped.")
    elif plan.status != Plan.Status.COMPLETED:
        end(run, Status.STOPPED, "You replaced its plan.")
    elif not (count := len(baseline.pending(context).deltas)):
        end(run, Status.COMPLETED, "It changed no files.")
    else:
        result = f"It changed {count} file{pluralize(count)}."
        if run.schedule.opens_pull_request:
            result += f" Its pull request is {_pull_request(run, context).url}"
        end(run, Status.COMPLETED, result, has_changes=True)
    if not run.is_resumable:  # its owner may be looking at one that they resumed
        _clear_up(run.schedule)


def _failure(plan: Plan) -> str:
    if step := plan.steps.filter(status=Step.Status.FAILED).first():
        return f"Step {step.number} failed. {step.result}"
    errors = plan.context.messages.filter(topic=Message.Topic.ERROR).order_by("id")
    return f"The plan failed. {errors.values_list('text', flat=True).last() or ''}"


def _pull_request(run: ScheduledRun, context: Context) -> PullRequest:
    """The branch is the run's own, so after a crash the same call finds the same request."""
    if opened := context.pull_requests.first():
        return opened
    branch = f"agentchat/{slugify(run.schedule.name)[:40].strip('-') or 'run'}-{context.pk.hex[:8]}"
    draft = drafts.of(context)
    return opening.open_request(
        context.owner, context, title=draft.title, body=draft.body, branch=branch
    )


@transaction.atomic
def end(run: ScheduledRun, status: Status, result: str, *, has_changes: bool = False) -> None:
    """Record the end once, and tell the owner if there is something to look at."""
    result = shorten(clean(result).strip(), _RESULT_CHARACTERS)
    schedules = Schedule.objects.filter(pk=run.schedule_id)
    schedule = schedules.select_for_update(no_key=True).first()
    row = ScheduledRun.objects.filter(pk=run.pk)
    unreported = row.filter(Q(status__in=ScheduledRun.UNFINISHED) | ScheduledRun.MENDED)
    # As the plan was read for this result, since it may have been resumed meanwhile.
    is_resumable = run.plan is not None and run.plan.status != Plan.Status.COMPLETED
    if not (
        schedule and unreported.update(status=status, result=result, is_resumable=is_resumable)
    ):
        return
    if run.is_resumable and run.context:
        notices.withdraw(schedule.owner_id, run.context.get_absolute_url(), notices.Kind.FAILED)
    if status == Status.FAILED or has_changes:
        kind = notices.Kind.CHANGED if has_changes else notices.Kind.FAILED
        context = row.get().context
        link = (context or schedule).get_absolute_url()
        notices.post(schedule.owner_id, kind, schedule.name, result, link, context)
    if status != Status.STOPPED:
        failures = schedule.failures + 1 if status == Status.FAILED else 0
        schedules.update(failures=failures)
        if failures >= MAX_FAILURES:
            schedules.pause(f"{failures} runs in a row failed. Mend the cause, and resume it.")


def conversations(schedule: Schedule) -> QuerySet[Context]:
    """Newest first."""
    return Context.objects.filter(scheduled_run__schedule=schedule).order_by("-created_at")


def _clear_up(schedule: Schedule) -> None:
    """Delete the older conversations that hold nothing, and pause if too much is left."""
    kept, size, room = 0, 0, quota.limit() * QUOTA_SHARE
    for context in conversations(schedule):
        is_recent = not kept or (kept < LATEST_KEPT and size + context.disk_bytes <= room)
        if is_recent or not _delete_if_spent(context):
            kept, size = kept + 1, size + context.disk_bytes
    if kept >= MAX_CONVERSATIONS or (kept > 1 and size > room):
        Schedule.objects.filter(pk=schedule.pk).pause(
            f"Its {kept} conversations take {size / quota.limit():.0%} of your disk quota, and "
            "hold work that would be lost. Take it out or delete them, and resume it."
        )
    old = schedule.runs.values_list("pk", flat=True)[RUNS_REMEMBERED:]
    schedule.runs.filter(pk__in=list(old), context=None).delete()


def _delete_if_spent(context: Context) -> bool:
    """Keep one that its owner has used, that they have yet to hear of, or that Delete warns of."""
    is_in_use = (
        context.messages.filter(speaker=Message.Speaker.USER).exclude(blocks_json="[]").exists()
        or context.uploads.exists()
        or context.plans.filter(status=Plan.Status.PROPOSED).exists()
        or context.notices.filter(kind=notices.Kind.FAILED).exists()
        or queue.unfinished(context.pk)
    )
    with suppress(Refusal):  # if its files can't be read, it stays
        if not (is_in_use or losses.of(context)):
            requests.delete(context)
            return True
    return False

"""Rewind and restore. Each changes the talk and the files together, or changes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from posixpath import normpath

from django.db import transaction
from django.db.models import QuerySet
from django.utils.text import Truncator

from apps.accounts import alerts
from apps.audit import trail
from apps.changes import undoing
from apps.changes.models import paths_of
from apps.contexts import attachments as media
from apps.contexts import journal, quota
from apps.contexts.models import Context, Message, Rewind, Role
from apps.contexts.revisions import changing
from apps.errors import Missing, Stale
from apps.plans.models import Plan, Review
from apps.plans.services import decisions, reviews
from apps.rewinds import access, cuts, files, outside, plans, rows
from apps.rewinds.cuts import Cut
from apps.runs.models import Run
from apps.runs.services import allowances, queue, requests
from apps.workspaces import snapshots

REQUEST_CHARACTERS = 100


class MovedOn(Stale):
    def __init__(self) -> None:
        super().__init__(
            "Nothing was changed, as the conversation has moved on since this was shown. "
            "Check a fresh preview, and try again."
        )


def rewind(context: Context, message: Message, seen: int | None = None) -> Rewind:
    """Go back to before a message. `seen` is the revision that its preview was made at."""
    with _rewinding(context, message, seen) as made:
        return made


def edit(
    context: Context,
    message: Message,
    text: str,
    attachments: Sequence[str],
    seen: int | None = None,
) -> Rewind:
    """Rewind, and send another message in this one's place. If that is refused, neither happens."""
    requests.check_text(text, may_be_empty=bool(attachments))
    with transaction.atomic():
        allowances.check(context.owner)
    with _rewinding(context, message, seen, attachments) as made:
        latest = context.plans.order_by("card_id").last()
        is_feedback = message.intent == Message.Intent.REFINE and not attachments
        if is_feedback and latest and latest.can_refine:
            decisions.refine(latest, text)
        else:
            intent = message.intent if message.intent == Message.Intent.PLAN else ""
            requests.send(context, text, attachments=attachments, intent=intent)
        return made


def restore(context: Context, rewound: Rewind, seen: int | None = None) -> Rewind:
    """Bring a rewound part back. Return the rewind that holds what had taken its place."""
    if _check_unchanged(context, seen):
        files.to_write(cuts.of(context, access.rewind(context, rewound.pk)), rewound)
        _stop(context)
    rewound = access.rewind(context, rewound.pk)
    number = context.rewinds.filter(revision__lte=rewound.revision).count()
    with _moving(cuts.of(context, rewound), journal.Kind.RESTORE, number, rewound) as made:
        return made


def repeat(context: Context, kind: str, number: int) -> None:
    """Do what a journal's entry says, for a replay."""
    if kind == journal.Kind.RESTORE and (rewound := context.rewinds.all()[number - 1 :].first()):
        restore(context, rewound)
    elif kind == journal.Kind.REWIND and (message := _ever_said(context)[number - 1 :].first()):
        rewind(context, message)
    else:
        raise Missing(f"What it is to {kind} has not come up.")


def check_not_working(context: Context) -> Run | None:
    """Raise Stale while the agent works. Return the run if it only waits for a person."""
    if (run := queue.unfinished(context.pk)) and run.status != Run.Status.WAITING:
        raise Stale("The agent is at work in this conversation. Wait for it, or stop it first.")
    return run


@contextmanager
def _rewinding(
    context: Context, message: Message, seen: int | None, attachments: Sequence[str] = ()
) -> Iterator[Rewind]:
    if _check_unchanged(context, seen):
        cut = cuts.before(context, access.message(context, message.pk), attachments)
        _check_attachments(context, attachments, files.to_write(cut))
        _stop(context)
    cut = cuts.before(context, access.message(context, message.pk), attachments)
    number = _ever_said(context).filter(pk__lte=message.pk).count()
    with _moving(cut, journal.Kind.REWIND, number) as made:
        yield made


def _ever_said(context: Context) -> QuerySet[Message]:
    return Message.objects.filter(context=context, speaker=Message.Speaker.USER).order_by("pk")


def _check_unchanged(context: Context, seen: int | None) -> Run | None:
    """Read `context` again, and return the run that waits for a person, if there is one.

    Stopping that run can't be undone, so the caller first tries all that could be refused.
    """
    undoing.wait_for_others(context)
    context.refresh_from_db()
    waiting = check_not_working(context)
    if seen not in (None, context.revision):
        raise MovedOn
    return waiting


def _check_attachments(context: Context, paths: Sequence[str], writes: files.Writes) -> None:
    """Refuse what sending them would, once the files are written."""
    media.check_count(paths)
    written = {delta.path: delta.after for delta in writes.deltas}
    for path in paths:
        if normpath(path) not in written:
            media.blocks(context.workspace, [path])
        elif not written[normpath(path)]:
            raise Missing(f"{path} does not exist before that message, so it can't be attached.")


def _stop(context: Context) -> None:
    requests.stop_and_wait(context)
    context.refresh_from_db()
    if queue.unfinished(context.pk):
        raise Stale("The agent has yet to stop. Try again in a moment.")


@contextmanager
def _moving(
    cut: Cut, kind: journal.Kind, number: int, restored: Rewind | None = None
) -> Iterator[Rewind]:
    """Write the files and change the rows. The block runs in the transaction that commits both."""
    context, writes = cut.context, files.to_write(cut, restored)
    made = _describe(cut, writes, restored)
    writing: AbstractContextManager[None] = nullcontext()
    if writes.deltas:
        with _unless_moved_on(context):
            reviews.before_workspace_change(context.pk)
        writing = undoing.all_or_nothing(context, writes.deltas, {"rewind": str(made.pk)})
    with writing:
        size = quota.size(context.workspace) if writes.deltas else context.disk_bytes
        with _unless_moved_on(context) as made.revision:
            journal.note(context.pk, made.revision, kind, number=number)
            _change_rows(cut, made, restored)
            quota.record(context.pk, size)
            action = trail.Action.RESTORED if restored else trail.Action.REWOUND
            subject = f"From “{(restored or made).request}”"
            trail.record(
                context.owner, action, context, subject, "\n".join(paths_of(writes.deltas))
            )
            yield made


@contextmanager
def _unless_moved_on(context: Context) -> Iterator[int]:
    """Like `changing`, if nothing has changed since `context` was read."""
    with changing(context.pk) as revision:
        if revision != context.revision + 1:
            raise MovedOn
        context.revision = revision
        yield revision


def _describe(cut: Cut, writes: files.Writes, restored: Rewind | None) -> Rewind:
    first = cut.requests.first() or cut.messages.filter(speaker=Message.Speaker.USER).first()
    words = (first.text or first.attachments[0]) if first else ""
    # Every rewind's deltas end in the files as they are at its cut.
    deltas = writes.deltas + (snapshots.loads(restored.deltas_json) if restored else [])
    has_work = cut.runs.exists() or cut.edits.exists() or cut.uploads.exists()
    return Rewind(
        context=cut.context,
        after=cut.after,
        since=cut.since,
        message_ids=list(cut.all_messages.values_list("pk", flat=True)),
        request=Truncator(" ".join(words[:1000].split())).chars(REQUEST_CHARACTERS),
        deltas_json=snapshots.dumps(deltas),
        outside=list(outside.for_the_model(cut)),
        is_empty=not (first or writes.overwritten or cut.toggled or has_work),
    )


def _change_rows(cut: Cut, made: Rewind, restored: Rewind | None) -> None:
    context = cut.context
    has_own_title = context.title != rows.first_words(context)
    startable = [plan.pk for plan in context.plans.filter(status__in=Plan.STARTABLE, next=None)]
    if not restored and rows.was_planner(cut):
        context.role = Role.PLANNER
    made.former_json = rows.set_aside(cut, made.revision)
    made.save(force_insert=True)
    if restored:
        rows.bring_back(restored, made.revision)
    # The workspace may have changed while these could not be started.
    reviews.outdate(context.plans.exclude(pk__in=startable))
    plans.propose_again(context, made.revision)
    rows.refresh(context)
    context.title = context.title if has_own_title else rows.first_words(context)
    context.save(update_fields=["role", "title"])
    reviewers = Review.objects.filter(plan__context=context).values_list("reviewer", flat=True)
    alerts.on_commit(context.owner_id, *reviewers)

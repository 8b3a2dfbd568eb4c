"""Undo and redo, of a step or of a whole turn."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

from django.conf import settings

from apps.accounts.models import User
from apps.audit import trail
from apps.changes import following, groups
from apps.changes.models import Change, Update, deltas_of, paths_of, reversal_of
from apps.contexts import quota
from apps.contexts.models import Context, Message, Rewind
from apps.contexts.revisions import changing
from apps.contexts.services import add_system_message
from apps.errors import Refusal, Stale
from apps.plans.models import Plan, Step
from apps.plans.services import reviews
from apps.text import listing
from apps.workspaces import intents, snapshots
from apps.workspaces.snapshots import Delta, writing

_INTENT = "undo"


def undo(
    context: Context, user: User, *, step: Step | None = None, run_id: int | None = None
) -> list[str]:
    """Revert a step or a turn, by default the last turn not yet undone. Return the files."""
    following.catch_up(context)
    made = Change.objects.made_in(context).exclude(status=Change.Status.UNDONE)
    run_id = run_id or (None if step else made.values_list("run", flat=True).last())
    if not (changes := list(made.filter(pk__in=_ids(context, step, run_id)))):
        raise Stale("There is nothing to undo: that changed no file, or is undone already.")
    return _apply(context, user, changes, reversal_of(changes), Change.Status.UNDONE)


def redo(
    context: Context, user: User, *, step: Step | None = None, run_id: int | None = None
) -> list[str]:
    """Make undone changes again, by default those of the last undo. Return the files."""
    undone = Change.objects.made_in(context).filter(status=Change.Status.UNDONE)
    if step or run_id:
        changes = list(undone.filter(pk__in=_ids(context, step, run_id)))
    else:
        changes = list(undone.filter(revision=undone.order_by("-revision").values("revision")[:1]))
    if not changes:
        raise Stale("There is nothing to redo: that has not been undone.")
    return _apply(context, user, changes, deltas_of(changes), Change.Status.REDONE)


def restore(context: Context, user: User, change_id: int) -> list[str]:
    """Make the denied out-of-scope changes of this change's step after all. Return the files."""
    if user.needs_review:
        raise Refusal("Your group needs review, and these changes were outside the approved plan.")
    for group in groups.reverted(context):
        if any(change.pk == change_id for change in group.changes):
            return _apply(context, user, group.changes, group.deltas, Change.Status.REDONE)
    raise Stale("There is nothing to restore: that was not left out, or is restored already.")


def recover() -> None:
    """Take back every undo, redo, rewind, restore, update or edit that a crash cut off."""
    intents.recover(settings.AGENTCHAT_DATA_DIR, _INTENT, _take_back)


def before_writing(context: Context) -> None:
    """Call this inside `changing`, before a person's action writes to the workspace."""
    following.check_agent_is_idle(context)
    reviews.before_workspace_change(context.pk)


def wait_for_others(context: Context) -> None:
    """Let an undo or a rewind that is under way end, and take back one that was cut off."""
    intents.recover(settings.AGENTCHAT_DATA_DIR, f"{_INTENT}-{context.pk}", _take_back, wait=True)


@contextmanager
def all_or_nothing(
    context: Context, deltas: list[Delta], mark: intents.Facts, strict: Collection[str] = ()
) -> Iterator[None]:
    """Write the deltas, and take them back unless the block commits, even after a crash.

    `mark` tells whether it did: it names a Change and its old revision, or a Rewind, an Update or
    an edit to be stored.
    """
    data_dir, kind = settings.AGENTCHAT_DATA_DIR, f"{_INTENT}-{context.pk}"
    intent = {"context": str(context.pk), **mark}
    try:
        with intents.recording(data_dir, kind) as note:
            snapshots.apply(
                context.workspace,
                deltas,
                strict=strict,
                announce=lambda batch: note(intent | {"batch": batch.to_json()}),
            )
            yield
    except Exception as error:
        # A refusal tells the user itself that nothing was done.
        intents.recover(data_dir, kind, partial(_take_back, tells=not isinstance(error, Refusal)))
        raise


def _ids(context: Context, step: Step | None, run_id: int | None) -> list[int]:
    """Return the ids of a step's or a turn's changes. A resumed step has some in several turns."""
    in_turn = (group for group in groups.of(context) if run_id in (None, group.run_id))
    chosen = (group for group in in_turn if not step or step in group.steps)
    return [change.pk for group in chosen for change in group.changes]


def _apply(
    context: Context, user: User, changes: list[Change], deltas: list[Delta], status: Change.Status
) -> list[str]:
    strict = _shared_paths(context, changes, status) & {d.path for d in snapshots.net(deltas)}
    with changing(context.pk):
        before_writing(context)
    wait_for_others(context)
    changes[0].refresh_from_db(fields=["revision"])
    mark = {"change": changes[0].pk, "revision": changes[0].revision}
    with all_or_nothing(context, deltas, mark, strict):
        return _record(context, user, changes, deltas, status)


def _record(
    context: Context, user: User, changes: list[Change], deltas: list[Delta], status: Change.Status
) -> list[str]:
    """Store the new status. Until this commits, recovery takes the written files back."""
    size = quota.size(context.workspace)
    with changing(context.pk) as revision:
        rows = Change.objects.filter(pk__in=[change.pk for change in changes])
        if rows.exclude(rewound_by=None).exists():
            raise Stale("That work has just been rewound.")
        toggled = list(rows.exclude(status=status).only("toggled"))
        for change in toggled:
            change.toggled.append(revision)
        Change.objects.bulk_update(toggled, ["toggled"])
        rows.update(status=status, revision=revision)
        rows.filter(stray=Change.Stray.REVERTED).update(stray=Change.Stray.RESTORED)
        # Redraw the cards of their plans, whose reports say what is undone.
        ended = context.plans.exclude(status=Plan.Status.RUNNING)
        ended.filter(steps__context__tool_calls__changes__in=rows).update(revision=revision)
        quota.record(context.pk, size)
        action = trail.Action.UNDID if status == Change.Status.UNDONE else trail.Action.REDID
        paths = paths_of(deltas)
        trail.record(user, action, context, f"Changes to {listing(paths)}", "\n".join(paths))
    return paths


def _take_back(intent: intents.Facts, *, tells: bool = True) -> None:
    if rewind_id := intent.get("rewind"):
        what, is_committed = "A rewind or restore", Rewind.objects.filter(pk=rewind_id).exists()
    elif revision := intent.get("update"):
        updates = Update.objects.filter(context=intent["context"], revision__gt=revision)
        what, is_committed = "An update from the source", updates.exists()
    elif revision := intent.get("edit"):
        edits = Change.objects.filter(run__context=intent["context"], run__is_edit=True)
        stored = edits.filter(revision__gt=revision, deltas_json=intent["edited"])
        what, is_committed = "Saving a file", stored.exists()
    else:
        as_before = Change.objects.filter(pk=intent["change"], revision=intent["revision"])
        what, is_committed = "An undo or redo", not as_before.exists()
    if is_committed or not (context := Context.objects.filter(pk=intent["context"]).first()):
        return
    workspace, batch = context.workspace, writing.Batch.from_json(intent["batch"])
    with workspace.locked():
        left = writing.take_back(workspace, workspace.root, batch)
    if not (tells or left):
        return
    text = f"{what} was interrupted, and has been taken back."
    if left:
        text += f" These files have changed since, or can't be written: {listing(left)}."
    with changing(context.pk) as revision:
        add_system_message(context.pk, revision, Message.Topic.WARNING, shown=text)


def _shared_paths(context: Context, changes: list[Change], status: Change.Status) -> set[str]:
    """Return the paths that other changes also touch, in a way that makes order matter.

    Such a file may look undone or redone already only because of the other change. That has to be
    a conflict, or undoing the other change later would bring this one back.
    """
    first = {delta.path: change.pk for change in reversed(changes) for delta in change.deltas}
    shared = set()
    for other in Change.objects.made_in(context).exclude(pk__in=[change.pk for change in changes]):
        is_made = other.status != Change.Status.UNDONE
        for path in first.keys() & {delta.path for delta in other.deltas}:
            is_later = other.pk > first[path]
            if is_made if is_later else not is_made and status == Change.Status.REDONE:
                shared.add(path)
    return shared

"""The rows that say which call changed which files. `agent/calls/checkpoints.py` decides when.

Before an effect begins, the conversation's Baseline row notes it, with the files as they are. So
whoever takes the run over after a crash can still work out what it did.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet, Subquery

from apps import sql
from apps.changes.baseline import began_untracked
from apps.changes.edits import Edit
from apps.changes.models import Baseline, Change, Snapshot
from apps.contexts.models import Upload
from apps.contexts.revisions import in_turn
from apps.plans.models import Plan
from apps.runs.leases import Lease, LeaseLost
from apps.runs.models import Run, ToolCall
from apps.text import clean
from apps.tools import writing
from apps.tools.commands import EXECUTE_COMMAND
from apps.workspaces import snapshots
from apps.workspaces.snapshots import Delta


class Position(NamedTuple):
    base: str
    """The tree that was handed over. Blank if there is no Baseline row yet."""
    rules: str
    """The run's ignore rules. Blank until its first snapshot."""
    since: str
    """The last snapshot, if any command has been running since."""
    commands: list[int]
    """The ids of those commands."""
    edit: Edit | None
    """A file tool's call whose change has not been recorded."""


def position(lease: Lease) -> Position:
    if not (row := _position.first(lease.run_id, lease.generation)):
        raise LeaseLost
    base, latest, commands, edit, rules = row
    since = latest if commands else ""
    return Position(
        base or "", rules or "", since, commands or [], Edit.loads(edit) if edit else None
    )


@sql.Prepared
def _position(run_id: int, generation: int) -> QuerySet[Run, tuple[Any, ...]]:
    fields = (f"context__baseline__{name}" for name in ("tree", "latest", "working", "edit_json"))
    rules = Subquery(Snapshot.objects.filter(run=run_id).values("rules")[:1])
    held = Run.objects.filter(pk=run_id, generation=generation, status=Run.Status.RUNNING)
    return held.values_list(*fields, rules)


def record_snapshot(
    lease: Lease,
    old: Position,
    seen: snapshots.Snapshot,
    deltas: Sequence[Delta],
    commands: list[int],
    plan: Plan | None,
) -> Position:
    """Give the deltas to the commands that were running, and note which ones run from now on."""
    with lease.changing() if deltas else _unseen_write(lease) as revision:
        if not old.base:
            late = began_untracked(lease.context_id)
            Baseline.objects.create(context_id=lease.context_id, tree=seen.tree, late=late)
        if deltas:
            for calls, share in _attribute(deltas, old.commands).items():
                _add(share, calls[0].run_id, [call.pk for call in calls], revision)
        _update(lease, latest=seen.tree, working=commands)
        if plan or not old.rules:
            row = {"context_id": lease.context_id, "run_id": lease.run_id, "plan": plan}
            Snapshot.objects.create(**row, tree=seen.tree, rules=seen.rules)
    since = seen.tree if commands else ""
    return Position(old.base or seen.tree, seen.rules, since, commands, None)


def begin_edit(lease: Lease, edit: Edit) -> None:
    with _unseen_write(lease):
        _update(lease, edit_json=edit.dumps())


def end_edit(
    lease: Lease, edit: Edit, delta: Delta | None, is_ignored: bool, latest: str, revision: int
) -> None:
    """Store a file tool's Change. Moving to `latest` keeps it out of commands' diffs."""
    blob = delta.after.blob if delta and delta.after else ""
    if delta and not _uploads(lease.context_id, edit.call_id, clean(edit.path), blob):
        _add([delta], edit.run_id, [edit.call_id], revision, ignored=is_ignored)
    _update(lease, edit_json="", **({"latest": latest} if latest else {}))


def record_merge(
    lease: Lease,
    call: ToolCall,
    deltas: Sequence[Delta],
    out_of_scope: Sequence[Delta],
    latest: str,
) -> None:
    """Give a command the changes from its layer. `latest` is as for `end_edit`."""
    with lease.changing() as revision:
        if deltas:
            _add(deltas, call.run_id, [call.pk], revision)
        if out_of_scope:
            _add(out_of_scope, call.run_id, [call.pk], revision, stray=Change.Stray.HELD)
        if latest:
            _update(lease, latest=latest)


def unrecorded_call(call_id: int, deltas: Sequence[Delta]) -> ToolCall | None:
    """Return the call, unless `record_merge` has already given it these changes."""
    text = snapshots.dumps(deltas)
    return ToolCall.objects.filter(pk=call_id).exclude(changes__deltas_json=text).first()


def give_up(lease: Lease) -> None:
    """Forget the calls under way, so that a person's later changes are never given to them."""
    with lease.changing():
        _update(lease, working=[], edit_json="")


def _attribute(
    deltas: Sequence[Delta], call_ids: list[int]
) -> dict[tuple[ToolCall, ...], list[Delta]]:
    """Group the deltas by the calls that could have made them. A person's uploads are left out."""
    calls = list(ToolCall.objects.filter(pk__in=call_ids).select_related("context"))
    context = calls[0].context
    commands = tuple(call for call in calls if call.name == EXECUTE_COMMAND.name)
    # Earlier releases listed file tools here too, and a crash may have left one.
    by_target = {
        writing.target(call.name, call.arguments, context.workspace): (call,)
        for call in calls
        if call not in commands
    }
    since = min(call.started_at for call in calls if call.started_at)
    uploads = Upload.objects.filter(context=context.root_id, created_at__gte=since)
    uploaded = set(uploads.values_list("path", "blob"))
    groups = defaultdict(list)
    for delta in deltas:
        is_uploaded = (delta.path, delta.after.blob if delta.after else "") in uploaded
        if not is_uploaded and (authors := by_target.get(delta.path, commands)):
            groups[authors].append(delta)
    return groups


@sql.Prepared
def _uploads(context_id: UUID, call_id: int, path: str, blob: str) -> QuerySet[Upload, tuple[int]]:
    """The uploads of this very content since the call started. A deletion has no blob."""
    started = Subquery(ToolCall.objects.filter(pk=call_id).values("started_at"))
    found = Upload.objects.filter(context=context_id, path=path, blob=blob, created_at__gte=started)
    return found.values_list("pk")


@contextmanager
def _unseen_write(lease: Lease) -> Iterator[int]:
    """A transaction that changes nothing on any page, and so leaves the revision as it is."""
    with in_turn(), transaction.atomic():
        lease.renew()  # This raises LeaseLost after a takeover.
        yield 0


def _update(lease: Lease, **fields: object) -> None:
    sql.update(Baseline, {"context": lease.context_id}, **fields)


def _add(
    deltas: Sequence[Delta], run_id: int, call_ids: list[int], revision: int, **fields: object
) -> None:
    text = snapshots.dumps(deltas)
    change = Change.objects.create(run_id=run_id, deltas_json=text, revision=revision, **fields)
    change.calls.add(*call_ids)

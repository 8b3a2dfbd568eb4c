"""How a workspace differs from what was handed over."""

from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from django.conf import settings

from apps.accounts.models import User
from apps.changes import attached
from apps.changes.models import Baseline
from apps.contexts import copying, quota, services
from apps.contexts.attachments import ATTACHMENTS_FOLDER
from apps.contexts.models import Context
from apps.contexts.revisions import changing
from apps.runs.models import ToolCall
from apps.tools import TOOLS
from apps.workspaces import intents, snapshots
from apps.workspaces.environments import in_place
from apps.workspaces.snapshots import Delta, enclosing, outside
from apps.workspaces.sources.rules import unquoted

_COPY_INTENT = "copy"


class Pending(NamedTuple):
    """The changes, as the tab counts them and as every way out takes them."""

    tree: str
    deltas: list[Delta]
    attached: list[Delta]
    """The files that came with a message. They are in neither of the above."""


def create_context(owner: User, **options: Any) -> Context:
    """A source is its own baseline. Without one, it is all that is uploaded before work begins."""
    if not unquoted(options.get("source", "")):
        return services.create(owner, **options)
    context_id = uuid4()
    try:
        with intents.recording(settings.AGENTCHAT_DATA_DIR, _COPY_INTENT) as note:
            note({"context": str(context_id)})
            return _create_from_source(owner, context_id=context_id, **options)
    except Exception:
        remove_unfinished()
        raise


def remove_unfinished() -> None:
    """Remove what is left of each copy or first snapshot that was cut off."""
    intents.recover(settings.AGENTCHAT_DATA_DIR, _COPY_INTENT, _remove_unfinished)


def _remove_unfinished(intent: intents.Facts) -> None:
    row = Context.objects.filter(pk=intent["context"])
    # It is listed before its snapshot is done, so someone may have begun to use it.
    row.filter(baseline=None, runs=None, uploads=None).delete()
    if not row.exists():
        Context(pk=UUID(intent["context"])).workspace.delete()


def _create_from_source(owner: User, **options: Any) -> Context:
    with copying.reported(owner, options["source"]) as progress:
        context = services.create(owner, progress=progress, **options)
        try:
            progress("Recording the files")
            # What came from the source counts even if its own rules would ignore it.
            tree = snapshots.take(context.workspace, everything=True).tree
            outside.record_commits(context.workspace)
            folder = None if context.is_clone else Path(context.origin)
            enclosing.record_rules(context.workspace, folder)
            progress("Finishing")
        except BaseException:
            context.workspace.delete()
            context.delete()
            raise
    Baseline.objects.create(context=context, tree=tree)
    context.disk_bytes = quota.size(context.workspace)
    quota.record(context.pk, context.disk_bytes)
    return context


def tree_of(context: Context) -> str:
    """Return the files as they were handed over, or "" if that is not settled yet."""
    return Baseline.objects.filter(context=context).values_list("tree", flat=True).first() or ""


def pending(context: Context) -> Pending:
    in_place.check_idle(context.workspace)
    base = tree_of(context)
    tree = snapshots.take(context.workspace, keep=base).tree
    deltas = snapshots.between(context.workspace, base or tree, tree)
    if apart := _attached(context, base or tree, tree):
        tree = snapshots.changed(context.workspace, tree, [delta.reversed() for delta in apart])
    return Pending(tree, [delta for delta in deltas if delta not in apart], apart)


def _attached(context: Context, base: str, tree: str) -> list[Delta]:
    found = []
    for path in sorted(attached.paths(context)):
        before, after = (snapshots.version_in(context.workspace, t, path) for t in (base, tree))
        # Without a source, the baseline has what came with the first message.
        is_early = not context.source and path.startswith(f"{ATTACHMENTS_FOLDER}/")
        if after and (not before or (is_early and before == after)):
            found.append(Delta(path, None, after))
    return found


def note_taken_out(context: Context, tree: str) -> None:
    Baseline.objects.filter(context=context).update(taken_out=tree)


def began_untracked(context_id: UUID) -> bool:
    """Whether a conversation with no baseline has a source or edits from an earlier release."""
    effects = ToolCall.objects.filter(
        run__context=context_id, name__in=TOOLS, read_only=False, status=ToolCall.Status.DONE
    )
    return Context.objects.filter(pk=context_id).exclude(source="").exists() or effects.exists()


def is_late(context: Context) -> bool:
    """Whether the workspace may have changes from before its baseline, which no patch has."""
    late = Baseline.objects.filter(context=context).values_list("late", flat=True).first()
    return began_untracked(context.pk) if late is None else late


def move(context: Context, tree: str) -> None:
    """Make `tree` the new baseline, after Apply has written it to the source."""
    with changing(context.pk):
        Baseline.objects.filter(context=context).update(tree=tree, taken_out=tree)

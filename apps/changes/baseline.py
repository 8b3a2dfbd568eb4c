"""How a workspace differs from what was handed over."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from django.conf import settings

from apps.accounts.models import User
from apps.changes import following
from apps.changes.models import Baseline, Change, deltas_of
from apps.contexts import copying, services
from apps.contexts.attachments import ATTACHMENTS_FOLDER
from apps.contexts.models import Context, Message, Upload
from apps.contexts.revisions import changing
from apps.runs.models import ToolCall
from apps.text import clean
from apps.tools import TOOLS
from apps.workspaces import intents, snapshots
from apps.workspaces.environments import in_place
from apps.workspaces.snapshots import Delta, Version
from apps.workspaces.sources.rules import unquoted

_COPY_INTENT = "copy"


class Pending(NamedTuple):
    """The changes that the Changes tab counts, and that a patch, a push or Apply delivers."""

    tree: str
    deltas: list[Delta]
    attached: list[Delta]
    """The files that came with a message. They are left out of `tree` and `deltas`."""
    of_others: list[Delta]
    """From others' commits that were merged, and that the source's files don't have."""

    @property
    def against_source(self) -> list[Delta]:
        return snapshots.net([*self.of_others, *self.deltas])


def create_context(owner: User, **options: Any) -> Context:
    """Create a conversation. Its baseline is its source, or else its files at the first effect."""
    if not unquoted(options.get("source", "")):
        return services.create(owner, **options)
    tree, branch, options["context_id"] = "", "", uuid4()

    def take_snapshot(context: Context) -> None:
        nonlocal tree, branch
        branch = clean(context.workspace.branch() or "")
        progress("Recording the files")
        folder = None if context.is_clone else Path(context.origin)
        tree = snapshots.take_source(context.workspace, folder)
        progress("Finishing")

    try:
        with unfinished(options["context_id"]):
            with copying.reported(owner, options["source"]) as progress:
                made = services.create(owner, progress=progress, on_copied=take_snapshot, **options)
            Baseline.objects.create(context=made, tree=tree, branch=branch)
            return made
    except Exception:
        remove_unfinished()
        raise


@contextmanager
def unfinished(context_id: UUID) -> Iterator[None]:
    """If this block is cut off, `remove_unfinished` takes the workspace away."""
    with intents.recording(settings.AGENTCHAT_DATA_DIR, _COPY_INTENT) as note:
        note({"context": str(context_id)})
        yield


def remove_unfinished() -> None:
    """Remove what is left of each copy or first snapshot that was cut off."""
    intents.recover(settings.AGENTCHAT_DATA_DIR, _COPY_INTENT, _remove_unfinished)


def _remove_unfinished(intent: intents.Facts) -> None:
    row = Context.objects.filter(pk=intent["context"])
    # The conversation appears before its baseline is saved. Keep it if it has been used.
    row.filter(baseline=None, runs=None, uploads=None).delete()
    if not row.exists():
        Context(pk=UUID(intent["context"])).workspace.delete()


def tree_of(context: Context) -> str:
    """Return the files as they were handed over, or "" if that is not settled yet."""
    return Baseline.objects.filter(context=context).values_list("tree", flat=True).first() or ""


def pending(context: Context) -> Pending:
    following.catch_up(context)
    return as_followed(context)


def as_followed(context: Context) -> Pending:
    """Like `pending`, for a caller who has the mirror open, and so has caught up."""
    in_place.check_idle(context.workspace)
    row = Baseline.objects.filter(context=context).values_list("tree", "with_others").first()
    source, with_others = row or ("", "")
    base = with_others or source
    tree = snapshots.take(context.workspace, keep=base).tree
    deltas = snapshots.between(context.workspace, base or tree, tree)
    if attachments := _attached(context, base or tree, tree):
        tree = snapshots.changed(context.workspace, tree, [each.reversed() for each in attachments])
    left_out = [*attachments, *(_rewound_uploads(context) if deltas else [])]
    of_others = snapshots.between(context.workspace, source, base)
    return Pending(tree, [d for d in deltas if d not in left_out], attachments, of_others)


def _rewound_uploads(context: Context) -> list[Delta]:
    """Without a source, the baseline has the first uploads. Rewinding one is no deletion."""
    if context.source:
        return []
    rewound = Upload.objects.filter(context=context).exclude(rewound_by=None)
    deltas = (delta for upload in rewound for delta in snapshots.loads(upload.deltas_json))
    return [delta.reversed() for delta in deltas if not delta.before]


def _attached(context: Context, base: str, tree: str) -> list[Delta]:
    """Return the files that came with a message. They are for the model to read, not changes."""
    paths = sorted(_sent_with_messages(context))
    old, new = (snapshots.versions_in(context.workspace, each, paths) for each in (base, tree))
    found = []
    for path, version in new.items():
        # Without a source, the baseline has what came with the first message.
        is_early = not context.source and path.startswith(f"{ATTACHMENTS_FOLDER}/")
        if path not in old or (is_early and old[path] == version):
            found.append(Delta(path, None, version))
    return found


def _sent_with_messages(context: Context) -> set[str]:
    """Return the files that were uploaded for the message that names them, and for nothing else.

    Some of them may have replaced a file of the source, which only the baseline can tell.
    """
    uploaded: defaultdict[str, list[datetime]] = defaultdict(list)
    for upload in context.uploads.order_by("pk"):
        if upload.blob:
            uploaded[upload.path].append(upload.created_at)
        else:
            uploaded.pop(upload.path, None)
    if not uploaded:
        return set()
    # A rewound message leaves its attachments in the workspace, so it counts too.
    said = Message.objects.filter(context=context, speaker=Message.Speaker.USER)
    spans = defaultdict(list)
    previous = context.created_at
    for sent, names in said.order_by("created_at").values_list("created_at", "attachments"):
        for name in names:
            path = name.removeprefix("./")
            # Outside that folder, a file uploaded before the previous message is a project file.
            is_attachment = path.startswith(f"{ATTACHMENTS_FOLDER}/")
            spans[path].append((context.created_at if is_attachment else previous, sent))
        previous = sent
    found = {
        path
        for path, times in uploaded.items()
        if all(any(start <= time <= end for start, end in spans[path]) for time in times)
    }
    if not found:
        return found
    made = deltas_of(Change.objects.made_in(context).filter(ignored=False))
    return found - {delta.path for delta in made if not delta.before}


def note_taken_out(context: Context, tree: str) -> None:
    Baseline.objects.filter(context=context).update(taken_out=tree)


def began_untracked(context_id: UUID) -> bool:
    """Whether an earlier release, which kept no baseline, copied or edited the files."""
    effects = ToolCall.objects.filter(
        run__context=context_id, name__in=TOOLS, read_only=False, status=ToolCall.Status.DONE
    )
    return Context.objects.filter(pk=context_id).exclude(source="").exists() or effects.exists()


def is_late(context: Context) -> bool:
    """Whether the workspace may have changes from before its baseline, which no patch has."""
    late = Baseline.objects.filter(context=context).values_list("late", flat=True).first()
    return began_untracked(context.pk) if late is None else late


def move(context: Context, applied: Pending) -> None:
    """Make the pending files the new baseline, after Apply has written them to the source."""
    with changing(context.pk):
        row = Baseline.objects.get(context=context)
        row.tree, row.taken_out, row.with_others = applied.tree, applied.tree, ""
        ever = snapshots.net([*snapshots.loads(row.applied_json), *applied.deltas])
        row.applied_json = snapshots.dumps(ever)
        row.save(update_fields=["tree", "taken_out", "with_others", "applied_json"])


def ever_applied(context: Context, row: Baseline) -> list[Delta]:
    """Return all that Apply has written to the folder.

    Earlier releases recorded neither that nor the commit that they copied. Until the first update
    records both, a change was applied if the baseline has the version that it made.
    """
    recorded = snapshots.loads(row.applied_json)
    if row.source_commit or not context.applications.exists():
        return recorded
    made = deltas_of(Change.objects.made_in(context).filter(ignored=False))
    reached: dict[str, Version | None] = {
        **snapshots.versions_in(context.workspace, row.tree, {delta.path for delta in made}),
        **{delta.path: delta.before for delta in recorded},
    }
    first = {delta.path: delta.before for delta in reversed(made)}
    earlier = [d._replace(before=first[d.path]) for d in made if d.after == reached.get(d.path)]
    return snapshots.net([*earlier, *recorded])

"""Bringing the pending changes back to the source folder."""

from apps.accounts.models import User
from apps.audit import trail
from apps.changes import baseline
from apps.changes.models import paths_of
from apps.contexts.models import Context
from apps.delivery import backups, targets
from apps.delivery.models import Application
from apps.delivery.review import reviewed
from apps.errors import Refusal
from apps.text import listing
from apps.workspaces import snapshots


def apply(user: User, context: Context, tree: str) -> Application:
    """Write exactly the changes that were shown as `tree`, or on any conflict none of them."""
    target = targets.target(user, context)
    with backups.one_apply_at_a_time():
        pending = reviewed(context, tree)
        target.check([delta.path for delta in pending.deltas])
        resolved = snapshots.resolve(context.workspace, target.folder, pending.deltas, merge=False)
        backup = backups.take(target.folder, [delta.path for delta in resolved])
        try:
            snapshots.write(context.workspace, target.folder, resolved)
        except Refusal as refusal:
            kept = f" Its backup is {backup}." if backup else ""
            raise Refusal(f"Apply failed and was rolled back: {refusal}{kept}") from refusal
        baseline.move(context, pending.tree)
    paths = paths_of(pending.deltas)
    subject = f"{listing(paths)} to {target.folder}"
    trail.record(user, trail.Action.APPLIED, context, subject, "\n".join(paths))
    return context.applications.create(files=len(pending.deltas), backup=str(backup or ""))

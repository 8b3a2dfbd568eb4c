"""Holding a push or an Apply to the changes that its user saw."""

from apps.changes import baseline
from apps.changes.baseline import Pending
from apps.contexts.models import Context
from apps.errors import Refusal, Stale


def reviewed(context: Context, tree: str | None) -> Pending:
    """Return the pending changes. Refuse if there are none, or if they are not those of `tree`."""
    pending = baseline.pending(context)
    if tree is not None and tree != pending.tree:
        raise Stale("The workspace has changed since this diff was shown. Reload, and look again.")
    if not pending.deltas:
        raise Refusal("There are no changes to take out.")
    return pending

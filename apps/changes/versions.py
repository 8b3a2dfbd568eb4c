"""A file as it was earlier in a conversation."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.db.models import Q, QuerySet

from apps.changes.models import Change
from apps.contexts.models import Context
from apps.workspaces import snapshots
from apps.workspaces.snapshots import Delta, Version


def replaced_since(context: Context, path: str, revision: int) -> Version | None:
    """Return the first version that the file has had since, unless nothing has touched it."""
    is_later = Q(calls__created_revision__gte=revision) | Q(
        run__is_edit=True, revision__gt=revision
    )
    changes = Change.objects.made_in(context).filter(is_later)
    uploads = context.uploads.filter(revision__gt=revision).order_by("pk")
    # An upload that made a new file has stored nothing.
    replacing = ((when, d.before) for when, d in _deltas(uploads, path) if d.before)
    changing = ((when, d.before or d.after) for when, d in _deltas(changes, path))
    firsts = [*islice(replacing, 1), *islice(changing, 1)]
    return min(firsts, key=lambda first: first[0])[1] if firsts else None


def _deltas(rows: QuerySet[Any], path: str) -> Iterator[tuple[int, Delta]]:
    """Yield what these changes or uploads did to the file, each with its revision."""
    naming = rows.filter(deltas_json__contains=json.dumps(path))
    for revision, stored in naming.values_list("revision", "deltas_json").iterator():
        yield from ((revision, delta) for delta in snapshots.loads(stored) if delta.path == path)

"""A file as it was earlier in a conversation."""

import json

from django.db.models import Q

from apps.changes.models import Change
from apps.contexts.models import Context
from apps.workspaces.snapshots import Version


def replaced_since(context: Context, path: str, revision: int) -> Version | None:
    """Return the first version that the file has had since, unless no change has touched it."""
    is_later = Q(calls__created_revision__gte=revision) | Q(
        run__is_edit=True, revision__gt=revision
    )
    later = Change.objects.made_in(context).filter(is_later, deltas_json__contains=json.dumps(path))
    for change in later.iterator():
        for delta in change.deltas:
            if delta.path == path:
                return delta.before or delta.after
    return None

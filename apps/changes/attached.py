"""Files that came with a message. They are for the model to read, and are not changes."""

from collections import defaultdict
from datetime import datetime

from apps.changes.models import Change, deltas_of
from apps.contexts.attachments import ATTACHMENTS_FOLDER
from apps.contexts.models import Context, Message


def paths(context: Context) -> set[str]:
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
    said = context.messages.filter(speaker=Message.Speaker.USER).order_by("created_at")
    spans = defaultdict(list)
    previous = context.created_at
    for sent, names in said.values_list("created_at", "attachments"):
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

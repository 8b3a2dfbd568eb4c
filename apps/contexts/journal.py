"""What happens to a conversation from outside, where no other row keeps it. Replays read it."""

from uuid import UUID

from apps.contexts.models import Entry, to_wire
from apps.text import clean

Kind = Entry.Kind


def note(context_id: UUID, revision: int, kind: Kind, **details: object) -> None:
    """Call this in the transaction that makes the change, so that a refusal leaves no entry."""
    text = clean(to_wire(details))
    Entry.objects.create(context_id=context_id, revision=revision, kind=kind, details_json=text)


def is_latest(context_id: UUID, kind: Kind, **details: object) -> bool:
    entries = Entry.objects.filter(context=context_id, kind=kind)
    return entries.values_list("details_json", flat=True).last() == clean(to_wire(details))

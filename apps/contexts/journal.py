"""What happens to a conversation from outside, where no other row keeps it. Replays read it."""

from uuid import UUID

from django.db.models import QuerySet

from apps.contexts.models import Entry, to_wire
from apps.sql import Prepared
from apps.text import clean

Kind = Entry.Kind


def note(context_id: UUID, revision: int, kind: Kind, **details: object) -> None:
    """Call this in the transaction that makes the change, so that a refusal leaves no entry."""
    text = clean(to_wire(details))
    Entry(context_id=context_id, revision=revision, kind=kind, details_json=text).save()


def note_if_new(context_id: UUID, revision: int, kind: Kind, **details: object) -> None:
    if _latest.first(context_id, kind) != (clean(to_wire(details)),):
        note(context_id, revision, kind, **details)


@Prepared
def _latest(context_id: UUID, kind: str) -> QuerySet[Entry, tuple[str]]:
    return (
        Entry.objects.filter(context=context_id, kind=kind)
        .reverse()
        .values_list("details_json")[:1]
    )

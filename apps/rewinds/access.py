"""A conversation's messages that can be edited, and its rewinds that can be restored."""

from collections import defaultdict
from uuid import UUID

from django.db.models import QuerySet

from apps.contexts.models import Context, Message, Rewind
from apps.errors import Missing, Refusal, Stale


def message(context: Context, message_id: int) -> Message:
    if not (found := Message.objects.filter(context=context, pk=message_id).first()):
        raise Missing("There is no such message in this conversation.")
    if found.speaker != Message.Speaker.USER:
        raise Refusal("A conversation can be rewound only to one of your own messages.")
    if found.rewound_by:
        raise Stale("That message has been rewound already.")
    return found


def rewind(context: Context, rewind_id: UUID) -> Rewind:
    if not (found := context.rewinds.filter(pk=rewind_id).first()):
        raise Missing("There is no such rewind in this conversation.")
    if found.restored_revision:
        raise Stale("That part of the conversation has been restored already.")
    if found.after and found.after.rewound_by:
        raise Stale("The messages before that part have been rewound too. Restore those first.")
    return found


def restorable(context: Context) -> QuerySet[Rewind]:
    found = context.rewinds.filter(restored_revision=None, is_empty=False, after__rewound_by=None)
    return found.defer("message_ids", "former_json", "deltas_json")


def by_place(context: Context) -> defaultdict[int, list[Rewind]]:
    """Group the restorable ones by the user's message that took their place. 0 is for none yet."""
    said = context.messages.placed().filter(speaker=Message.Speaker.USER, raw_text="")
    places = list(said.values_list("revision", "id"))
    found = list(restorable(context))
    ends = Message.objects.filter(pk__in=[each.after_id for each in found])
    revisions = dict(ends.values_list("id", "revision"))
    grouped: defaultdict[int, list[Rewind]] = defaultdict(list)
    for each in found:
        end = (revisions[each.after_id], each.after_id) if each.after_id else (0, 0)
        grouped[next((place[1] for place in places if place > end), 0)].append(each)
    return grouped

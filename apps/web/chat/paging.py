"""The newest rows of a conversation's lists. A page loads the earlier ones when they are wanted."""

from dataclasses import dataclass
from typing import Generic, TypeVar
from uuid import UUID

from django.db.models import Model, Q, QuerySet

from apps.contexts.models import Context, Message, MessageQuerySet
from apps.runs.models import Question

SIZE = 50
Row = TypeVar("Row")
Stored = TypeVar("Stored", bound=Model)

# Which messages each list draws. Calls and their results have a list of their own.
MESSAGE_LISTS = {
    "messages": Q(speaker=Message.Speaker.SYSTEM)
    | Q(type__in=[Message.Type.PLAN, Message.Type.QUESTION])
    | Q(type=Message.Type.TEXT) & ~Q(speaker=Message.Speaker.ASSISTANT, text="", hidden=[]),
    "thoughts": ~Q(thinking=""),
    "narration": ~Q(hidden=[]),
}


@dataclass(frozen=True)
class Page(Generic[Row]):
    """`found` is oldest first, and has a row too many if there are earlier ones."""

    found: list[Row]

    @property
    def rows(self) -> list[Row]:
        return self.found[-SIZE:]

    @property
    def has_earlier(self) -> bool:
        return len(self.found) > SIZE

    @property
    def swap(self) -> str:
        """If rows are missing between these and those that a browser has, these replace them."""
        return "innerHTML" if self.has_earlier else "beforeend"


def newest(ordered: QuerySet[Stored]) -> list[Stored]:
    """Return the last rows, as many as a Page needs."""
    return list(ordered.reverse()[: SIZE + 1])[::-1]


def messages_of(context_id: UUID, revision: int) -> MessageQuerySet:
    """Rows made after that revision are left for the next update."""
    found = Message.objects.listed().filter(context=context_id, revision__lte=revision)
    # The card itself says Allowed or Denied.
    found = found.exclude(
        speaker=Message.Speaker.USER, raw_text__in=(Question.ALLOW, Question.DENY)
    )
    return found.defer("blocks_json").order_by("revision", "id")


def messages_before(context: Context, name: str, row_id: str) -> Page[Message]:
    placed = messages_of(context.pk, context.revision).placed()
    last = placed.get(pk=row_id)
    older = placed.filter(Q(revision__lt=last.revision) | Q(pk__lt=last.pk))
    return Page(newest(older.filter(MESSAGE_LISTS[name], revision__lte=last.revision)))

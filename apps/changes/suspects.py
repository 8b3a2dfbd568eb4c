"""Which steps a stray holds up: each one that had a command running when it came about."""

from typing import NamedTuple

from django.db.models import Q, QuerySet

from apps.changes.models import Change, ChangeQuerySet
from apps.contexts.models import Context
from apps.runs.models import Question, ToolCall


class Case(NamedTuple):
    """What goes on one card."""

    call: ToolCall
    """The first of the suspects to end, whose step asks."""
    changes: list[Change]


def hold_up(context: Context) -> bool:
    return bool(card(context)) or _unasked(context).exists()


def card(context: Context) -> Question | None:
    """The first that this step's context must see settled, whichever step asks."""
    concerns = Q(context=context) | Q(call__strays__calls__context=context)
    return _cards().filter(concerns).select_related("call").first()


def next_case(context: Context) -> Case | None:
    """Strays that are on no card, because none has been put yet or a Stop withdrew it."""
    if not (change := _unasked(context).first()):
        return None
    ended = change.calls.exclude(status__in=ToolCall.OPEN).select_related("context__step")
    call = ended.earliest("revision", "id")
    return Case(call, list(_unasked(call.context).filter(calls=call).distinct()))


def of(call: ToolCall) -> QuerySet[ToolCall]:
    """The commands that could have made what is on this call's card."""
    found = ToolCall.objects.filter(Q(pk=call.pk) | Q(changes__asked_by=call))
    return found.distinct().select_related("context__step")


def _unasked(context: Context) -> ChangeQuerySet:
    ended = context.tool_calls.exclude(status__in=ToolCall.OPEN)
    on_cards = _cards().filter(call__isnull=False).values("call")
    return Change.objects.undecided().filter(calls__in=ended).exclude(asked_by__in=on_cards)


def _cards() -> QuerySet[Question]:
    return Question.objects.unsettled(Question.About.STRAYS)

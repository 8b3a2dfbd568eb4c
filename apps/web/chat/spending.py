"""What a conversation or a run has taken, in money and in time."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from apps.runs.models import ModelCall, Run
from apps.sql import Prepared
from apps.text import dollars

_TOKENS = F("input_tokens") + F("cache_read_tokens") + F("cache_write_tokens") + F("output_tokens")
_TOTALS = {
    "usd": Sum("cost_usd", default=0),
    "tokens": Sum(_TOKENS, default=0),
    "unpriced": Count("pk", filter=Q(cost_usd=None, output_tokens__gt=0)),
    "estimates": Count("pk", filter=Q(is_estimate=True)),
}


class Costs(NamedTuple):
    conversation: str
    run: str


@dataclass(frozen=True)
class Completion:
    worked: timedelta
    waited: timedelta


def cost(calls: QuerySet[ModelCall]) -> str:
    """In dollars, in tokens if no model has a price, and "" if nothing has been used."""
    return _in_words([calls.aggregate(**_TOTALS).values()])


def costs(context_id: UUID, run: Run | None) -> Costs:
    """The same for a run and for its whole conversation, in one query."""
    totals = {is_its: sums for is_its, *sums in _totals(context_id, run.pk if run else 0)}
    return Costs(_in_words(totals.values()), _in_words([totals[True]]) if True in totals else "")


@Prepared
def _totals(context_id: UUID, run_id: int) -> QuerySet[ModelCall, Any]:
    calls = ModelCall.objects.filter(run__context=context_id).annotate(is_its=Q(run=run_id))
    return calls.values("is_its").annotate(**_TOTALS).values_list("is_its", *_TOTALS)


def _in_words(totals: Iterable[Iterable[Any]]) -> str:
    """Add up rows of `_TOTALS`."""
    usd, tokens, unpriced, estimates = map(sum, zip((0, 0, 0, 0), *totals, strict=True))
    if not usd:
        return f"{tokens:,} tokens" if tokens else ""
    return ("over " if unpriced else "about " if estimates else "") + dollars(float(usd))


def completion(run: Run, *, may_have_waited: bool = True) -> Completion:
    assert run.finished_at, "only a finished run has one"
    waited = _waited(run) if may_have_waited else timedelta()
    return Completion(run.finished_at - run.created_at - waited, waited)


def _waited(run: Run) -> timedelta:
    """For how long any question was open. An unanswered one counts until its asker went on."""
    went_on = run.model_calls.filter(
        context=OuterRef("context"), started_at__gt=OuterRef("card__created_at")
    ).order_by("id")
    closed_at = Coalesce("answered_at", Subquery(went_on.values("started_at")[:1]))
    total, counted_to = timedelta(), run.created_at
    for opened, closed in run.questions.values_list("card__created_at", closed_at):
        if closed and closed > counted_to:
            total += closed - max(opened, counted_to)
            counted_to = closed
    return total

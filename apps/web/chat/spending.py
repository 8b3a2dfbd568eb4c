"""What a conversation or a run has taken, in money and in time."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce

from apps.runs.models import ModelCallQuerySet, Run
from apps.text import dollars


@dataclass(frozen=True)
class Completion:
    worked: timedelta
    waited: timedelta
    cost: str


def cost(calls: ModelCallQuerySet) -> str:
    """In dollars, in tokens if no model has a price, and "" if nothing has been used."""
    usage = calls.usage()
    if not (usd := usage["cost_usd"]):
        tokens = usage["input_tokens"] + usage["output_tokens"]
        return f"{tokens:,} tokens" if tokens else ""
    is_partial = calls.filter(cost_usd=None, output_tokens__gt=0).exists()
    word = "over " if is_partial else "about " if usage["estimated"] else ""
    return word + dollars(usd)


def completion(run: Run) -> Completion:
    assert run.finished_at, "only a finished run has one"
    waited = _waited(run)
    return Completion(
        run.finished_at - run.created_at - waited, waited, cost(run.model_calls.all())
    )


def _waited(run: Run) -> timedelta:
    """For how long any question was open. One that got no answer was until its asker went on."""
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

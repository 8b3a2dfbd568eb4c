"""A conversation's status, which is derived from its runs and plans and never stored."""

from collections.abc import Sequence

from django.db.models import Case, Exists, OuterRef, Subquery, Value, When

from apps.contexts.models import Context, ContextQuerySet
from apps.plans.models import Plan
from apps.runs.models import Run


def with_status(contexts: ContextQuerySet) -> ContextQuerySet:
    """Add `status` and `outcome`. One query reads both, so they always agree."""
    runs = Run.objects.filter(context=OuterRef("pk"))
    proposed = Plan.objects.filter(context=OuterRef("pk"), status=Plan.Status.PROPOSED)
    return contexts.annotate(
        status=Case(
            When(
                Exists(runs.unfinished().exclude(status=Run.Status.WAITING)), then=Value("running")
            ),
            When(Exists(runs.unfinished()) | Exists(proposed), then=Value("waiting")),
            default=Value("idle"),
        ),
        outcome=Subquery(runs.exclude(outcome="").order_by("-id").values("outcome")[:1]),
    )


def noted(context: Context, runs: Sequence[Run]) -> Context:
    """The same for one conversation, from its latest runs. That is far cheaper to build."""
    if runs and runs[0].status != Run.Status.FINISHED:
        status = "waiting" if runs[0].status == Run.Status.WAITING else "running"
    else:
        proposed = (
            context.offers_plans and context.plans.filter(status=Plan.Status.PROPOSED).exists()
        )
        status = "waiting" if proposed else "idle"
    vars(context).update(status=status, outcome=next((r.outcome for r in runs if r.outcome), None))
    return context


def latest_runs(context: Context) -> list[Run]:
    """Only the latest can be unfinished, so two have both the status and the last outcome."""
    return list(context.runs.order_by("-id")[:2])

"""A conversation's status, which is derived from its runs and plans and never stored."""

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


def noted(context: Context, last_run: Run | None) -> Context:
    """Add the same `status` to a conversation whose last run is at hand."""
    if last_run and last_run.status != Run.Status.FINISHED:
        status = "waiting" if last_run.status == Run.Status.WAITING else "running"
    else:
        proposed = context.plans.filter(status=Plan.Status.PROPOSED)
        status = "waiting" if context.offers_plans and proposed.exists() else "idle"
    vars(context)["status"] = status
    return context

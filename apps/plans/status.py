"""A conversation's status, which is derived from its runs and plans and never stored."""

from django.db.models import Case, Exists, OuterRef, Subquery, Value, When

from apps.contexts.models import ContextQuerySet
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

"""A conversation's status, which is derived from its runs and plans and never stored."""

from uuid import UUID

from django.db.models import Case, Exists, OuterRef, QuerySet, Subquery, Value, When

from apps.contexts.models import Context, ContextQuerySet
from apps.errors import Missing
from apps.plans.models import Plan
from apps.runs.models import Run
from apps.sql import Prepared


def with_status(contexts: ContextQuerySet) -> ContextQuerySet:
    """Add `status` and `outcome`. One query reads both, so they always agree."""
    runs = Run.objects.filter(context=OuterRef("pk"), rewound_by=None)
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


def current(context: Context) -> Context:
    """Read a conversation again, with its status. One query does, so the row and status agree."""
    if not (found := _current.first(context.pk)):
        raise Missing("This conversation has been deleted.")
    return found


@Prepared
def _current(context_id: UUID) -> QuerySet[Context]:
    return with_status(Context.objects.filter(pk=context_id))

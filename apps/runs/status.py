"""A conversation's status, which is derived from its runs and never stored."""

from django.db.models import Case, Exists, OuterRef, Subquery, Value, When

from apps.contexts.models import ContextQuerySet
from apps.runs.models import Run


def with_status(contexts: ContextQuerySet) -> ContextQuerySet:
    """Add `status` and `outcome`. One query reads both, so they always agree."""
    runs = Run.objects.filter(context=OuterRef("pk"))
    return contexts.annotate(
        status=Case(When(Exists(runs.unfinished()), then=Value("running")), default=Value("idle")),
        outcome=Subquery(runs.exclude(outcome="").order_by("-id").values("outcome")[:1]),
    )

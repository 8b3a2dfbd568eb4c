"""Sums over model calls, in the database."""

from django.db.models import F, OuterRef, Q, Subquery, Sum

from apps.runs.models import ModelCall

PROMPT = F("input_tokens") + F("cache_read_tokens") + F("cache_write_tokens")
SPEND = {
    "usd": Sum("cost_usd"),
    "unpriced": Sum(PROMPT + F("output_tokens"), filter=Q(cost_usd=None), default=0),
}


def per_row(path: str) -> dict[str, Subquery]:
    """Annotations for a model that calls reach by `path`. A join would multiply its rows."""
    calls = ModelCall.objects.filter(**{path: OuterRef("pk")}).values(path)
    return {name: Subquery(calls.annotate(n=total).values("n")) for name, total in SPEND.items()}

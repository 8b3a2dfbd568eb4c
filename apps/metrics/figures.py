"""How measurements are summed up: percentiles, shares, costs and estimates."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple, Self

from django.db.models import F, OuterRef, Q, Subquery, Sum

from apps.errors import Refusal
from apps.runs.models import ModelCall
from apps.text import parsing

_HEDGE = re.compile(
    r"^(~|<|about|approx(imately|\.)?|around|less than|roughly|under|up to)\s*", re.IGNORECASE
)
_RANGE_START = re.compile(r"^[\d.]+\s*[a-z]{0,7}\s*(-|–|to )\s*")
_ONE = re.compile(r"^an? ")
TOOK = F("finished_at") - F("started_at")
PROMPT = F("input_tokens") + F("cache_read_tokens") + F("cache_write_tokens")
SPEND = {
    "usd": Sum("cost_usd"),
    "unpriced": Sum(PROMPT + F("output_tokens"), filter=Q(cost_usd=None), default=0),
}


class Spread(NamedTuple):
    """In seconds, by nearest rank, so each percentile is a value that was measured."""

    samples: int = 0
    p50: float | None = None
    p95: float | None = None

    @classmethod
    def of(cls, lengths: Iterable[timedelta | None] | Iterable[float]) -> Self:
        values: list[Any] = [length for length in lengths if length is not None]
        if not (n := len(values)):
            return cls()
        values.sort()
        ranked = (values[ceil(n * percent / 100) - 1] for percent in (50, 95))
        return cls(n, *(v.total_seconds() if isinstance(v, timedelta) else v for v in ranked))


class Share(NamedTuple):
    part: int
    whole: int

    @property
    def ratio(self) -> float | None:
        return self.part / self.whole if self.whole else None


@dataclass
class Spend:
    calls: int = 0
    usd: Decimal | None = None
    """None if no call had a price."""
    unpriced: int = 0
    """Tokens of models that have no price."""

    def add(self, calls: int, usd: Decimal | None, unpriced: int) -> None:
        self.calls += calls
        self.unpriced += unpriced
        if usd is not None:
            self.usd = (self.usd or 0) + usd


class Estimates(NamedTuple):
    """The model's estimates of time, against what the work took."""

    estimated: Spread
    actual: Spread
    overran: int

    @classmethod
    def of(cls, rows: Iterable[tuple[str, timedelta]]) -> Self:
        """Work whose estimate can't be read is left out of both sides."""
        read = ((estimated_seconds(text), took.total_seconds()) for text, took in rows)
        pairs = [(given, took) for given, took in read if given]
        return cls(
            Spread.of(given for given, _ in pairs),
            Spread.of(took for _, took in pairs),
            sum(took > given for given, took in pairs),
        )


@lru_cache(maxsize=1024)
def estimated_seconds(estimate: str) -> float | None:
    """A range counts as its upper end. A number with no unit could mean anything."""
    text = _RANGE_START.sub("", _ONE.sub("1 ", _HEDGE.sub("", estimate.strip())))
    with suppress(Refusal):
        if re.search("[a-zA-Z]", text):
            return float(parsing.length(text, timedelta(seconds=1)))
    return None


def cost_per_row(path: str) -> dict[str, Subquery]:
    """Annotations for a model that calls reach by `path`. A join would multiply its rows."""
    calls = ModelCall.objects.filter(**{path: OuterRef("pk")}).values(path)
    return {name: Subquery(calls.annotate(n=total).values("n")) for name, total in SPEND.items()}

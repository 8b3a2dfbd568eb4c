"""The model's estimates of time, against what the work took."""

import re
from collections.abc import Iterable
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple, Self

from apps.errors import Refusal
from apps.metrics.figures import Spread
from apps.text import parsing

_HEDGE = re.compile(
    r"^(~|<|about|approx(imately|\.)?|around|less than|roughly|under|up to)\s*", re.IGNORECASE
)
_RANGE_START = re.compile(r"^[\d.]+\s*[a-z]{0,7}\s*(-|–|to )\s*")
_ONE = re.compile(r"^an? ")


class Estimates(NamedTuple):
    estimated: Spread
    actual: Spread
    overran: int

    @classmethod
    def of(cls, rows: Iterable[tuple[str, timedelta]]) -> Self:
        """Work whose estimate can't be read is left out of both sides."""
        pairs = [(given, took.total_seconds()) for text, took in rows if (given := seconds(text))]
        return cls(
            Spread.of(given for given, _ in pairs),
            Spread.of(took for _, took in pairs),
            sum(took > given for given, took in pairs),
        )


@lru_cache(maxsize=1024)
def seconds(estimate: str) -> float | None:
    """A range counts as its upper end. A number with no unit could mean anything."""
    text = _RANGE_START.sub("", _ONE.sub("1 ", _HEDGE.sub("", estimate.strip())))
    try:
        return (
            float(parsing.length(text, timedelta(seconds=1)))
            if re.search("[a-zA-Z]", text)
            else None
        )
    except Refusal:
        return None

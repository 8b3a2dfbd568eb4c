"""The shapes in which measurements are summed up."""

from collections.abc import Iterable
from datetime import timedelta
from math import ceil
from typing import NamedTuple, Self


class Spread(NamedTuple):
    """In seconds, by nearest rank, so each percentile is a value that was measured."""

    samples: int = 0
    p50: float | None = None
    p95: float | None = None

    @classmethod
    def of(cls, lengths: Iterable[timedelta | float | None]) -> Self:
        known = (length for length in lengths if length is not None)
        values = sorted(v.total_seconds() if isinstance(v, timedelta) else v for v in known)
        if not (n := len(values)):
            return cls()
        return cls(n, values[ceil(n * 50 / 100) - 1], values[ceil(n * 95 / 100) - 1])


class Share(NamedTuple):
    part: int
    whole: int

    @property
    def ratio(self) -> float | None:
        return self.part / self.whole if self.whole else None

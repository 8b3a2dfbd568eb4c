"""The shapes in which measurements are summed up."""

from collections.abc import Iterable
from datetime import timedelta
from math import ceil
from typing import Any, NamedTuple, Self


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

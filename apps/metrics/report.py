"""Every figure of a period, from the database, so that all processes give the same ones."""

import json
from collections import defaultdict
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple, Self

from django.db.models import Case, Count, Expression, F, Max, Q, Sum, Value, When
from django.utils import timezone

from apps.contexts.models import Context, Message
from apps.errors import Refusal
from apps.metrics.figures import SPEND, TOOK, Estimates, Share, Spend, Spread
from apps.plans.models import Plan, Step
from apps.plans.services.progress import CUT_SHORT
from apps.runs.models import ModelCall, Outcome, WriteRetry

PERIODS = {"1": "24 hours", "7": "7 days", "30": "30 days", "90": "90 days"}
ABANDONED_AFTER = timedelta(hours=1)
TOKENS = ("input", "cache_read", "cache_write", "output")


class Phase(NamedTuple):
    duration: Spread
    first_token: Spread
    failed: int
    retries: int
    tokens: dict[str, int]

    @property
    def prompt_tokens(self) -> int:
        return sum(self.tokens.values()) - self.tokens["output"]


def _day_among(days: list[date]) -> Expression:
    """A call's day, by bisection. On SQLite, TruncDate would call Python for every row."""
    if not (half := len(days) // 2):
        return Value(days[0])
    midnight = timezone.make_aware(datetime.combine(days[half], time()))
    earlier = When(started_at__lt=midnight, then=_day_among(days[:half]))
    return Case(earlier, default=_day_among(days[half:]))


class Report:
    def __init__(self, length: timedelta) -> None:
        self.since = timezone.now() - length
        self._calls = ModelCall.objects.filter(started_at__gte=self.since)
        self._plans = Plan.objects.filter(created_at__gte=self.since)
        self._steps = Step.objects.filter(plan__created_at__gte=self.since, done_in=None)

    @classmethod
    def of_days(cls, days: str) -> Self:
        if days not in PERIODS:
            raise Refusal(f"days must be one of {', '.join(PERIODS)}.")
        return cls(timedelta(days=int(days)))

    @cached_property
    def days(self) -> list[date]:
        """In the current time zone, oldest first."""
        first = timezone.localdate(self.since)
        return [first + timedelta(n) for n in range((timezone.localdate() - first).days + 1)]

    @cached_property
    def phases(self) -> dict[str, Phase]:
        """Times are those of calls that ended with a reply, as a refusal is quick."""
        durations, first_tokens = defaultdict(list), defaultdict(list)
        answered = self._calls.exclude(stop_reason="")
        for phase, duration, first in answered.values_list("phase", "duration", "first_token"):
            durations[phase].append(duration)
            first_tokens[phase].append(first)
        totals = self._calls.values_list("phase").annotate(
            failed=Count("pk", filter=~Q(error="")),
            repeated=Count("pk", filter=Q(retries__gt=0)),
            **{kind: Sum(f"{kind}_tokens") for kind in TOKENS},
        )
        found = {
            phase: Phase(
                Spread.of(durations[phase]),
                Spread.of(first_tokens[phase]),
                failed,
                repeated,
                dict(zip(TOKENS, tokens, strict=True)),
            )
            for phase, failed, repeated, *tokens in totals
        }
        return {phase: found[phase] for phase in ModelCall.Phase.values if phase in found}

    @cached_property
    def tokens(self) -> dict[str, int]:
        return {kind: sum(phase.tokens[kind] for phase in self.phases.values()) for kind in TOKENS}

    @cached_property
    def cache_hits(self) -> Share:
        return Share(self.tokens["cache_read"], sum(p.prompt_tokens for p in self.phases.values()))

    @cached_property
    def _spend(self) -> list[tuple[date, str, int, Decimal | None, int]]:
        by_user = self._calls.values_list(_day_among(self.days), "context__owner__username")
        rows = by_user.annotate(calls=Count("pk"), **SPEND)
        return sorted(rows, key=lambda row: (-row[0].toordinal(), row[1]))

    def spend_by(self, label: str) -> dict[str, Spend]:
        """Return totals under a label, which may hold `{day}` and `{user}`. Latest days first."""
        totals: dict[str, Spend] = defaultdict(Spend)
        for day, user, calls, usd, unpriced in self._spend:
            totals[label.format(day=day, user=user)].add(calls, usd, unpriced)
        return totals

    @cached_property
    def planning_turns(self) -> Share:
        """A turn is a message from a user, other than the answer to a call's question."""
        # In this order, SQLite reads a message's later columns only if it is a user's.
        said = Message.objects.filter(speaker=Message.Speaker.USER, type=Message.Type.TEXT)
        turns = said.filter(
            context__in=Context.objects.filter(parent=None, updated_at__gte=self.since),
            created_at__gte=self.since,
        ).exclude(blocks_json="[]")
        asked = self._plans.filter(requested_at__gte=self.since).values("context", "requested_at")
        planned = asked.distinct().count()
        return Share(planned, max(turns.count(), planned))

    @cached_property
    def one_step_plans(self) -> Share:
        sizes = list(self._plans.annotate(size=Count("steps")).values_list("size", flat=True))
        return Share(sizes.count(1), len(sizes))

    @cached_property
    def fates(self) -> dict[str, int]:
        # A plan that comes long after one that nobody answered is a new start, not its revision.
        refined = Q(started_at=None) & (
            Q(next__created_at__lt=F("created_at") + ABANDONED_AFTER)
            | Q(next__edited=True)
            | (Q(next__isnull=False) & ~Q(feedback=""))
        )
        undecided = Q(started_at=None) & (Q(next=None) | ~refined)
        stale = Q(created_at__lt=timezone.now() - ABANDONED_AFTER)
        return self._plans.aggregate(
            executed=Count("started_at"),
            refined=Count("pk", filter=refined),
            abandoned=Count("pk", filter=undecided & stale),
            open=Count("pk", filter=undecided & ~stale),
        )

    @cached_property
    def steps(self) -> dict[str, int]:
        ends = (Step.Status.COMPLETED, Step.Status.FAILED, Step.Status.SKIPPED)
        stopped = Q(plan__status=Plan.Status.STOPPED, result=CUT_SHORT)
        return self._steps.exclude(stopped).aggregate(
            **{end.value: Count("pk", filter=Q(status=end)) for end in ends}
        )

    @cached_property
    def step_success(self) -> Share:
        return Share(self.steps["completed"], self.steps["completed"] + self.steps["failed"])

    @cached_property
    def estimates(self) -> dict[str, Estimates]:
        """A resumed plan is left out, as its time includes the pause."""
        plans = self._plans.filter(status=Plan.Status.COMPLETED).alias(n=Count("starts"))
        steps = self._steps.filter(status=Step.Status.COMPLETED).values_list("spec_json", TOOK)
        return {
            "plan": Estimates.of(plans.filter(n=1).values_list("estimated_time", TOOK)),
            "step": Estimates.of((json.loads(spec)["estimated_time"], t) for spec, t in steps),
        }

    @cached_property
    def latencies(self) -> dict[str, Spread]:
        to_card = self._plans.values_list(F("created_at") - F("requested_at"), flat=True)
        answered = self._plans.exclude(approver=None).filter(run__outcome=Outcome.COMPLETED)
        ends = answered.annotate(pressed=Max("starts__at")).values_list(
            "pressed", "run__finished_at"
        )
        return {
            "request_to_card": Spread.of(to_card),
            "execute_to_answer": Spread.of(end - start for start, end in ends if start and end),
        }

    @cached_property
    def persistence(self) -> dict[str, Spread]:
        timed = Q(write_seconds__gt=0, finished_at__isnull=False)
        return {
            name: Spread.of(rows.filter(timed).values_list("write_seconds", flat=True))
            for name, rows in (("step", self._steps), ("executor", self._plans))
        }

    @cached_property
    def write_retries(self) -> int:
        return WriteRetry.objects.filter(at__gte=self.since).count()

    @property
    def is_empty(self) -> bool:
        return not (self.phases or self.one_step_plans.whole or self.write_retries)

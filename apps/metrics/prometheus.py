"""`/metrics`: a report in Prometheus's terms.

Its figures are gauges: they fall as the period moves on, and when a conversation is deleted.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from apps.accounts.services import token_user
from apps.errors import Refusal
from apps.metrics.figures import Share, Spread
from apps.metrics.report import Report
from apps.runs.models import Run, WriteRetry

_EXPOSITION = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(frozen=True)
class Collector:
    report: Report

    def collect(self) -> Iterator[Metric]:
        yield from _model_calls(self.report)
        yield from _plans(self.report)
        yield _spreads("persistence_seconds", "Time in writes.", "part", self.report.persistence)
        runs = dict(Run.objects.unfinished().values_list("status").annotate(Count("pk")))
        now = {s: runs.get(s, 0) for s in Run.Status.values if s != Run.Status.FINISHED}
        yield _gauge("runs", "Runs that are unfinished now.", "status", now)
        yield CounterMetricFamily(
            "agentchat_write_retries", "Retries on a locked database.", WriteRetry.objects.count()
        )


def _model_calls(report: Report) -> Iterator[Metric]:
    def each(figure: str) -> dict[str, Any]:
        return {name: attrgetter(figure)(phase) for name, phase in report.phases.items()}

    yield _spreads("model_call_seconds", "Time to a whole reply.", "phase", each("duration"))
    yield _spreads("first_token_seconds", "Time to the first token.", "phase", each("first_token"))
    yield _gauge("model_replies", "Calls that gave a reply.", "phase", each("duration.samples"))
    yield _gauge("model_failures", "Calls that failed.", "phase", each("failed"))
    yield _gauge("model_retries", "Calls that were retries.", "phase", each("retries"))
    yield _gauge("prompt_tokens", "Tokens sent.", "phase", each("prompt_tokens"))
    yield _gauge("tokens", "Tokens sent and received.", "kind", report.tokens)
    yield _ratio("cache_hit", "Prompt tokens read from the cache.", report.cache_hits)
    by_user = report.spend_by("{user}")
    usd = {user: float(spend.usd or 0) for user, spend in by_user.items()}
    unpriced = {user: spend.unpriced for user, spend in by_user.items()}
    yield _gauge("spend_usd", "The cost of models with a price.", "user", usd)
    yield _gauge("unpriced_tokens", "Tokens of models with none.", "user", unpriced)


def _plans(report: Report) -> Iterator[Metric]:
    estimated = {name: pair.estimated for name, pair in report.estimates.items()}
    actual = {name: pair.actual for name, pair in report.estimates.items()}
    yield _gauge("plans", "Versions of plans.", "fate", report.fates)
    yield _gauge("steps", "Steps that ended.", "status", report.steps)
    yield _ratio("planning_turn", "Turns that made a plan.", report.planning_turns)
    yield _ratio("one_step_plan", "Plans with only one step.", report.one_step_plans)
    yield _ratio("step_success", "Steps that completed, of those that ran.", report.step_success)
    yield _spreads("plan_latency_seconds", "How long users waited.", "span", report.latencies)
    yield _spreads("estimated_seconds", "Estimates for completed work.", "of", estimated)
    yield _spreads("actual_seconds", "The time that the same work took.", "of", actual)


def _gauge(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"agentchat_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _ratio(name: str, about: str, share: Share) -> Metric:
    return GaugeMetricFamily(f"agentchat_{name}_ratio", about, share.ratio)


def _spreads(name: str, about: str, label: str, spreads: Mapping[str, Spread]) -> Metric:
    """Not a summary, whose count and sum must never fall."""
    family = GaugeMetricFamily(f"agentchat_{name}", about, labels=[label, "percentile"])
    for key, spread in spreads.items():
        for percentile, seconds in (("50", spread.p50), ("95", spread.p95)):
            if seconds is not None:
                family.add_metric([key, percentile], seconds)
    return family


@login_not_required
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    user = token_user(secret) if scheme.lower() == "bearer" else None
    if not (user and user.is_staff):
        return HttpResponse("This needs a staff member's API token.", "text/plain", 403)
    try:
        report = Report.of_days(request.GET.get("days", "1"))
    except Refusal as error:
        return HttpResponse(str(error), "text/plain", error.status)
    return HttpResponse(generate_latest(Collector(report)), _EXPOSITION)

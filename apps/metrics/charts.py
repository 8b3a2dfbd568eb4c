"""A report, as the tiles and bar charts of the dashboard."""

from collections.abc import Mapping
from typing import NamedTuple

from django.utils import timezone

from apps.metrics import formats
from apps.metrics.figures import Share, Spend, Spread
from apps.metrics.report import Report

MAX_SPEND_ROWS = 100


class Tile(NamedTuple):
    label: str
    value: str
    detail: str


class Row(NamedTuple):
    label: str
    cells: list[str]
    bars: list[float]
    """One length, or a p50 and a p95."""


class Chart(NamedTuple):
    title: str
    note: str
    columns: list[str]
    rows: list[Row]

    @property
    def longest(self) -> float:
        return max((bar for row in self.rows for bar in row.bars), default=0) or 1


def tiles(report: Report) -> list[Tile]:
    spend = report.spend_by("all").get("all", Spend())
    rest = f", {spend.unpriced:,} tokens with no price" if spend.unpriced else ""
    return [
        Tile("Spend", formats.dollars(spend.usd), f"{spend.calls:,} model calls{rest}"),
        _share("Cache hit rate", report.cache_hits, "prompt tokens"),
        _share("Turns with a plan", report.planning_turns, "turns"),
        _share("Plans of one step", report.one_step_plans, "plans"),
        _share("Step success", report.step_success, "steps that ran"),
        Tile("Write retries", f"{report.write_retries:,}", "on a locked database"),
    ]


def charts(report: Report) -> list[Chart]:
    phases = report.phases
    failed, retries = (sum(getattr(p, n) for p in phases.values()) for n in ("failed", "retries"))
    return [
        _spreads(
            "Model call duration",
            f"Calls that gave a reply. Failed: {failed:,}. Retries: {retries:,}.",
            {name: phase.duration for name, phase in phases.items()},
        ),
        _spreads(
            "Time to first token",
            "The first token may be one of thinking.",
            {name: phase.first_token for name, phase in phases.items()},
        ),
        _counts(
            "Plans",
            "Each version counts. One is abandoned after an hour with no decision.",
            report.fates,
        ),
        _counts(
            "Steps",
            "A step is skipped if it was unticked, or needed one that did not complete.",
            report.steps,
        ),
        _spreads(
            "Plan latency", "Execute to answer includes any wait for a person.", report.latencies
        ),
        _spreads(
            "Persistence time",
            "Database writes for each step, and for each plan’s executor.",
            report.persistence,
        ),
        _estimates(report),
        _counts("Tokens", "The first three make up the prompts.", report.tokens),
        *_spend_charts(report),
    ]


def _share(label: str, share: Share, what: str) -> Tile:
    return Tile(label, formats.percent(share.ratio), f"{share.part:,} of {share.whole:,} {what}")


def _label(name: str) -> str:
    return name.replace("sub_", "sub-").replace("_", " ").capitalize()


def _spreads(title: str, note: str, spreads: Mapping[str, Spread]) -> Chart:
    rows = [
        Row(_label(name), [formats.span(p50), formats.span(p95), f"{n:,}"], [p50 or 0, p95 or 0])
        for name, (n, p50, p95) in spreads.items()
        if n
    ]
    return Chart(title, note, ["p50", "p95", "Count"], rows)


def _counts(title: str, note: str, counts: Mapping[str, int]) -> Chart:
    whole = sum(counts.values())
    rows = [
        Row(_label(name), [f"{n:,}", formats.percent(n / whole)], [n])
        for name, n in counts.items()
        if whole
    ]
    return Chart(title, note, ["Count", "Share"], rows)


def _estimates(report: Report) -> Chart:
    spreads: dict[str, Spread] = {}
    overruns = []
    for name, (estimated, actual, overran) in report.estimates.items():
        spreads |= {f"{name}s, estimated": estimated, f"{name}s, actual": actual}
        overruns.append(f"{overran:,} of {actual.samples:,} {name}s")
    note = f"Completed work with an estimate. {' and '.join(overruns)} took longer."
    return _spreads("Estimated against actual time", note, spreads)


def _spend_charts(report: Report) -> list[Chart]:
    by_day = report.spend_by("{day}")
    every_day = {day: by_day.get(day, Spend()) for day in map(str, reversed(report.days))}
    note = f"Days in {timezone.get_current_timezone_name()}. The earliest is counted in part."
    by_user = sorted(_spend_rows(report.spend_by("{user}")), key=lambda row: -row.bars[0])
    return [
        Chart("Spend per day", note, ["Spend", "Calls"], _spend_rows(every_day) if by_day else []),
        _limited("Spend per user", "highest", by_user),
        _limited("Spend per user and day", "latest", _spend_rows(report.spend_by("{day} {user}"))),
    ]


def _limited(title: str, first: str, rows: list[Row]) -> Chart:
    which = f"{MAX_SPEND_ROWS} of {len(rows):,}" if len(rows) > MAX_SPEND_ROWS else "first"
    return Chart(title, f"The {first} {which}.", ["Spend", "Calls"], rows[:MAX_SPEND_ROWS])


def _spend_rows(totals: Mapping[str, Spend]) -> list[Row]:
    return [
        Row(label, [formats.spend(s.usd, s.unpriced), f"{s.calls:,}"], [float(s.usd or 0)])
        for label, s in totals.items()
    ]

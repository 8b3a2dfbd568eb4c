"""A report, as the tiles and bar charts of the dashboard."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import NamedTuple

from django.utils import timezone

from apps.metrics import formats
from apps.metrics.figures import Share, Spread
from apps.metrics.report import Report, Spend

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
    calls = sum(row.calls for row in report.spend)
    usd, unpriced = _total(report.spend)
    rest = f", {unpriced:,} tokens with no price" if unpriced else ""
    return [
        Tile("Spend", formats.dollars(usd), f"{calls:,} model calls{rest}"),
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
        _by_day(report),
        _by_user(report),
        _by_day_and_user(report),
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


def _by_day(report: Report) -> Chart:
    rows = {row.label: row for row in _spend(report.spend, lambda row: str(row.day))}
    days = map(str, reversed(report.days)) if rows else []
    every = [rows.get(day) or Row(day, [formats.UNKNOWN, "0"], [0]) for day in days]
    note = f"Days in {timezone.get_current_timezone_name()}. The earliest is counted in part."
    return Chart("Spend per day", note, ["Spend", "Calls"], every)


def _by_user(report: Report) -> Chart:
    rows = sorted(_spend(report.spend, lambda row: row.user), key=lambda row: -row.bars[0])
    return _limited("Spend per user", "highest", rows)


def _by_day_and_user(report: Report) -> Chart:
    rows = _spend(report.spend, lambda row: f"{row.day} {row.user}")
    return _limited("Spend per user and day", "latest", rows)


def _limited(title: str, first: str, rows: list[Row]) -> Chart:
    note = (
        f"The {first} {MAX_SPEND_ROWS} of {len(rows):,}."
        if rows[MAX_SPEND_ROWS:]
        else f"The {first} first."
    )
    return Chart(title, note, ["Spend", "Calls"], rows[:MAX_SPEND_ROWS])


def _spend(spend: list[Spend], label_of: Callable[[Spend], str]) -> list[Row]:
    groups = defaultdict(list)
    for row in spend:
        groups[label_of(row)].append(row)
    rows = []
    for label, group in groups.items():
        (usd, unpriced), calls = _total(group), sum(row.calls for row in group)
        rows.append(Row(label, [formats.spend(usd, unpriced), f"{calls:,}"], [float(usd or 0)]))
    return rows


def _total(spend: list[Spend]) -> tuple[Decimal | None, int]:
    priced = [row.usd for row in spend if row.usd is not None]
    return sum(priced, Decimal()) if priced else None, sum(row.unpriced for row in spend)

"""What the runs printed, as Markdown tables of medians."""

import statistics
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from benchmarks.rows import FEATURES, SCALED, Figure, Job, Row

Results = dict[Job, list[dict[str, Any]]]
"""Each repeat's figures. A run that failed has none."""


def targets(rows: list[Row], results: Results) -> str:
    lines = []
    for row in rows:
        ours, *others = (_shown(figure, results) for figure in row.figures)
        lines.append([row.work, ours, "; ".join(others), row.target, _verdict(row, results)])
    return _markdown(["Work", "agentchat", "Beside", "Reach", "Result"], lines)


def scaled(results: Results) -> str:
    if skipped := next((run["skipped"] for run in results[SCALED] if "skipped" in run), None):
        return f"Scaled mode is skipped, because {skipped}"
    if not (runs := [run["workers"] for run in results[SCALED] if run]):
        return "Scaled mode gave no result."
    columns = list(zip(*runs, strict=True))

    def line(name: str, shown: str, of: Callable[[dict[str, Any]], float | None]) -> list[str]:
        return [name, *(_cell(shown, map(of, loads)) for loads in columns)]

    lines = [
        line("Tool rounds a second", "{:.0f}", itemgetter("rounds_per_s")),
        line("Workers' CPU a round", "{:.1f} ms", itemgetter("worker_cpu_ms_per_round")),
    ]
    for name in sorted(runs[0][-1]["cores"], key=lambda name: name == "machine"):
        cores = ((load["cores"].get(name) for load in loads) for loads in columns)
        lines.append([f"Cores used: {name}", *(_cell("{:.2f}", each) for each in cores)])
    return _markdown(["Scaled mode", "One worker", "Two workers"], lines)


def features(results: Results) -> str:
    sizes = [[run["features"] for run in results[job] if run] for job in FEATURES]
    lines = [
        [name]
        + [
            _cell("{:,.0f} ms", (run[name].get(door, [None])[0] for run in runs))
            if runs
            else "no result"
            for door in ("page", "api")
            for runs in sizes
        ]
        for name in next((runs[0] for runs in sizes if runs), {})
    ]
    head = ["Feature", "Page", "Page, 10 times the size", "API", "API, 10 times the size"]
    return _markdown(head, lines) if lines else "The features gave no result."


def _markdown(head: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [head, ["---"] * len(head), *lines])


def _cell(shown: str, values: Iterable[float | None]) -> str:
    known = [value for value in values if value is not None]
    return shown.format(statistics.median(known)) if known else ""


def _median(figure: Figure, results: Results) -> float | None:
    values = [value for run in results[figure.job] if (value := run.get(figure.key)) is not None]
    return statistics.median(values) * figure.scale if values else None


def _incomplete(figure: Figure, results: Results) -> int:
    """How many runs failed, were cut short, or lost or reordered text."""
    return sum(
        run.get(figure.key) is None
        or not run.get("intact", True)
        or run.get("done") != run.get("rounds")
        for run in results[figure.job]
    )


def _shown(figure: Figure, results: Results) -> str:
    if (median := _median(figure, results)) is None:
        return "no result"
    count, runs = _incomplete(figure, results), len(results[figure.job])
    return figure.shown.format(median) + (f" ({count} of {runs} incomplete)" if count else "")


def _verdict(row: Row, results: Results) -> str:
    if _incomplete(row.ours, results):
        return "**missed**"
    values = [_median(figure, results) for figure in (row.ours, row.against) if figure]
    if None in values:
        return "unknown"
    return "met" if row.is_met(*values) else "**missed**"

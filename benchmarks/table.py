"""What the runs printed, as one Markdown table of medians."""

import statistics
from typing import Any

from benchmarks.rows import Figure, Job, Row

Results = dict[Job, list[dict[str, Any]]]
"""Each repeat's figures. A run that failed has none."""


def table(rows: list[Row], results: Results) -> str:
    lines = [["Work", "agentchat", "Beside", "Target", "Result"], ["---"] * 5]
    for row in rows:
        ours, *others = (_shown(figure, results) for figure in row.figures)
        lines.append([row.work, ours, "; ".join(others), row.target, _verdict(row, results)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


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
    if not row.is_met:
        return ""
    if _incomplete(row.ours, results):
        return "**missed**"
    values = [_median(figure, results) for figure in (row.ours, row.against) if figure]
    if None in values:
        return "unknown"
    return "met" if row.is_met(*values) else "**missed**"

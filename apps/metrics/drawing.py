"""Where a plan's steps go in its graph and on its timeline."""

from collections.abc import Iterator
from datetime import timedelta
from statistics import fmean
from typing import NamedTuple

from django.utils import timezone

from apps.plans.models import Step
from apps.plans.stages import stages

WIDTH, HEIGHT = 196, 44
_MARGIN, _BETWEEN_STAGES, _BETWEEN_STEPS = 2, 36, 10
_STAGES_ACROSS = 4


class Node(NamedTuple):
    step: Step
    x: int
    y: int
    after: str


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[str]
    """SVG paths."""
    width: int
    height: int
    node_width: int = WIDTH
    node_height: int = HEIGHT


class Bar(NamedTuple):
    step: Step
    start: float
    length: float
    """Both in percent of the timeline."""


class Timeline(NamedTuple):
    bars: list[Bar]
    ticks: list[timedelta]


def graph(steps: list[Step]) -> Graph:
    """Stages go across, or down if that makes the longer side the one that a page scrolls."""
    grouped = stages(steps)
    across = len(grouped) <= max(_STAGES_ACROSS, *map(len, grouped), 0)
    numbers = {step.spec.id: step.number for step in steps}
    nodes = {}
    for step, stage, place in _places(grouped):
        if across:
            x, y = stage * (WIDTH + _BETWEEN_STAGES), place * (HEIGHT + _BETWEEN_STEPS)
        else:
            x, y = place * (WIDTH + _BETWEEN_STEPS), stage * (HEIGHT + _BETWEEN_STAGES)
        after = ", ".join(map(str, sorted(numbers[id] for id in step.depends_on)))
        nodes[step.spec.id] = Node(step, x + _MARGIN, y + _MARGIN, after)
    return Graph(
        sorted(nodes.values(), key=lambda node: node.step.number),
        [_edge(nodes[id], to, across) for to in nodes.values() for id in to.step.depends_on],
        max((node.x for node in nodes.values()), default=0) + WIDTH + _MARGIN,
        max((node.y for node in nodes.values()), default=0) + HEIGHT + _MARGIN,
    )


def _places(grouped: list[list[Step]]) -> Iterator[tuple[Step, int, int]]:
    """Within a stage, steps follow the order of those that they need, so that few lines cross."""
    places: dict[str, int] = {}
    for stage, steps in enumerate(grouped):
        in_order = sorted(steps, key=lambda s: fmean([places[id] for id in s.depends_on] or [0]))
        for place, step in enumerate(in_order):
            places[step.spec.id] = place
            yield step, stage, place


def _edge(start: Node, end: Node, across: bool) -> str:
    """Straight past any stages in between, and then a curve into the step."""
    bend = _BETWEEN_STAGES // 2
    if across:
        x, y, to_x, to_y = start.x + WIDTH, start.y + HEIGHT // 2, end.x, end.y + HEIGHT // 2
        return f"M{x} {y}H{to_x - 2 * bend}c{bend} 0 {bend} {to_y - y} {2 * bend - 6} {to_y - y}h6"
    x, y, to_x, to_y = start.x + WIDTH // 2, start.y + HEIGHT, end.x + WIDTH // 2, end.y
    return f"M{x} {y}V{to_y - 2 * bend}c0 {bend} {to_x - x} {bend} {to_x - x} {2 * bend - 6}v6"


def timeline(steps: list[Step]) -> Timeline:
    """The steps that have started. One that is still running reaches to now."""
    now = timezone.now()
    spans = [(step, step.started_at, step.finished_at or now) for step in steps if step.started_at]
    if not spans:
        return Timeline([], [])
    zero = min(start for _, start, _ in spans)
    whole = max(max(end for _, _, end in spans) - zero, timedelta(milliseconds=1))
    bars = [
        Bar(s, (start - zero) / whole * 100, (end - start) / whole * 100) for s, start, end in spans
    ]
    return Timeline(bars, [whole * quarter / 4 for quarter in range(5)])

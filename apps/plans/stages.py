"""Grouping steps for display. A running step waits for its dependencies, not for a stage."""

from collections.abc import Iterable
from graphlib import TopologicalSorter

from apps.plans.models import Step


def stages(steps: Iterable[Step]) -> list[list[Step]]:
    """Group steps that don't depend on each other, each after all that it depends on."""
    by_id = {step.spec.id: step for step in steps}
    sorter = TopologicalSorter({id: step.depends_on for id, step in by_id.items()})
    sorter.prepare()
    found = []
    while ready := sorter.get_ready():
        found.append(sorted((by_id[id] for id in ready), key=lambda step: step.number))
        sorter.done(*ready)
    return found

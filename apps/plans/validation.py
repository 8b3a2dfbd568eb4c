"""Whether a proposal could run, and what it means once its defaults are filled in."""

from collections import Counter
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from apps.tools.base import Signature, ToolError
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import PlannedStep, Proposal

Tools = Mapping[str, Signature[Any]]
_MAX_FAULTS = 10


def checked(proposal: Proposal, tools: Tools, *, network: bool) -> Proposal:
    """Return the proposal in full, or raise a ToolError that names its faults."""
    steps = _filled_in(proposal.steps, tools)
    faults = list(_graph_faults(steps))
    for step in steps:
        faults += (f"Step {step.id}: {fault}" for fault in _tool_faults(step, tools, network))
    if faults:
        raise ToolError("\n".join(["The plan was not accepted.", *faults[:_MAX_FAULTS]]))
    return proposal.model_copy(update={"steps": steps})


def only_reads(proposal: Proposal, tools: Tools) -> bool:
    return all(
        not step.check and all(tools[name].read_only for name in step.tool_names)
        for step in proposal.steps
    )


def _filled_in(steps: list[PlannedStep], tools: Tools) -> list[PlannedStep]:
    ids = [step.id or str(number) for number, step in enumerate(steps, 1)]
    # A step that says nothing of its means may need any tool, and the card must say so.
    every_tool = [name for name, tool in tools.items() if tool.permissions]
    filled = []
    for index, step in enumerate(steps):
        after = ids[:index][-1:] if step.depends_on is None else step.depends_on
        names = None if step.calls else every_tool if step.tools is None else step.tools
        update = {"id": ids[index], "depends_on": list(dict.fromkeys(after)), "tools": names}
        filled.append(step.model_copy(update=update))
    return filled


def _graph_faults(steps: list[PlannedStep]) -> Iterator[str]:
    if not steps:
        yield "It has no steps."
    graph = {step.id: step.depends_on or [] for step in steps}
    if len(graph) < len(steps):
        counts = Counter(step.id for step in steps)
        yield f"Duplicate step ids: {', '.join(id for id in counts if counts[id] > 1)}."
        return
    for id, after in graph.items():
        yield from (f"Step {id} depends on an unknown step: {a}." for a in after if a not in graph)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield f"The dependencies form a cycle: {' -> '.join(error.args[1])}."


def _tool_faults(step: PlannedStep, tools: Tools, network: bool) -> Iterator[str]:
    for name in step.tool_names:
        if name not in tools:
            yield f"unknown tool {name!r}. A step can use: {', '.join(tools)}."
    if step.check and EXECUTE_COMMAND.name not in tools:
        yield "it has a check, but commands are off on this server."
    for call in step.calls:
        try:
            arguments = tools[call.tool].parse(call.arguments) if call.tool in tools else None
        except ToolError as error:
            yield str(error)
        else:
            if getattr(arguments, "network", False) and not network:
                yield "this user's commands may not use the network."

"""Validating a proposed plan, and filling in its defaults."""

import re
from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from apps.plans.placeholders import fields, marks
from apps.toolbox import Tools
from apps.tools.base import ToolError
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import PlannedCall, PlannedStep, Proposal
from apps.workspaces import paths

_MAX_FAULTS = 10


def coerced(proposal: Proposal, tools: Tools, root: Path = paths.FIXED_ROOT) -> Proposal:
    """Give each exact call the types of its tool's schema, and start each `writes` at `root`."""

    def call(given: PlannedCall) -> PlannedCall:
        if not (tool := tools.get(given.tool)):
            return given
        return given.model_copy(update={"arguments": tool.coerced(given.arguments)})

    def glob(given: str) -> str:
        # Brackets in `writes` match themselves without a backslash.
        return re.sub(r"\\([\[\]()])", r"\1", paths.relative_glob(root, given))

    def step(given: PlannedStep) -> PlannedStep:
        writes = given.writes and [glob(each) for each in given.writes]
        return given.model_copy(update={"calls": [*map(call, given.calls)], "writes": writes})

    return proposal.model_copy(update={"steps": [*map(step, proposal.steps)]})


def checked(proposal: Proposal, tools: Tools, *, network: bool) -> Proposal:
    """Return the proposal with its defaults, or raise a ToolError that names its faults."""
    steps = _with_defaults(proposal.steps, tools)
    faults = list(_graph_faults(steps))
    for step in steps:
        faults += (f"Step {step.id}: {fault}" for fault in _tool_faults(step, tools, network))
    if not faults and (count := len(fields.of(steps, tools))) > fields.MAX_FIELDS:
        faults.append(f"It has {count} placeholders, and the limit is {fields.MAX_FIELDS}.")
    if faults:
        raise ToolError("\n".join(["The plan was not accepted.", *faults[:_MAX_FAULTS]]))
    return proposal.model_copy(update={"steps": steps})


def only_reads(proposal: Proposal, tools: Tools) -> bool:
    return all(
        not step.check and all(name in tools and tools[name].read_only for name in step.tool_names)
        for step in proposal.steps
    )


def _with_defaults(steps: list[PlannedStep], tools: Tools) -> list[PlannedStep]:
    ids = [step.id or str(number) for number, step in enumerate(steps, 1)]
    # A step that names neither calls nor tools gets every workspace tool, and its card lists them.
    every_tool = [name for name, tool in tools.items() if tool.permissions and not tool.categories]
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
    for call in fields.places(step):
        try:
            _check_call(call, tools, network)
        except ToolError as error:
            yield str(error)


def _check_call(call: PlannedCall, tools: Tools, network: bool) -> None:
    """A placeholder fits any schema. Its value is checked when it is given."""
    uses = marks.uses(call.tool, call.arguments, fields.schema_of(call, tools))
    if not (tool := tools.get(call.tool)):
        return
    if not uses:
        tool.parse(call.arguments)
    for fault in tool.faults(call.arguments) if uses else []:
        if fault.about_names or not any(fields.concerns(fault, use) for use in uses):
            raise ToolError(f"Wrong arguments for {tool.name}: {fault}.")
    if tool is EXECUTE_COMMAND and not network:
        # A placeholder in `network` is a fault here. It counts as asking, since it may be true.
        asking = {"command": "true", "network": call.arguments.get("network")}
        if EXECUTE_COMMAND.faults(asking) or EXECUTE_COMMAND.parse(asking).network:
            raise ToolError("this user's commands may not use the network.")

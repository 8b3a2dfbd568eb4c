"""Validating a proposed plan, and filling in its defaults."""

import re
from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from apps.plans.placeholders import fields, marks
from apps.toolbox import Tools
from apps.tools.base import Location, ToolError
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import PlannedCall, PlannedStep, Proposal
from apps.workspaces import paths

_MAX_FAULTS = 10
_Fault = tuple[str, dict[Location, str]]
"""A sentence for the model, and what is wrong with each field that it is about."""


class InvalidPlan(ToolError):
    def __init__(self, faults: list[_Fault]) -> None:
        sentences = [sentence for sentence, _ in faults[:_MAX_FAULTS]]
        super().__init__("\n".join(["The plan was not accepted.", *sentences]))
        self.fields = {at: problem for _, found in faults for at, problem in found.items()}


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
    """Return the proposal with its defaults, or raise InvalidPlan, which names its faults."""
    steps = _with_defaults(proposal.steps, tools)
    faults = list(_graph_faults(steps))
    for index, step in enumerate(steps):
        for sentence, found in _tool_faults(step, tools, network):
            in_plan: dict[Location, str] = {("steps", index, *at): p for at, p in found.items()}
            faults.append((f"Step {step.id}: {sentence}", in_plan))
    if not faults and (count := len(fields.of(steps, tools))) > fields.MAX_FIELDS:
        problem = f"It has {count} placeholders, and the limit is {fields.MAX_FIELDS}."
        faults.append(_at(problem, "steps"))
    if faults:
        raise InvalidPlan(faults)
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


def _at(problem: str, *location: str | int) -> _Fault:
    return problem, {location: problem}


def _graph_faults(steps: list[PlannedStep]) -> Iterator[_Fault]:
    if not steps:
        yield _at("It has no steps.", "steps")
    graph = {step.id: step.depends_on or [] for step in steps}
    if len(graph) < len(steps):
        counts = Counter(step.id for step in steps)
        repeated = ", ".join(id for id in counts if counts[id] > 1)
        yield _at(f"Duplicate step ids: {repeated}.", "steps")
        return
    for index, (id, after) in enumerate(graph.items()):
        for unknown in (other for other in after if other not in graph):
            problem = f"Step {id} depends on an unknown step: {unknown}."
            yield _at(problem, "steps", index, "depends_on")
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        first = min(map(list(graph).index, cycle := error.args[1]))
        problem = f"The dependencies form a cycle: {' -> '.join(cycle)}."
        yield _at(problem, "steps", first, "depends_on")


def _tool_faults(step: PlannedStep, tools: Tools, network: bool) -> Iterator[_Fault]:
    called = [call.tool for call in step.calls]
    for name in step.tool_names:
        if name not in tools:
            at = ("calls", called.index(name), "tool") if called else ("tools",)
            yield _at(f"unknown tool {name!r}. A step can use: {', '.join(tools)}.", *at)
    if step.check and EXECUTE_COMMAND.name not in tools:
        yield _at("it has a check, but commands are off on this server.", "check")
    for index, call in enumerate(fields.places(step)):
        try:
            _check_call(call, tools, network)
        except ToolError as error:
            if index < len(called):
                found = _argument_faults(call, tools) or {(): str(error)}
                yield str(error), {("calls", index, *at): p for at, p in found.items()}
            else:
                yield _at(str(error), "commands" if call.tool == marks.PROSE else "check")


def _argument_faults(call: PlannedCall, tools: Tools) -> dict[Location, str]:
    """Return what is wrong with each argument, but for those that still hold a placeholder."""
    unfilled = {n for n, v in call.arguments.items() if marks.lacks_values(call.tool, {n: v})}
    return {
        ("arguments", *fault.location): fault.problem
        for fault in (tools[call.tool].faults(call.arguments) if call.tool in tools else [])
        if fault.about_names or unfilled.isdisjoint(fault.location[:1])
    }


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

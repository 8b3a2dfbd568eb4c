"""The fields of each part of the editor: the plan as a whole, a step, and the form's values."""

from collections.abc import Sequence

from django.utils.text import Truncator

from apps.plans import wording
from apps.plans.placeholders.fields import Field
from apps.toolbox import Tools
from apps.tools.base import Location
from apps.web.plan_editor import arguments
from apps.web.plan_editor.draft import Draft, Step
from apps.web.plan_editor.inputs import Choice, Group, Input, Lines, Scope, Tick, Ticks
from apps.web.plan_form import widgets

_EACH_LINE = "One on each line"
_KINDS = [(True, "Exact calls"), (False, "An agent")]


def of_plan(draft: Draft) -> list[Input | Group]:
    return [
        Input(("goal",), "Goal", draft.goal, is_long=True),
        Input(("strategy",), "Strategy", draft.strategy, is_long=True),
        Input(("estimated_time",), "Estimate", draft.estimated_time),
        Lines(("risks",), "Risks", draft.risks, help=_EACH_LINE),
        Lines(("prerequisites",), "Prerequisites", draft.prerequisites, help=_EACH_LINE),
    ]


def of_values(draft: Draft, placeholders: Sequence[Field]) -> list[Input | Group]:
    found: list[Input | Group] = []
    for field in placeholders:
        name, kind = field["name"], field["kind"]
        typed = widgets.as_typed(field, draft.values.get(name)) or None
        help = widgets.HELP.get(kind, "") if kind not in ("moment", "time") else "In your time zone"
        is_long = kind in widgets.AREAS
        found.append(
            Input(("values", name), wording.label(name), typed, help=help, is_long=is_long)
        )
    return found


def of_step(draft: Draft, index: int, tools: Tools) -> list[Input | Group]:
    step, at = draft.steps[index], ("steps", index)
    others = [
        (other.id, f"{number}. {Truncator(other.action).chars(60)}")
        for number, other in enumerate(draft.steps, 1)
        if other is not step
    ]
    after = Ticks((*at, "depends_on"), "Comes after", step.depends_on, others)
    rest: list[Input | Group] = [
        Input((*at, "rationale"), "Rationale", step.rationale, is_long=True),
        Input((*at, "estimated_time"), "Estimate", step.estimated_time),
    ]
    help = "A command that must succeed when the step is done. Leave it empty for none."
    return [
        Input((*at, "action"), "Action", step.action, is_long=True),
        Choice((*at, "is_exact"), "Done by", step.is_exact, _KINDS, redraws=True),
        *(_calls(step, at, tools) if step.is_exact else _agent(step, at, tools)),
        Input((*at, "check"), "Check", step.check, help=help, is_code=True, is_long=True),
        *([after] if others else []),
        Group("More about this step", rest, is_folded=True),
    ]


def _calls(step: Step, at: Location, tools: Tools) -> list[Input | Group]:
    several, names = len(step.calls) > 1, [(name, name) for name in tools]
    calls: list[Input | Group] = []
    for position, call in enumerate(step.calls):
        path = (*at, "calls", position)
        tool = Choice((*path, "tool"), "Tool", call.tool, names, redraws=True, is_code=True)
        fields = arguments.of_call(call, (*path, "arguments"), tools)
        calls.append(
            Group(f"Call {position + 1}", [tool, *fields], removes=path if several else ())
        )
    parallel = Tick((*at, "parallel"), "Run the calls side by side", step.parallel)
    return [
        Group("Calls", calls, adds_to=(*at, "calls"), add_label="Add a call"),
        *([parallel] if several else []),
    ]


def _agent(step: Step, at: Location, tools: Tools) -> list[Input | Group]:
    globs, prefixes = "Globs, one on each line", "How each command begins, one on each line"
    return [
        Ticks((*at, "tools"), "Agent’s tools", step.tools, [(n, n) for n in tools], is_code=True),
        Scope((*at, "writes"), "May change", step.writes, help=globs, is_code=True),
        Scope((*at, "commands"), "May run", step.commands, help=prefixes, is_code=True),
        Tick((*at, "complex"), "Use the strongest model", step.complex),
    ]

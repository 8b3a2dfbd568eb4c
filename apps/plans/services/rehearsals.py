"""Rehearse: which of a plan's steps can be tried, asking for that, and whether it still holds."""

import hashlib
import json
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypedDict

from apps import toolbox
from apps.contexts import journal
from apps.contexts.revisions import changing
from apps.errors import BadValues, Refusal, Stale
from apps.plans import keeping
from apps.plans.models import Plan, Rehearsal, Step
from apps.plans.placeholders.filling import Filler
from apps.plans.stages import stages
from apps.plans.terms import Terms
from apps.runs.models import ToolCall
from apps.runs.services import allowances, queue
from apps.text import listing
from apps.toolbox import Tools
from apps.tools import TOOLS
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import PlannedStep

NotRun = Literal["untried", "skipped", "kept"]
"""Execute would run an untried step. It would not run one that is left out, or done already."""


class Outcome(TypedDict):
    """How one step fared. `Rehearsal.steps` is a list of these."""

    number: int
    status: Literal["passed", "failed"] | NotRun
    note: str
    """Why it was not tried, or which part of it was not."""
    output: str
    check: str
    check_status: Literal["unchecked", "pending", "passed", "failed"]
    check_exit_code: int | None
    check_output: str


class Part(NamedTuple):
    """What a rehearsal does with one step."""

    step: Step
    spec: PlannedStep | None
    """What to run, or None if it can't be tried."""
    note: str = ""
    blocks: bool = True
    """If it isn't tried: whether the steps that need it would then find the wrong files."""
    status: NotRun = "untried"


def parts(plan: Plan, given: Terms, tools: Tools) -> list[Part]:
    """Go through the steps in their order. Only calls of `tools` that stay in the workspace run."""
    steps = list(plan.steps.select_related("earlier__plan"))
    filled = {s: _filled(s, given, tools) for s in steps if s.spec.id not in given.skip}
    undone = keeping.undone_calls(keeping.earlier_steps(steps)).values()
    kept = keeping.Keeping({s: spec for s, spec in filled.items() if spec}, steps, undone)
    found: dict[str, Part] = {}
    needs: dict[str, set[str]] = {}
    for step in (step for stage in stages(steps) for step in stage):
        earlier = [found[id] for id in step.depends_on]
        # A step that isn't tried passes its own dependencies on.
        after = set().union(*({p.spec.id} if p.spec else needs[p.step.spec.id] for p in earlier))
        if step in kept.done:
            part = Part(step, None, "It is done already.", blocks=False, status="kept")
        elif step not in filled or any(p.status == "skipped" for p in earlier):
            part = Part(step, None, "It is left out.", status="skipped")
        elif lacking := [p.step.number for p in earlier if not p.spec and p.blocks]:
            part = Part(step, None, f"It needs step {min(lacking)}.")
        elif spec := filled[step]:
            spec = spec.model_copy(update={"depends_on": sorted(after)})
            part = _part(step, spec, kept.calls.get(step, []), tools)
        else:
            part = Part(step, None, "It needs its details filled in.")
        found[step.spec.id], needs[step.spec.id] = part, after
    return sorted(found.values(), key=lambda part: part.step.number)


def _filled(step: Step, given: Terms, tools: Tools) -> PlannedStep | None:
    if not (plan := step.plan).placeholders:
        return step.as_proposed
    filler = Filler(given.values, tools, plan.zone, plan.context.workspace)
    spec = filler.step(step.as_proposed)
    return None if filler.errors else spec


def _part(step: Step, spec: PlannedStep, kept: Sequence[ToolCall], tools: Tools) -> Part:
    """`kept` are the effects that an earlier version made, which Execute would not repeat."""
    check = spec.check if EXECUTE_COMMAND.name in tools else ""
    if not spec.calls:
        may_write = any(name in TOOLS and not TOOLS[name].read_only for name in spec.tool_names)
        if check and not may_write:
            return Part(step, spec, "Only its check, as an agent does the rest.")
        return Part(step, None, "An agent does it, and a rehearsal calls no model.", may_write)
    made = {call.tool_use_id for call in kept if call.status == ToolCall.Status.DONE}
    left = [call for number, call in enumerate(spec.calls) if f"call-{number}" not in made]
    calls = [call for call in left if call.tool in TOOLS]
    if not calls and not spec.check:
        return Part(step, None, "It has nothing to do in the workspace.", blocks=False)
    commands = (call for call in calls if call.tool == EXECUTE_COMMAND.name)
    if any(EXECUTE_COMMAND.parse(call.arguments).network for call in commands):
        return Part(step, None, "It needs the network.")
    if {call.tool for call in calls} - tools.keys() or not (calls or check):
        return Part(step, None, "This server can't run it with no effect outside.", bool(calls))
    omitted = sorted({call.tool for call in left} - TOOLS.keys())
    omitted += ["its check, which this server can't rehearse"] if spec.check and not check else []
    note = f"Without {listing(omitted)}." if omitted else ""
    return Part(step, spec.model_copy(update={"calls": calls, "check": check}), note)


def _digest(found: Sequence[Part]) -> str:
    specs = [part.spec.model_dump(exclude={"action"}) for part in found if part.spec]
    return hashlib.sha256(json.dumps(specs, sort_keys=True).encode()).hexdigest()


def can_rehearse(steps: Sequence[Step]) -> bool:
    """Whether Rehearse is worth offering: some exact step works on the workspace."""
    return any(call.tool in TOOLS for step in steps for call in step.spec.calls)


def request(plan: Plan, given: Terms) -> None:
    """Start a run that rehearses the plan, in place of its last rehearsal."""
    given = Terms(given.skip, given.values)  # it costs nothing, so it has no budget
    with changing(plan.context_id) as revision:
        plan.refresh_from_db()
        plan.check_proposed()
        if queue.unfinished(plan.context_id):
            raise Stale("The agent hasn't finished in this conversation. Wait for it, or stop it.")
        allowances.check_runs(plan.context.owner)
        _check_terms(plan, given)
        found = parts(plan, given, toolbox.of(plan.context.owner_id))
        if not any(part.spec for part in found):
            why = " ".join(f"Step {part.step.number}: {part.note}" for part in found[:3])
            raise Refusal(f"No step can be rehearsed. {why}")
        Rehearsal.objects.filter(plan=plan).delete()
        Rehearsal.objects.create(
            plan=plan,
            terms_json=given.as_json(),
            digest=_digest(found),
            workspace_changes=plan.workspace_changes,
        )
        Plan.objects.filter(pk=plan.pk).update(revision=revision)
        details = {"plan": str(plan.pk), **given.as_dict()}
        journal.note(plan.context_id, revision, journal.Kind.REHEARSE, **details)
        queue.start(plan.context_id)


def _check_terms(plan: Plan, given: Terms) -> None:
    """Refuse what Execute would refuse, except a value that is still missing."""
    specs = [step.as_proposed for step in plan.steps.all()]
    if unknown := set(given.skip) - {spec.id for spec in specs}:
        raise Refusal(f"The plan has no step {min(unknown)[:64]!r} to skip.")
    filler = Filler.for_plan(plan, given.values)
    for spec in specs:
        if plan.placeholders and spec.id not in given.skip:
            filler.step(spec)
    names = (field["name"] for field in plan.placeholders)
    missing = {name for name in names if given.values.get(name) in (None, "")}
    if errors := {name: error for name, error in filler.errors.items() if name not in missing}:
        raise BadValues(errors)


def outdated(rehearsal: Rehearsal, given: Terms | None = None) -> str:
    """Say why it no longer shows what Execute would do, or return "".

    Without `given`, only the terms under review can be compared.
    """
    plan = rehearsal.plan
    if plan.status != Plan.Status.PROPOSED:
        return "The plan has a newer version."
    if rehearsal.workspace_changes != plan.workspace_changes:
        return "The workspace has changed since."
    given = Terms.under_review(plan) if plan.terms_digest else given
    if given and rehearsal.digest != _digest(parts(plan, given, toolbox.of(plan.context.owner_id))):
        return "It had other values or steps."
    return ""

"""Rehearsing a proposed plan: a trial of its exact steps in a double of the workspace."""

import asyncio
import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from django.conf import settings

from apps.agent import lifecycle
from apps.agent.agent import Agent
from apps.agent.calls import readiness
from apps.agent.calls.approvals import DIFF_CHARACTERS
from apps.agent.database import db
from apps.agent.plans import trial
from apps.agent.prompt import prompts
from apps.changes import baseline
from apps.contexts import journal
from apps.contexts.models import Message
from apps.contexts.services import add_system_message
from apps.errors import Refusal
from apps.plans.models import Plan, Rehearsal, Step
from apps.plans.services import rehearsals
from apps.plans.services.rehearsals import Outcome, Part
from apps.plans.terms import Terms
from apps.runs.leases import Lease
from apps.runs.models import ToolCall
from apps.text import clean, shorten
from apps.tools.commands import EXECUTE_COMMAND
from apps.workspaces import reserve
from apps.workspaces.layers import doubles
from apps.workspaces.threads import to_the_end

_OUTPUT_CHARACTERS = 4000
_NOTE_CHARACTERS = 12_000
Fields = dict[str, Any]


async def carry_out(agent: Agent, rehearsal_id: int) -> None:
    """Rehearse and store the result, unless the plan is executed or replaced meanwhile."""
    wanted = Rehearsal.objects.filter(pk=rehearsal_id, plan__status=Plan.Status.PROPOSED)
    work = asyncio.create_task(agent.world.rehearse(partial(_try, agent, rehearsal_id)))
    work.add_done_callback(lambda _: agent.nudged.set())
    try:
        while not work.done() and await db(wanted.exists):
            await agent.nudged.wait()
            agent.nudged.clear()
        if work.done():
            await db(_store, agent.lease, rehearsal_id, work.result())
        else:
            await db(give_up, agent.lease)
    finally:
        await lifecycle.cancel(work)


async def _try(agent: Agent, rehearsal_id: int) -> Fields:
    await readiness.wait(agent)
    rights, real = agent.rights, agent.context.workspace
    parts, base = await db(_parts, agent, rehearsal_id), await db(baseline.tree_of, agent.context)
    tried = [part for part in parts if part.spec]
    sandbox = doubles.InPlaceOf(real, rights.sandbox) if rights.sandbox else None
    world = trial.Surroundings(real, sandbox, rights.project.variables if rights.project else {})
    try:
        reserve.check_room(settings.AGENTCHAT_DATA_DIR, rights.conversation.disk_bytes)
        async with trial.opened(world, base) as double:
            await to_the_end(doubles.make, real, double.workspace)
            ran = await double.run([part.spec for part in tried if part.spec])
            diff = clean(await double.diff())
    except (Refusal, OSError) as error:
        return {"status": Rehearsal.Status.FAILED, "problem": clean(str(error))}
    results = {part.step.number: result for part, result in zip(tried, ran, strict=True)}
    steps = [_outcome(part, *results.get(part.step.number, (None, []))) for part in parts]
    statuses = {step["status"] for step in steps}
    has_passed = "passed" in statuses and "failed" not in statuses
    return {
        "status": Rehearsal.Status.PASSED if has_passed else Rehearsal.Status.FAILED,
        "problem": "" if tried else "No step could be tried on this server.",
        "steps": steps,
        "diff": shorten(diff, DIFF_CHARACTERS),
    }


def _parts(agent: Agent, rehearsal_id: int) -> list[Part]:
    rights, rehearsal = agent.rights, Rehearsal.objects.get(pk=rehearsal_id)
    tools = dict(rights.plannable)
    # The owner has read these commands, but a required reviewer has yet to approve them.
    if not (rights.has_proxy or (rights.sandboxed and not rights.needs_review)):
        tools.pop(EXECUTE_COMMAND.name, None)
    return rehearsals.parts(rehearsal.plan, Terms(**json.loads(rehearsal.terms_json)), tools)


def _outcome(part: Part, step: Step | None, calls: Sequence[ToolCall]) -> Outcome:
    check = step.check_call if step else None
    outcome = Outcome(
        number=part.step.number,
        status=part.status,
        note="It needs a step that failed." if step and not calls else part.note,
        output="",
        check=part.spec.check if part.spec else "",
        check_status=step.check_status if step else "unchecked",
        check_exit_code=check.exit_code if check else None,
        check_output=shorten(check.result, _OUTPUT_CHARACTERS) if check else "",
    )
    if step and calls:
        outcome["status"] = "passed" if step.status == Step.Status.COMPLETED else "failed"
        made = [call for call in calls if call != check and (call.started_at or call.went_wrong)]
        outcome["output"] = shorten("\n\n".join(call.result for call in made), _OUTPUT_CHARACTERS)
    return outcome


def _store(lease: Lease, rehearsal_id: int, fields: Fields) -> None:
    """Put the result on the card. The model reads of it when it is next asked something."""
    with lease.changing() as revision:
        Rehearsal.objects.filter(pk=rehearsal_id).update(**fields)
        rehearsal = Rehearsal.objects.select_related("plan").get(pk=rehearsal_id)
        Plan.objects.filter(pk=rehearsal.plan_id).update(revision=revision)
        journal.note(lease.context_id, revision, journal.Kind.REHEARSED)
        failed = [step for step in rehearsal.steps if step["status"] == "failed"]
        # With no "<" in it, no output can pass for a note of ours.
        quoted = json.dumps(rehearsal.problem or failed, ensure_ascii=False).replace("<", "\\u003c")
        details = {"status": rehearsal.status, "failed": shorten(quoted, _NOTE_CHARACTERS)}
        note = prompts.text("rehearsed", version=rehearsal.plan.version, **details)
        add_system_message(
            lease.context_id, revision, Message.Topic.REMINDER, sent=note, waits=True
        )


def give_up(lease: Lease) -> None:
    """Take a rehearsal that will not be finished off its card."""
    running = {"context": lease.context_id, "rehearsal__status": Rehearsal.Status.RUNNING}
    for plan in Plan.objects.filter(**running):
        with lease.changing() as revision:
            plan.rehearsal.delete()
            Plan.objects.filter(pk=plan.pk).update(revision=revision)

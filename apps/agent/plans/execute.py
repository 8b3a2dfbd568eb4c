"""Running a plan: each step starts the moment that its own dependencies are done.

Like the loop, a step can be taken up again from its rows at any point.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet

from apps import llm
from apps.agent.agent import Agent, Waiting
from apps.agent.calls import layering, runner, subagents
from apps.agent.database import db, timed
from apps.agent.lifecycle import Jobs, until_none_can_move
from apps.agent.model import attempts
from apps.agent.plans import reports
from apps.agent.prompt import prompts
from apps.contexts.models import Message
from apps.contexts.services import add_system_message, tell
from apps.plans.models import Plan, Step
from apps.plans.services import progress
from apps.runs.leases import Lease
from apps.runs.models import ModelCall, Run, ToolCall
from apps.tools.base import Result

CHECK_RETRIES = 2


async def carry_out(agent: Agent, plan_id: UUID) -> None:
    """Run the plan to its end and report to the model, or raise Waiting."""
    plan = await db(agent.context.plans.get, pk=plan_id)
    await agent.checkpoints.before_plan(plan)
    timing = timed.set(plan)
    try:
        await run_steps(agent, plan, settings.AGENTCHAT_PARALLEL_STEPS)
    finally:
        timed.reset(timing)
        agent.lease.defer(lambda _: progress.save_write_seconds(plan))
    if not await db(progress.is_over, plan):
        raise Waiting
    if await db(lambda: plan.needs_no_model):
        await db(_close, agent.lease, plan, waits=not await db(_owes_a_reply, agent, plan))
    else:
        await db(_close, agent.lease, plan, await _synthesis(agent, plan))


async def run_steps(agent: Agent, plan: Plan, at_once: int) -> None:
    """Run the plan's steps until each has ended or waits for a person."""

    async def take_ready(busy: set[int]) -> Jobs:
        ready = await db(progress.take_ready, agent.lease, plan, busy, at_once)
        return {step.pk: partial(_run_step, agent, step) for step in ready}

    await until_none_can_move(agent.nudged, take_ready)


def _owes_a_reply(agent: Agent, plan: Plan) -> bool:
    """Whether Execute interrupted a turn of the model, which must be finished after the plan."""
    cut_in = Run.objects.filter(pk=agent.lease.run_id, created_at__lt=plan.starts.latest("id").at)
    return agent.history.wants_reply() and cut_in.exists()


async def _synthesis(agent: Agent, plan: Plan) -> str:
    """Have the model sum up the steps' results, if that is switched on. Return "" on failure."""
    if settings.AGENTIC_CHAT_ENABLE_PLAN_SYNTHESIS_LLM:
        phase, system = ModelCall.Phase.SYNTHESIS, prompts.text("synthesis")
        with suppress(llm.ModelError):
            results = await db(reports.results, plan)
            reply = await attempts.aside(agent, phase, settings.AGENTCHAT_MODEL, system, results)
            return reply.text.strip()
    return ""


def _close(
    lease: Lease, plan: Plan, synthesis: str = "", *, stopped: bool = False, waits: bool = False
) -> None:
    """End the plan and add its report. With `waits`, the report does not prompt a reply."""
    with lease.changing() as revision:
        progress.end_plan(plan, revision, stopped=stopped)
        topic, report = Message.Topic.REPORT, reports.for_the_model(plan, synthesis)
        add_system_message(plan.context_id, revision, topic, sent=report, waits=waits)
        if plan.needs_no_model:
            reports.add_closing_answer(plan, revision)


def running_plans(lease: Lease) -> QuerySet[Plan]:
    return Plan.objects.filter(context=lease.context_id, status=Plan.Status.RUNNING)


def interrupt(lease: Lease) -> None:
    """As a run ends, end its plan too, and any plan that was executed before Stop was pressed."""
    stop = Run.objects.get(pk=lease.run_id).stop_revision
    for plan in running_plans(lease).filter(Q(run=lease.run_id) | Q(revision__lt=stop or 0)):
        _close(lease, plan, stopped=stop is not None, waits=plan.needs_no_model)


async def _run_step(parent: Agent, step: Step) -> None:
    """Finish the step, unless it comes to wait for a person."""
    assert step.context, "a step that has started has a context"
    agent = parent.sub_agent(step.context, step)
    timed.set(step)
    try:
        result = await _until_checked(agent, step)
    except Waiting:
        await db(progress.pause_step, agent.lease, step)
    else:
        await layering.end_step(agent)
        status = Step.Status.FAILED if result.is_error else Step.Status.COMPLETED
        timed.set(step.plan)  # a step can't store the time of its own last write
        await db(progress.finish_step, agent.lease, step, status, result.text)


async def _until_checked(agent: Agent, step: Step) -> Result:
    """Do the step, and then its check. A sub-agent gets a failed check's output to try again."""
    while True:
        if step.spec.calls:
            result = await _run_planned(agent, step, progress.exact_calls, step.spec.parallel)
        else:
            result = await _delegated(agent, step)
        if result.is_error or not step.spec.check:
            return result
        check = await _run_planned(agent, step, progress.check_calls, side_by_side=False)
        if not await db(_hand_back, agent, step):
            return Result(f"{result.text}\n\nCheck: {check.text}", check.is_error)


def _hand_back(agent: Agent, step: Step) -> bool:
    """Record the check, and return whether the sub-agent has been given another turn."""
    with agent.lease.changing() as step.revision:
        check = agent.context.tool_calls.filter(reply=None).latest("id")
        is_new, step.check_call = step.check_call_id != check.pk, check
        details = {"command": step.spec.check, "output": check.result}
        if step.spec.calls or check.status != ToolCall.Status.FAILED or not is_new:
            text = ""
        elif check.could_not_run:
            # This uses no try, so the check runs again only if the sub-agent gets it corrected.
            text = prompts.text("check_cannot_run", **details)
        elif left := CHECK_RETRIES - step.check_tries:
            text = prompts.text("check_failed", left=left, **details)
            step.check_tries += 1
        else:
            text = ""
        if text and step.needs_only_its_check:
            kept = prompts.text("work_kept", result=step.kept_result)
            text = "\n\n".join([reports.brief(step), kept, text])
        if text:
            tell(agent.context, step.revision, text)
        step.save(update_fields=["check_call", "check_tries", "revision"])
    return bool(text)


async def _run_planned(
    agent: Agent, step: Step, rows_of: Callable[[Lease, Step], list[ToolCall]], side_by_side: bool
) -> Result:
    """Calls that run in order stop at the first failure."""
    rows = await db(rows_of, agent.lease, step)
    side_by_side = side_by_side or all(row.read_only for row in rows)
    while left := [row for row in rows if row.status in ToolCall.OPEN]:
        if not side_by_side and any(row.went_wrong for row in rows):
            break
        await runner.run(agent, left[: runner.MAX_AT_ONCE if side_by_side else 1])
    closed = [row for row in rows if row.status not in ToolCall.OPEN]
    results = [(row, _result_of(row, step)) for row in closed]
    text = "\n\n".join(f"{row}:\n{result}" if len(rows) > 1 else result for row, result in results)
    return Result(text, is_error=any(row.went_wrong for row in rows))


def _result_of(call: ToolCall, step: Step) -> str:
    if call.context_id == step.context_id:
        return call.result
    return f"Done in an earlier version, and not repeated.\n{call.result}"


async def _delegated(agent: Agent, step: Step) -> Result:
    if await db(lambda: step.needs_only_its_check):
        return Result(step.kept_result)
    await db(_brief, agent, step)
    result = await subagents.answer(agent)
    if not step.spec.check and (call := await db(_last_effect_if_refused, agent, step)):
        text = f"{result.text}\n\nIts last change was refused: {call}"
        return Result(text.strip(), is_error=True)
    return result


def _last_effect_if_refused(agent: Agent, step: Step) -> ToolCall | None:
    """Return the step's last effect if it was denied. The step then fails, whatever it reports."""
    effects = agent.context.tool_calls.filter(
        read_only=False, name__in=step.spec.tool_names, created_revision__gte=step.started_revision
    )
    last = effects.filter(status__in=[ToolCall.Status.DONE, ToolCall.Status.DENIED]).last()
    return last if last and last.went_wrong else None


def _brief(agent: Agent, step: Step) -> None:
    """Give the sub-agent its task. After Resume it keeps its history, and is told to go on."""
    messages = agent.context.messages
    if messages.filter(revision__gte=step.started_revision).exists():
        return
    text = prompts.text("step_resumed") if messages.exists() else reports.brief(step)
    with agent.lease.changing() as revision:
        tell(agent.context, revision, text)

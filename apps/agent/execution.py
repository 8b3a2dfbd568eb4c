"""Running a plan: each step starts the moment that its own dependencies are done."""

from contextlib import suppress
from functools import partial
from uuid import UUID

from django.conf import settings
from django.db.models import Q

from apps import llm
from apps.agent import closing, model, prompts, reports, steps
from apps.agent.database import db
from apps.agent.scheduling import Jobs, until_none_can_move
from apps.agent.state import Agent, Waiting
from apps.contexts.models import Message
from apps.contexts.services import add_system_message
from apps.plans.models import Plan
from apps.plans.services import progress
from apps.runs.leases import Lease
from apps.runs.models import ModelCall, Run


async def carry_out(agent: Agent, plan_id: UUID) -> None:
    """Run the plan to its end and report to the model, or raise Waiting."""
    plan = await db(agent.context.plans.get, pk=plan_id)

    async def take_ready(busy: set[int]) -> Jobs:
        ready = await db(progress.take_ready, agent.lease, plan, busy)
        return {step.pk: partial(steps.run, agent, step) for step in ready}

    await agent.checkpoints.before_plan(plan)
    await until_none_can_move(agent.nudged, take_ready)
    if not await db(progress.is_over, plan):
        raise Waiting
    if await db(lambda: plan.needs_no_model):
        await db(_close, agent.lease, plan, waits=not await db(_owes_a_reply, agent, plan))
    else:
        await db(_close, agent.lease, plan, await _synthesis(agent, plan))


def _owes_a_reply(agent: Agent, plan: Plan) -> bool:
    """Whether the plan cut in on the model's work, which has to go on after it."""
    cut_in = Run.objects.filter(pk=agent.lease.run_id, created_at__lt=plan.starts.latest("id").at)
    return agent.history.wants_reply() and cut_in.exists()


async def _synthesis(agent: Agent, plan: Plan) -> str:
    """The report is complete without it, so its failure fails nothing."""
    if settings.AGENTIC_CHAT_ENABLE_PLAN_SYNTHESIS_LLM:
        phase, system = ModelCall.Phase.SYNTHESIS, prompts.text("synthesis")
        with suppress(llm.ModelError):
            results = await db(reports.results, plan)
            return await model.aside(agent, phase, settings.AGENTCHAT_MODEL, system, results)
    return ""


def _close(
    lease: Lease, plan: Plan, synthesis: str = "", *, stopped: bool = False, waits: bool = False
) -> None:
    """If it `waits`, the model reads the report only when it is next asked something."""
    with lease.changing() as revision:
        progress.end_plan(plan, revision, stopped=stopped)
        topic, report = Message.Topic.REPORT, reports.for_the_model(plan, synthesis)
        add_system_message(plan.context_id, revision, topic, sent=report, waits=waits)
        if plan.needs_no_model:
            closing.add(plan, revision)


def interrupt(lease: Lease) -> None:
    """End the plan that an ending run had taken up, or that was waiting for it at the Stop."""
    stop = Run.objects.get(pk=lease.run_id).stop_revision
    running = Plan.objects.filter(context=lease.context_id, status=Plan.Status.RUNNING)
    for plan in running.filter(Q(run=lease.run_id) | Q(revision__lt=stop or 0)):
        _close(lease, plan, stopped=stop is not None, waits=plan.needs_no_model)

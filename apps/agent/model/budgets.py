"""Holding model calls back when a plan's budget or a user's monthly cap is spent.

Each call reserves the most that it can cost, so a limit is passed by one call's cost at most.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from decimal import Decimal

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q

from apps import llm, sql
from apps.agent.agent import Agent, Payment, Waiting
from apps.agent.database import db
from apps.agent.prompt import sizes
from apps.errors import OverLimit
from apps.llm import web
from apps.plans.models import Plan
from apps.runs.models import Question, Reservation
from apps.runs.services import allowances, questions
from apps.text import dollars

SUB_AGENT_MAX_TOKENS = 16_000
"""Low enough for many to run at once within a budget. A reply that reaches it is continued."""
_LOOK_SECONDS = 0.5


async def hold(agent: Agent) -> None:
    """Choose the plan that pays for the next call, and raise Waiting if its budget is spent.

    It binds all of the run's agents, and any plan that the model starts by itself afterwards.
    """
    may_have_one = agent.step.plan.may_meet_a_budget if agent.step else agent.rights.offers_plans
    plan = await db(_payer, agent) if may_have_one else None
    agent.payment.plan_id = plan.pk if plan else None


@asynccontextmanager
async def reserving(agent: Agent, request: llm.Request) -> AsyncIterator[None]:
    """Wait until the calls under way leave room for this one. Raise Waiting if they spend all."""
    has_cap = agent.rights.owner.monthly_cap_usd is not None
    if not (usd := _most(request) if agent.payment.plan_id or has_cap else None):
        yield
        return
    ended = (agent.parent or agent).payment.call_ended
    async with ended:
        while not await _may_begin(agent, usd):
            # Look again now and then: calls of the user's other runs end without notifying us.
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS):
                    await ended.wait()
    try:
        yield
    finally:
        async with ended:
            ended.notify_all()


async def _may_begin(agent: Agent, usd: Decimal) -> bool:
    turn = await agent.world.has_turn(agent.context.pk)
    return await db(_reserve, agent, usd) if turn is None else turn


def _most(request: llm.Request) -> Decimal | None:
    """After each web call the service reads the prompt again, with the results so far."""
    tools = request.tools if request.may_use_tools else []
    uses = {tool["name"]: tool["max_uses"] for tool in tools if "max_uses" in tool}
    prompt, passes = sizes.of_request(request), sum(uses.values())
    usage = llm.Usage(
        cache_write_tokens=prompt + passes * web.RESULT_TOKENS,
        cache_read_tokens=sum(prompt + done * web.RESULT_TOKENS for done in range(passes)),
        output_tokens=request.max_tokens or 0,
        web_searches=uses.get(web.SEARCH, 0),
    )
    return llm.cost(request.model, usage, llm.Price.table(settings.AGENTCHAT_PRICES))


def _reserve(agent: Agent, usd: Decimal) -> bool:
    lease = agent.lease
    if plan := agent.payment.plan_id and _payer(agent):
        assert plan.allowed_usd, "a plan that pays has a budget"
        if plan.spent_usd + allowances.reserved(run=lease.run_id) >= plan.allowed_usd:
            return False
    with transaction.atomic():
        if allowances.is_cap_reserved(agent.rights.owner):
            return False
        row = {"run_id": lease.run_id, "generation": lease.generation}
        agent.payment.reservation = Reservation.objects.create(**row, usd=usd)
    return True


def _payer(agent: Agent) -> Plan | None:
    executed = Plan.objects.filter(run=agent.lease.run_id).exclude(approver=None)
    # Prefer the running plan. Undo can give a finished plan a later revision.
    latest = executed.alias(is_on=Q(status=Plan.Status.RUNNING)).order_by("is_on", "revision")
    if not ((plan := latest.last()) and plan.allowed_usd):
        return None
    if plan.spent_usd >= plan.allowed_usd:
        if not _granted_more(agent, plan):
            raise Waiting
        plan.refresh_from_db()
    return plan


def _granted_more(agent: Agent, plan: Plan) -> bool:
    """Raise the plan's allowance if the user has allowed more, or else ask them.

    The extra is added to what has been spent, as calls under way may have passed the budget.
    """
    assert plan.budget_usd, "only a plan with a budget has an allowance"
    with agent.lease.changing() as revision:
        agent.lease.check_not_stopped()
        row = Plan.objects.filter(pk=plan.pk)
        # Another step may have taken up the same Allow since the plan was read.
        if row.filter(spent_usd__lt=F("allowed_usd")).exists():
            return True
        cards = Question.objects.filter(run=agent.lease.run_id).unsettled(Question.About.BUDGET)
        if cards.filter(answer=Question.ALLOW).update(acted_on=True):
            return bool(row.update(allowed_usd=F("spent_usd") + plan.budget_usd, revision=revision))
        if not cards.exists():
            row.update(revision=revision)
            form = questions.approval(
                f"Allow {dollars(plan.budget_usd)} more for this plan?",
                f"It has spent {dollars(plan.spent_usd)}, and so reached its budget. "
                "No model is called until you answer.",
            )
            kind, about = Question.Kind.APPROVE, Question.About.BUDGET
            questions.ask(agent.lease, plan.context, form, kind=kind, about=about)
    return False


async def check_cap(agent: Agent) -> None:
    """Raise ModelError past the user's cap, so that the run can be retried like any failed call."""
    if agent.rights.owner.monthly_cap_usd is not None:
        try:
            await db(allowances.check_cap, agent.rights.owner)
        except OverLimit as error:
            raise llm.ModelError(str(error)) from None


def charge(user_id: int, payment: Payment, usd: Decimal | None) -> None:
    """Put a call's real cost in the place of its reservation."""
    if payment.reservation:
        Reservation.objects.filter(pk=payment.reservation.pk).delete()
    if not usd:
        return
    allowances.charge(user_id, usd)
    if payment.plan_id:
        sql.update(Plan, {"id": payment.plan_id}, spent_usd=sql.Plus(usd))

"""No model call begins once its plan's budget or its user's cap is spent."""

from decimal import Decimal
from uuid import UUID

from django.db.models import F, Q

from apps import llm
from apps.agent.database import db
from apps.agent.state import Agent, Waiting
from apps.errors import OverLimit
from apps.plans.models import Plan
from apps.runs.models import Question
from apps.runs.services import allowances, questions
from apps.text import dollars


async def hold(agent: Agent) -> None:
    """Raise Waiting at the budget of the last plan that a person set going in this run.

    It binds all of the run's agents, and any plan that the model starts by itself afterwards.
    """
    if agent.step:
        may_have_one = agent.step.plan.may_meet_a_budget
    else:
        may_have_one = not agent.rights or agent.rights.offers_plans
    agent.paying_plan = await db(_payer, agent) if may_have_one else None


def _payer(agent: Agent) -> UUID | None:
    executed = Plan.objects.filter(run=agent.lease.run_id).exclude(approver=None)
    # An Undo raises a finished plan's revision too, so one that is running outranks it.
    latest = executed.alias(is_on=Q(status=Plan.Status.RUNNING)).order_by("is_on", "revision")
    if not ((plan := latest.last()) and plan.allowed_usd):
        return None
    if plan.spent_usd >= plan.allowed_usd and not _granted_more(agent, plan):
        raise Waiting
    return plan.pk


def _granted_more(agent: Agent, plan: Plan) -> bool:
    """Calls under way may pass the budget, so more is counted from what has been spent."""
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
            questions.ask(agent.lease, revision, plan.context, form, kind=kind, about=about)
    return False


async def check_cap(agent: Agent) -> None:
    """It fails the call as the service could, so the run can be retried and replayed."""
    if agent.rights and agent.rights.owner.monthly_cap_usd is not None:
        try:
            await db(allowances.check_cap, agent.rights.owner)
        except OverLimit as error:
            raise llm.ModelError(str(error)) from None


def charge(agent: Agent, usd: Decimal) -> None:
    allowances.charge(agent.context.owner_id, usd)
    if agent.paying_plan:
        Plan.objects.filter(pk=agent.paying_plan).update(spent_usd=F("spent_usd") + usd)

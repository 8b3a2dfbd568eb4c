"""Names for rows that are the same in every replay, as their ids are not."""

from typing import Any, TypeVar
from uuid import UUID

from django.db.models import QuerySet

from apps.contexts.models import Context
from apps.plans.models import Plan, Step
from apps.replays.record import MAIN, Nth
from apps.runs.models import Question, ToolCall

T = TypeVar("T")


def agents(conversation: Context) -> dict[UUID, str]:
    names = {conversation.pk: MAIN}
    tasks = conversation.tool_calls.exclude(child=None).values_list("child", flat=True)
    names |= {child: f"task {number}" for number, child in enumerate(tasks, 1)}
    numbers = plans(conversation)
    steps = Step.objects.filter(plan__context=conversation).exclude(context=None)
    rows = steps.order_by("plan__card_id", "number").values_list("context", "plan", "number")
    return names | {child: f"plan {numbers[plan]} step {number}" for child, plan, number in rows}


def plans(conversation: Context) -> dict[UUID, int]:
    ids = Plan.objects.filter(context=conversation).order_by("card_id").values_list("pk", flat=True)
    return {id: number for number, id in enumerate(ids, 1)}


def questions(conversation: Context) -> dict[UUID, Nth]:
    return _per_agent(conversation, Question.objects.values_list("pk", flat=True))


def runs(conversation: Context) -> dict[int, int]:
    ids = conversation.runs.of_agent().order_by("pk").values_list("pk", flat=True)
    return {id: number for number, id in enumerate(ids, 1)}


def calls(conversation: Context) -> dict[ToolCall, Nth]:
    return _per_agent(conversation, ToolCall.objects.only("pk"))


def _per_agent(conversation: Context, rows: QuerySet[Any, T]) -> dict[T, Nth]:
    return {
        row: Nth(agent=agent, number=number)
        for context_id, agent in agents(conversation).items()
        for number, row in enumerate(rows.filter(context=context_id), 1)
    }

"""Names for rows that are the same in every replay, as their ids are not."""

from uuid import UUID

from apps.contexts.models import Context
from apps.plans.models import Plan, Step
from apps.replays.record import MAIN, CallName, Card
from apps.runs.models import Question, ToolCall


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


def questions(conversation: Context) -> dict[UUID, Card]:
    cards: dict[UUID, Card] = {}
    for context_id, agent in agents(conversation).items():
        ids = Question.objects.filter(context=context_id).values_list("pk", flat=True)
        cards |= {id: Card(agent=agent, number=number) for number, id in enumerate(ids, 1)}
    return cards


def runs(conversation: Context) -> dict[int, int]:
    ids = conversation.runs.order_by("pk").values_list("pk", flat=True)
    return {id: number for number, id in enumerate(ids, 1)}


def calls(conversation: Context) -> dict[ToolCall, CallName]:
    found: dict[ToolCall, CallName] = {}
    for context_id, agent in agents(conversation).items():
        rows = ToolCall.objects.filter(context=context_id).only("pk")
        found |= {row: CallName(agent=agent, number=number) for number, row in enumerate(rows, 1)}
    return found

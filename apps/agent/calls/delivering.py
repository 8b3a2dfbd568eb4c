"""The agent's proposal to deliver. It only fills in a form, which a person then sends or not."""

from uuid import UUID

from django.db.models import QuerySet

from apps.agent.agent import Agent
from apps.agent.prompt import prompts
from apps.contexts.models import Context
from apps.runs.models import ToolCall
from apps.runs.services import calls
from apps.tools.conversation import PROPOSE_DELIVERY, ProposeDelivery


def on_call(agent: Agent, call: ToolCall) -> None:
    calls.finish(agent.lease, call, ToolCall.Status.DONE, prompts.text("delivery_proposed"))


def proposals(context_id: UUID) -> QuerySet[ToolCall]:
    """The call's row is the proposal, so a rewind takes it away. The newest comes first."""
    made = ToolCall.objects.filter(context=context_id, status=ToolCall.Status.DONE, rewound_by=None)
    return made.filter(name=PROPOSE_DELIVERY.name).order_by("-id")


def undelivered(context: Context) -> ProposeDelivery | None:
    """Return the latest proposal, unless something has been delivered since."""
    if not (call := proposals(context.pk).first()):
        return None
    since = {"created_at__gt": call.finished_at}
    deliveries = (context.pushes.arrived(), context.applications, context.pull_requests)
    if any(each.filter(**since).exists() for each in deliveries):
        return None
    return PROPOSE_DELIVERY.parse(call.arguments)

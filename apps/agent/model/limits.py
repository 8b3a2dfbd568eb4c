"""The limit on model calls in a run, and how the model is brought to a useful end before it."""

from apps.agent.agent import Agent
from apps.agent.prompt import prompts
from apps.contexts.models import Message
from apps.runs.models import Ending, Outcome

_PREPARE, _DELIVER = 0.6, 0.8


def is_last_call(agent: Agent) -> bool:
    return agent.store.answers + 1 >= agent.rights.profile.limit


def note(agent: Agent) -> dict[Message.Topic, str]:
    """Return the warning that the limit is near. In a new run, withdraw an earlier warning."""
    limit = agent.rights.profile.limit
    if is_last_call(agent):
        name = "limit_last"
    elif agent.store.answers >= _DELIVER * limit:
        name = "limit_deliver"
    elif agent.store.answers >= _PREPARE * limit:
        name = "limit_prepare"
    elif Message.Topic.LIMIT in agent.history.notes:
        name = "limit_renewed"
    else:
        return {}
    return {Message.Topic.LIMIT: prompts.text(name, limit=limit, report=prompts.text("findings"))}


def reached(agent: Agent) -> Ending:
    limit = agent.rights.profile.limit
    notice = f"The agent reached its limit of {limit} model calls, so the work may be unfinished."
    return Ending(Outcome.MAX_ITERATIONS, notice)

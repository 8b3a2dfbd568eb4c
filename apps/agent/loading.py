"""With many provider tools, the model is offered only the categories that have been needed."""

from collections.abc import Set

from apps.agent import topics
from apps.agent.state import Agent
from apps.contexts.models import Context
from apps.runs.models import ToolCall
from apps.tools.loading import LOAD_TOOLS


def for_request(agent: Agent) -> None:
    """Load the categories that the latest request speaks of."""
    if agent.rights.unloaded:
        _load(agent, topics.mentioned(agent.history.request, agent.rights.tools.values()))


def on_call(agent: Agent, call: ToolCall) -> None:
    category = LOAD_TOOLS.parse(call.arguments).category.lower()
    with agent.store.commit(reload=True) as revision:
        rights = agent.rights
        if names := [tool.name for tool in rights.tools.values() if category in tool.categories]:
            _load(agent, {category})
            status, result = ToolCall.Status.DONE, f"Loaded: {', '.join(names)}."
        else:
            others = ", ".join(rights.unloaded) or "none"
            status = ToolCall.Status.FAILED
            result = f"There is no such category. Not loaded yet: {others}."
        agent.store.close_call(call, revision, status, result)


def _load(agent: Agent, categories: Set[str]) -> None:
    """Call this inside a commit. It is for good, as each change of the tools costs the cache."""
    if not categories <= set(loaded := agent.rights.categories):
        row = Context.objects.filter(pk=agent.lease.context_id)
        row.update(categories=sorted({*loaded, *categories}))
        agent.store.load()

from apps.agent.state import Agent
from apps.contexts.models import Context
from apps.runs.models import ToolCall
from apps.runs.services import calls
from apps.tools.todos import TODO_WRITE


def on_call(agent: Agent, call: ToolCall) -> None:
    todos = TODO_WRITE.parse(call.arguments).model_dump()["todos"]
    done = sum(todo["status"] == "completed" for todo in todos)
    with agent.lease.changing() as revision:
        Context.objects.filter(pk=agent.context.pk).update(todos=todos)
        calls.close(call, revision, ToolCall.Status.DONE, f"Saved: {done} of {len(todos)} done.")

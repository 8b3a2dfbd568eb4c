"""Doing one step of a plan. Like the loop, it can be taken up again from its rows at any point."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from django.conf import settings

from apps import llm
from apps.agent import calls, prompts, reports
from apps.agent.state import Agent, Waiting, db
from apps.contexts.models import Message
from apps.plans.models import Step
from apps.plans.services import planned_calls, progress
from apps.runs.leases import Lease
from apps.runs.models import Ending, Outcome, ToolCall
from apps.tools.base import Result

Work = Callable[[Agent], Awaitable[Ending]]
"""The loop. It is handed down, since the loop is what runs plans."""


async def run(lease: Lease, step: Step, work: Work) -> None:
    """Finish the step, unless it comes to wait for a person."""
    assert step.context, "a step that has started has a context"
    name = settings.AGENTCHAT_STRONG_MODEL if step.spec.complex else settings.AGENTCHAT_MODEL
    agent = Agent(lease, step.context, name, step)
    with suppress(Waiting):
        result = await (_exactly(agent, step) if step.spec.calls else _delegated(agent, step, work))
        if step.spec.check and not result.is_error:
            check = await _run_planned(agent, step, planned_calls.check, side_by_side=False)
            result = Result(f"{result.text}\n\nCheck: {check.text}", check.is_error)
        status = Step.Status.FAILED if result.is_error else Step.Status.COMPLETED
        await db(progress.finish_step, lease, step, status, result.text)


async def _exactly(agent: Agent, step: Step) -> Result:
    return await _run_planned(agent, step, planned_calls.exact, side_by_side=step.spec.parallel)


async def _run_planned(
    agent: Agent, step: Step, rows_of: Callable[[Lease, Step], list[ToolCall]], side_by_side: bool
) -> Result:
    """Calls that run in order stop at the first failure."""
    rows = await db(rows_of, agent.lease, step)
    side_by_side = side_by_side or all(row.read_only for row in rows)
    while left := [row for row in rows if row.status in ToolCall.OPEN]:
        if not side_by_side and any(row.went_wrong for row in rows):
            break
        await calls.run(agent, left[: calls.MAX_AT_ONCE if side_by_side else 1])
        if any(row.status == ToolCall.Status.WAITING for row in rows):
            raise Waiting
    closed = [row for row in rows if row.status not in ToolCall.OPEN]
    text = "\n\n".join(f"{row}:\n{row.result}" if len(rows) > 1 else row.result for row in closed)
    return Result(text, is_error=any(row.went_wrong for row in rows))


async def _delegated(agent: Agent, step: Step, work: Work) -> Result:
    await db(_brief, agent, step)
    try:
        ending = await work(agent)
    except llm.ModelError as error:
        return Result(str(error), is_error=True)
    text = f"{await db(_last_words, agent, step)}\n\n{ending.notice}".strip()
    return Result(text, is_error=ending.outcome != Outcome.COMPLETED)


def _brief(agent: Agent, step: Step) -> None:
    """A resumed step keeps its sub-agent, which knows what has been done already."""
    messages = agent.context.messages
    if messages.filter(revision__gte=step.started_revision).exists():
        return
    text = prompts.text("step_resumed") if messages.exists() else reports.brief(step)
    with agent.lease.changing() as revision:
        brief = Message(context=agent.context, revision=revision, speaker=Message.Speaker.USER)
        brief.text, brief.blocks = text, [{"type": "text", "text": text}]
        brief.save()


def _last_words(agent: Agent, step: Step) -> str:
    """What the sub-agent said after its last call, which a cut-off may have split."""
    messages = agent.context.messages.placed().filter(revision__gte=step.started_revision)
    results = messages.filter(type=Message.Type.TOOL_RESULT).last()
    said = messages.filter(
        speaker=Message.Speaker.ASSISTANT,
        type=Message.Type.TEXT,
        revision__gt=results.revision if results else 0,
    )
    return "".join(said.values_list("text", flat=True))

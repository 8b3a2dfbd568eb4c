"""Putting the calls of a reply or a plan to the gate, and following its verdicts."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile

from django.utils import timezone

from apps.agent import (
    asking,
    draining,
    gate,
    limits,
    loading,
    planning,
    prompts,
    readiness,
    subagents,
    todos,
    tool_runs,
)
from apps.agent.database import db
from apps.agent.scheduling import Jobs, until_none_can_move
from apps.agent.state import Agent, Waiting
from apps.plans.models import Plan
from apps.plans.placeholders import marks
from apps.plans.services import reviews
from apps.runs.models import Question, ToolCall
from apps.runs.services import calls as rows
from apps.tools import TOOLS
from apps.tools.asking import ASK_USER
from apps.tools.base import Tool
from apps.tools.delegating import TASK
from apps.tools.loading import LOAD_TOOLS
from apps.tools.planning import CREATE_PLAN
from apps.tools.todos import TODO_WRITE

MAX_AT_ONCE = 16
_ONLY_ROWS: dict[str, Callable[[Agent, ToolCall], None]] = {
    ASK_USER.name: asking.ask_user,
    LOAD_TOOLS.name: loading.on_call,
    TODO_WRITE.name: todos.on_call,
}


def next_batch(open_calls: list[ToolCall]) -> list[ToolCall]:
    """The leading reads, or else one call alone. So effects keep their order."""
    return list(takewhile(_is_plain_read, open_calls[:MAX_AT_ONCE])) or open_calls[:1]


def _is_plain_read(call: ToolCall) -> bool:
    makes_a_plan = call.name == CREATE_PLAN.name or marks.lacks_values(call.name, call.arguments)
    return call.read_only and not makes_a_plan


def start_reads(agent: Agent, calls: list[ToolCall]) -> None:
    """Mark a new reply's leading reads of files as started, which saves them a commit."""
    if agent.lease.is_stopped or limits.is_last_call(agent):
        return
    batch = next_batch(calls)
    if all(
        _reads_files(call) and isinstance(gate.decide(agent, call), gate.Allow) for call in batch
    ):
        for call in batch:
            call.status, call.started_at = ToolCall.Status.STARTED, timezone.now()


def _reads_files(call: ToolCall) -> bool:
    return call.read_only and call.name in TOOLS


async def run(agent: Agent, calls: list[ToolCall]) -> None:
    """Run these side by side until each is closed, or raise Waiting."""

    async def take_ready(busy: set[int]) -> Jobs:
        await draining.hold()
        left = [call for call in calls if call.status in ToolCall.OPEN and call.pk not in busy]
        if all(_reads_files(call) and call.status == ToolCall.Status.STARTED for call in left):
            return {c.pk: partial(_follow, agent, c, gate.Allow(TOOLS[c.name])) for c in left}
        while (jobs := await db(_admit, agent, left)) is None:
            await readiness.wait(agent)
        return jobs

    await until_none_can_move(agent.nudged, take_ready)
    if any(call.status in ToolCall.OPEN for call in calls):
        raise Waiting


def _admit(agent: Agent, calls: list[ToolCall]) -> Jobs | None:
    """Put calls to the gate, in the transaction that starts them: no change slips in between.

    Return None if they have to wait for the project's environment.
    """
    jobs: Jobs = {}
    with agent.store.commit(reload=not all(map(_reads_files, calls))) as revision:
        agent.lease.check_not_stopped()
        if readiness.holds_up(agent.rights, calls):
            return None
        for call in filter(_can_move, calls):
            verdict = gate.decide(agent, call)
            if isinstance(verdict, gate.Refuse):
                agent.store.close_call(call, revision, verdict.status, verdict.reason)
                continue
            if isinstance(verdict, gate.Allow):
                agent.store.start_call(call, revision)
                if agent.rights.offers_plans and call.name in TOOLS and not call.read_only:
                    # The plan that this call belongs to is running, and so is left as it is.
                    reviews.outdate(Plan.objects.filter(context=agent.lease.context_id))
            jobs[call.pk] = partial(_follow, agent, call, verdict)
    return jobs


def _can_move(call: ToolCall) -> bool:
    """A sub-agent's call waits while a question of that sub-agent, or about the budget, is open."""
    if call.status != ToolCall.Status.WAITING:
        return call.status in ToolCall.OPEN
    if not call.child_id:
        return not call.questions.open().exists()
    asked = Question.objects.open().filter(context=call.child_id)
    return not (asked | Question.objects.holding_up(call.run_id)).exists()


async def _follow(agent: Agent, call: ToolCall, verdict: gate.Verdict) -> None:
    match verdict:
        case gate.Ask():
            await asking.request_approval(agent, call, verdict)
        case gate.Happened():
            await tool_runs.take_as_done(agent, call)
        case gate.FillIn():
            await db(planning.on_placeholders, agent, call)
        case gate.Allow(Tool() as tool, diff, whole_network):
            if not diff or await asking.still_as_approved(agent, call, tool, diff):
                await tool_runs.run(agent, call, tool, whole_network=whole_network)
            else:
                result = prompts.text("changed_since")
                await db(rows.finish, agent.lease, call, ToolCall.Status.FAILED, result)
        case gate.Allow(tool) if tool is CREATE_PLAN:
            await planning.on_call(agent, call)
        case gate.Allow(tool) if tool is TASK:
            await subagents.on_call(agent, call)
        case gate.Allow(tool):
            await db(_ONLY_ROWS[tool.name], agent, call)

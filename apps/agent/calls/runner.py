"""Running tool calls: put each to the gate, follow its verdict, and store the result."""

import asyncio
import logging
from functools import partial
from itertools import takewhile
from typing import Any

from django.conf import settings
from django.utils import timezone

from apps.agent import gate, lifecycle
from apps.agent.agent import Agent, Waiting
from apps.agent.calls import approvals, correcting, delivering, layering, readiness, subagents
from apps.agent.database import DatabaseAway, db
from apps.agent.lifecycle import Jobs
from apps.agent.model import limits
from apps.agent.plans import propose
from apps.agent.prompt import prompts, tool_selection
from apps.contexts.models import Context
from apps.errors import Refusal
from apps.installation import sandboxing
from apps.plans.models import Plan
from apps.plans.placeholders import marks
from apps.plans.services import reviews
from apps.projects import environments
from apps.projects import services as projects
from apps.runs.leases import LeaseLost
from apps.runs.models import Question, ToolCall
from apps.runs.services import calls as rows
from apps.tools import TOOLS
from apps.tools.base import Environment, Result, Tool
from apps.tools.commands import TRY_COMMAND
from apps.tools.conversation import ASK_USER, LOAD_TOOLS, PROPOSE_DELIVERY, TASK, TODO_WRITE
from apps.tools.correcting import PROPOSE_CORRECTION
from apps.tools.planning import CREATE_PLAN

logger = logging.getLogger(__name__)

MAX_AT_ONCE = 16
OUTPUT_SECONDS = 0.25
OUTPUT_CHARACTERS = 4000


def next_batch(open_calls: list[ToolCall]) -> list[ToolCall]:
    """Return the calls to run next: all leading reads together, or else one effect alone."""
    return list(takewhile(_is_plain_read, open_calls[:MAX_AT_ONCE])) or open_calls[:1]


def _is_plain_read(call: ToolCall) -> bool:
    makes_a_plan = call.name == CREATE_PLAN.name or marks.lacks_values(call.name, call.arguments)
    return call.read_only and not makes_a_plan and call.name != PROPOSE_CORRECTION.name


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
    return call.read_only and call.name in TOOLS and call.name != TRY_COMMAND.name


async def run(agent: Agent, calls: list[ToolCall]) -> None:
    """Run these side by side until each is closed, or raise Waiting."""

    async def take_ready(busy: set[int]) -> Jobs:
        await lifecycle.hold_if_draining()
        left = [call for call in calls if call.status in ToolCall.OPEN and call.pk not in busy]
        # `start_reads` has put these to the gate already.
        if all(_reads_files(call) and call.status == ToolCall.Status.STARTED for call in left):
            return {c.pk: partial(_follow, agent, c, gate.Allow(TOOLS[c.name])) for c in left}
        while (jobs := await db(_admit, agent, left)) is None:
            await readiness.wait(agent)
        return jobs

    await lifecycle.until_none_can_move(agent.nudged, take_ready)
    if any(call.status in ToolCall.OPEN for call in calls):
        raise Waiting


def _admit(agent: Agent, calls: list[ToolCall]) -> Jobs | None:
    """Put calls to the gate, in the transaction that starts them: no change slips in between.

    Return None if they have to wait for the project's environment.
    """
    jobs: Jobs = {}
    with agent.store.commit(exact=not all(map(_reads_files, calls))) as revision:
        agent.lease.check_not_stopped()
        if readiness.holds_up(agent, calls):
            return None
        for call in filter(_can_move, calls):
            verdict = gate.decide(agent, call)
            if isinstance(verdict, gate.Refuse):
                agent.store.close_call(call, revision, verdict.status, verdict.reason)
                continue
            if isinstance(verdict, gate.Allow):
                agent.store.start_call(call, revision)
                if agent.rights.offers_plans and call.name in TOOLS and not call.read_only:
                    # The workspace will change, so colleagues must review waiting plans again.
                    reviews.outdate(Plan.objects.filter(context=agent.lease.context_id))
            jobs[call.pk] = partial(_follow, agent, call, verdict)
    return jobs


def _can_move(call: ToolCall) -> bool:
    """Whether a call can go on: neither it nor its sub-agent has an open question."""
    if call.status != ToolCall.Status.WAITING:
        return call.status in ToolCall.OPEN
    if not call.child_id:
        return not call.questions.open().exists()
    asked = Question.objects.open().filter(context=call.child_id)
    return not (asked | Question.objects.holding_up(call.run_id)).exists()


async def _follow(agent: Agent, call: ToolCall, verdict: gate.Verdict) -> None:
    match verdict:
        case gate.Ask():
            await approvals.request_approval(agent, call, verdict)
        case gate.Happened():
            await _take_as_done(agent, call)
        case gate.FillIn():
            await db(propose.on_placeholders, agent, call)
        case gate.Allow(Tool() as tool, diff, whole_network):
            if not diff or await approvals.still_as_approved(agent, call, tool, diff):
                await _run_tool(agent, call, tool, whole_network=whole_network)
            else:
                result = prompts.text("changed_since")
                await db(rows.finish, agent.lease, call, ToolCall.Status.FAILED, result)
        case gate.Allow(tool) if tool is CREATE_PLAN:
            await propose.on_call(agent, call)
        case gate.Allow(tool) if tool is TASK:
            await subagents.on_call(agent, call)
        case gate.Allow(tool) if tool is ASK_USER:
            await db(approvals.ask_user, agent, call)
        case gate.Allow(tool) if tool is PROPOSE_CORRECTION:
            await db(correcting.on_call, agent, call)
        case gate.Allow(tool) if tool is PROPOSE_DELIVERY:
            await db(delivering.on_call, agent, call)
        case gate.Allow(tool) if tool is LOAD_TOOLS:
            await db(tool_selection.on_call, agent, call)
        case gate.Allow(tool):
            assert tool is TODO_WRITE, "the loop carries out no other tool itself"
            await db(_save_todos, agent, call)


async def _run_tool(agent: Agent, call: ToolCall, tool: Tool[Any], *, whole_network: bool) -> None:
    output, rights = _LiveOutput(agent, call), agent.rights
    environment = Environment(
        workspace=agent.context.workspace,
        log=call.log,
        sandbox=rights.sandbox,
        limits=sandboxing.limits(),
        layer=layering.layer_for(agent, call),
        hosts=projects.policy(rights.project),
        whole_network=whole_network,
        variables=rights.project.variables if rights.project else {},
        result_limit=settings.AGENTCHAT_RESULT_CHARACTERS,
        on_output=output.add,
        user_id=agent.context.owner_id,
        zone=agent.step.plan.terms_zone if agent.step and call.is_planned else "",
        call_id=f"{agent.context.root_id}-{call.pk}",
    )
    try:
        result = await _tracked(agent, call, tool, environment)
    except Refusal as refusal:
        result = Result(str(refusal), is_error=True)
    except (LeaseLost, DatabaseAway):
        raise
    except Exception:
        logger.exception("tool call %s crashed", call.pk)
        result = Result(f"{tool.name} hit a fault in agentchat. Try another way.", is_error=True)
    finally:
        await output.close()
    await db(_finish, agent, call, result)


async def _tracked(
    agent: Agent, call: ToolCall, tool: Tool[Any], environment: Environment
) -> Result:
    if environment.layer:
        return await layering.run(agent, call, tool, environment)
    if tool.read_only or tool.name not in TOOLS:
        return await agent.world.run(call, tool, environment)
    async with agent.checkpoints.around(call):
        result = await agent.world.run(call, tool, environment)
    await layering.after_file_tool(agent, call)
    return result


async def _take_as_done(agent: Agent, call: ToolCall) -> None:
    is_layered = bool(layering.layer_for(agent, call))
    if call.name in TOOLS and not is_layered:
        await agent.checkpoints.catch_up()
    text = prompts.text("happened_in_layer" if is_layered else "happened")
    await db(_finish, agent, call, Result(text))


def _finish(agent: Agent, call: ToolCall, result: Result) -> None:
    status = ToolCall.Status.FAILED if result.is_error else ToolCall.Status.DONE
    call.exit_code = result.exit_code
    with agent.store.commit() as revision:
        if result.refused_hosts:
            environments.note_refusals(agent.context.root_id, result.refused_hosts)
        agent.store.close_call(call, revision, status, result.text, result.media)


class _LiveOutput:
    """Shows the end of a running command's output, a few times a second."""

    def __init__(self, agent: Agent, call: ToolCall) -> None:
        self._agent, self._call = agent, call
        self._final = self._tail = self._shown = ""
        self._task: asyncio.Task[None] | None = None

    def add(self, final: str, redrawable: str) -> None:
        self._final = (self._final + final)[-OUTPUT_CHARACTERS:]
        self._tail = (self._final + redrawable)[-OUTPUT_CHARACTERS:]
        self._task = self._task or asyncio.create_task(self._keep_showing())

    async def close(self) -> None:
        if self._task:
            await lifecycle.cancel(self._task)
            await self._show()

    async def _keep_showing(self) -> None:
        while True:
            await self._show()
            await asyncio.sleep(OUTPUT_SECONDS)

    async def _show(self) -> None:
        if self._tail != self._shown:
            self._shown = self._tail
            await db(rows.show_output, self._agent.lease, self._call, self._tail)


def _save_todos(agent: Agent, call: ToolCall) -> None:
    todos = TODO_WRITE.parse(call.arguments).model_dump()["todos"]
    done = sum(todo["status"] == "completed" for todo in todos)
    with agent.lease.changing() as revision:
        Context.objects.filter(pk=agent.context.pk).update(todos=todos)
        rows.close(call, revision, ToolCall.Status.DONE, f"Saved: {done} of {len(todos)} done.")

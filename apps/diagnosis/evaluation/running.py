"""Carrying one task out through the real loop, in the place of its user."""

import asyncio
import time
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from uuid import UUID

from apps import llm
from apps.accounts.models import User
from apps.agent.database import db
from apps.agent.loop import advance
from apps.agent.world import World
from apps.calendars.models import Event
from apps.changes import baseline
from apps.contexts import live
from apps.contexts.models import Autonomy, Context, Message
from apps.diagnosis.calling import Bill
from apps.diagnosis.evaluation.judges import Evidence
from apps.diagnosis.evaluation.tasks import Task
from apps.errors import Refusal
from apps.installation import sandboxing
from apps.plans.models import Plan
from apps.plans.services import decisions
from apps.runs.models import ModelCall, Outcome, Question, Run, ToolCall
from apps.runs.services import queue, requests


@dataclass(frozen=True)
class Allowance:
    """What one task may use."""

    usd: Decimal
    calls: int
    seconds: float


@dataclass(frozen=True)
class Result:
    context_id: UUID
    problem: str
    """Why the task failed, or ""."""
    bill: Bill
    seconds: float


class _Metered(World):
    """The real world, in which a model call past the allowance fails."""

    def __init__(self, client: llm.Client, allowance: Allowance) -> None:
        self.bill, self._client, self._allowance = Bill(), client, allowance

    async def window(self, key: str, model: str) -> int | None:
        return await self._client.window(model)

    async def stream(
        self, key: str, call: ModelCall, request: llm.Request, assembler: llm.Assembler
    ) -> llm.Reply:
        if self.bill.usd >= self._allowance.usd:
            raise llm.ModelError("The budget is spent. Raise --budget.")
        if self.bill.calls >= self._allowance.calls:
            raise llm.ModelError("The task has used all of its model calls. Raise --calls.")
        self.bill.calls += 1
        try:
            return await self._client.stream(request, assembler)
        finally:
            self.bill.charge(request.model, assembler)


async def run(task: Task, sources: Path, client: llm.Client, allowance: Allowance) -> Result:
    start, world = time.monotonic(), _Metered(client, allowance)
    context = await db(_begin, task, sources / task.name)
    problem = await _converse(task, context, world, start + allowance.seconds)
    seconds = time.monotonic() - start
    problem = problem or await db(_failure, context)
    evidence = await db(_evidence, task, context)
    for judge in task.judges:
        problem = problem or await judge(evidence)
    return Result(context.pk, problem, world.bill, seconds)


def _begin(task: Task, folder: Path) -> Context:
    for path, text in task.files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    # A user for each task, so that each has an empty calendar.
    context = baseline.create_context(
        User.objects.create(username=f"user-{User.objects.count() + 1}"),
        role=task.role,
        autonomy=Autonomy.AUTO,
        source=str(folder) if task.files else "",
    )
    requests.send(context, task.request)
    return context


async def _converse(task: Task, context: Context, world: World, deadline: float) -> str:
    """Go on until neither side has more to do. Return why that was cut short, or ""."""
    while (run := await db(queue.unfinished, context.pk)) and run.status == Run.Status.QUEUED:
        work = asyncio.create_task(advance(run.pk, world))
        done, _ = await asyncio.wait([work], timeout=max(deadline - time.monotonic(), 0))
        if not done:
            await db(requests.stop, context)
            await live.send_nudge(run.pk)
            await work
            return "The time ran out. Raise --seconds."
        work.result()
        try:
            await db(_respond, task, context)
        except Refusal as refusal:
            return str(refusal)
    return ""


def _respond(task: Task, context: Context) -> None:
    """Allow what stays in the sandbox, give the task's reply once, and execute a complete plan."""
    context.refresh_from_db()
    questions = Question.objects.shown_in(context)
    for question in questions.open():
        if question.kind == Question.Kind.APPROVE:
            is_denied = question.whole_network or question.about == Question.About.BUDGET
            answer = Question.DENY if is_denied else Question.ALLOW
            requests.send(context, answer, question_id=question.pk)
        elif task.reply and not questions.filter(kind=question.kind).exclude(answer="").exists():
            requests.send(context, task.reply)
    plan = context.plans.filter(status=Plan.Status.PROPOSED).last()
    if plan and not plan.placeholders and not queue.unfinished(context.pk):
        decisions.execute(plan, context.owner)


def _failure(context: Context) -> str:
    last = context.runs.of_agent().order_by("id").last()
    if not last or last.outcome in ("", Outcome.COMPLETED):
        return ""
    notices = context.messages.filter(speaker=Message.Speaker.SYSTEM).exclude(text="")
    return notices.order_by("id").values_list("text", flat=True).last() or last.outcome


def _evidence(task: Task, context: Context) -> Evidence:
    replies = context.messages.filter(speaker=Message.Speaker.ASSISTANT, type=Message.Type.TEXT)
    effects = ToolCall.objects.filter(run__context=context, read_only=False)
    events = Event.objects.filter(user=context.owner)
    return Evidence(
        files=task.files,
        workspace=context.workspace,
        sandbox=sandboxing.sandbox(),
        answer=replies.order_by("id").values_list("text", flat=True).last() or "",
        questions=Question.objects.shown_in(context).filter(kind=Question.Kind.CLARIFY).count(),
        plans=[plan.status for plan in context.plans.all()],
        form_fields=sum(len(plan.placeholders) for plan in context.plans.all()),
        effects=list(effects.values_list("arguments_json", flat=True)),
        events=list(events.values_list("starts_at", "ends_at", "text")),
    )

"""The world as a record has it. Each request waits until the player hands it its answer."""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from apps import llm
from apps.agent.calls.checkpoints import Checkpoints
from apps.agent.database import db
from apps.agent.world import World
from apps.contexts.models import Context, Json
from apps.plans.models import Rehearsal
from apps.replays import names
from apps.replays.checkpoints import RecordedCheckpoints
from apps.replays.record import (
    MAIN,
    Action,
    Answer,
    Event,
    Facts,
    Failure,
    ModelAnswer,
    Record,
    Rehearsed,
    Restart,
    ToolAnswer,
)
from apps.runs.leases import Lease
from apps.runs.models import ModelCall, ToolCall
from apps.tools.base import Environment, Result, Tool
from apps.workspaces.sandbox import Sandbox, Unconfined
from apps.workspaces.workspace import Workspace

A = TypeVar("A", ModelAnswer, ToolAnswer, Rehearsed)
_ARGUMENT_CHARACTERS = 300


class Need(NamedTuple):
    """What a request asks for, and so which answer fits it."""

    agent: str
    kind: str
    name: str
    arguments: Json = {}

    @classmethod
    def met_by(cls, answer: Answer) -> "Need":
        if isinstance(answer, ModelAnswer):
            return cls(answer.agent, answer.kind, answer.phase)
        if isinstance(answer, Rehearsed):
            return cls(MAIN, answer.kind, "")
        return cls(answer.agent, answer.kind, answer.name, answer.arguments)

    def __str__(self) -> str:
        if self.kind == "model":
            return f"a model call ({self.name}) by {self.agent}"
        if self.kind == "rehearsed":
            return "a rehearsal"
        what = "a run" if self.kind == "tool" else "a preview"
        arguments = json.dumps(self.arguments, ensure_ascii=False)[:_ARGUMENT_CHARACTERS]
        return f"{what} of {self.name} {arguments} by {self.agent}"


class RecordedWorld(World):
    def __init__(self, conversation: Context, record: Record) -> None:
        self.facts: Facts | None = None
        self._conversation, self._windows = conversation, record.windows
        self._agents: dict[UUID, str] = {}
        self._requests: dict[asyncio.Future[Any], Need] = {}
        self._calls_ahead: Counter[str] = Counter()
        self._reply: asyncio.Future[None] | None = None
        self._findings = list(record.findings)
        self._checkpoints = RecordedCheckpoints(conversation, record.strays)

    @property
    def needs(self) -> list[Need]:
        return list(self._requests.values())

    def look_ahead(self, events: Iterable[Event]) -> None:
        """Note which agents call the model before a person acts or the server restarts."""
        near = takewhile(lambda event: not isinstance(event, Action | Restart), events)
        self._calls_ahead = Counter(each.agent for each in near if isinstance(each, ModelAnswer))

    def hand_over(self, answer: Answer) -> bool:
        """Return whether anything was waiting for it."""
        for request, need in self._requests.items():
            if need == Need.met_by(answer):
                request.set_result(answer)
                self._calls_ahead[need.agent] -= isinstance(answer, ModelAnswer)
                return True
        return False

    def let_reply_begin(self) -> bool:
        """Return whether one was about to."""
        if not self._reply or self._reply.done():
            return False
        self._reply.set_result(None)
        return True

    def sandbox(self) -> Sandbox | None:
        if not self.facts or self.facts.sandbox == "off":
            return None
        proxy = self.facts.network if self.facts.proxy is None else self.facts.proxy
        return _sandbox(confined=self.facts.sandbox == "confined", forces_proxy=proxy)

    def coerces_arguments(self) -> bool:
        return not self.facts or self.facts.coerces_arguments

    def recovers(self) -> bool:
        return not self.facts or self.facts.recovers

    def key(self) -> str:
        return "" if self.facts and not self.facts.has_key else "recorded"

    async def window(self, key: str, model: str) -> int | None:
        return self._windows.get(model)

    async def has_turn(self, context_id: UUID) -> bool | None:
        if not self._calls_ahead.total():
            return None
        return self._calls_ahead[await self._name(context_id)] > 0

    async def stream(
        self, key: str, call: ModelCall, request: llm.Request, assembler: llm.Assembler
    ) -> llm.Reply:
        answer = await self._ask(ModelAnswer, call.context_id, "model", call.phase, {})
        for event in answer.events:
            assembler.feed(event)
        if answer.interrupted:
            await asyncio.Future()  # until the Stop or restart that interrupted it
        if answer.failure and not assembler.complete:
            raise _error(answer.failure)
        return assembler.finish()

    async def run(self, call: ToolCall, tool: Tool[Any], environment: Environment) -> Result:
        return await self._result("tool", call)

    async def preview(self, call: ToolCall, tool: Tool[Any], workspace: Workspace) -> Result:
        return await self._result("preview", call)

    async def find_out(self, question: str, look: Callable[[], Awaitable[str]]) -> str:
        found = next((each for each in self._findings if each.question == question), None)
        if found:
            self._findings.remove(found)
        return found.answer if found else ""

    async def rehearse(self, trial: Callable[[], Awaitable[Json]]) -> Json:
        await self._ask(Rehearsed, self._conversation.pk, "rehearsed", "", {})
        return {"status": Rehearsal.Status.PASSED}

    def checkpoints(self, lease: Lease, context: Context) -> Checkpoints:
        return self._checkpoints

    async def pause(self, seconds: float) -> None:
        pass

    async def before_reply(self) -> None:
        self._reply = asyncio.Future()
        await self._reply

    async def _result(self, kind: str, call: ToolCall) -> Result:
        answer = await self._ask(ToolAnswer, call.context_id, kind, call.name, call.arguments)
        if answer.strays:
            await db(self._checkpoints.hold, call, answer.strays)
        media = tuple(block.model_dump() for block in answer.media)
        return Result(answer.text, answer.is_error, answer.exit_code, media=media)

    async def _name(self, context_id: UUID) -> str:
        if context_id not in self._agents:
            self._agents = await db(names.agents, self._conversation)
        return self._agents[context_id]

    async def _ask(self, _: type[A], context_id: UUID, kind: str, name: str, arguments: Json) -> A:
        need = Need(await self._name(context_id), kind, name, arguments)
        request: asyncio.Future[A] = asyncio.Future()
        self._requests[request] = need
        try:
            return await request
        finally:
            del self._requests[request]


@cache
def _sandbox(*, confined: bool, forces_proxy: bool) -> Sandbox:
    """The gate only asks what it can do. Nothing is ever run in it."""
    sandbox = Unconfined()
    sandbox.confined, sandbox.forces_proxy = confined, forces_proxy
    return sandbox


def _error(failure: Failure) -> llm.ModelError:
    """Rebuild a recorded error, with its own class if the loop treats that class specially."""
    match failure.type:
        case "Transient":
            return llm.Transient(failure.text, failure.retry_after)
        case "InternalError":
            return llm.InternalError(failure.text, failure.retry_after)
        case "Overloaded":
            return llm.Overloaded(failure.text, failure.retry_after)
        case "WindowExceeded":
            return llm.WindowExceeded(failure.maximum, failure.counts_output)
        case "RequestRejected":
            return llm.RequestRejected(failure.text, failure.paths, failure.about)
        case "RequestTooLarge":
            return llm.RequestTooLarge(failure.text, failure.paths, failure.about)
        case "ThinkingRejected":
            return llm.ThinkingRejected(failure.text)
        case "UnknownModel":
            return llm.UnknownModel(failure.text)
    return llm.ModelError(failure.text)

"""Calling the model: the client, the record of each attempt, and the one place that retries."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import lru_cache
from typing import TypeVar

from django.conf import settings
from django.utils import timezone

from apps import llm
from apps.agent.state import Agent, db
from apps.contexts.models import Prefix, to_wire
from apps.installation.keys import api_key
from apps.runs.models import ModelCall
from apps.runs.services import drafts

T = TypeVar("T")
DEFAULT_WINDOW = 200_000


async def client() -> llm.Client:
    if not (key := await db(api_key)):
        raise llm.ModelError(
            "There is no API key yet. An administrator adds it on the set-up page."
        )
    return _client(key, settings.ANTHROPIC_BASE_URL, asyncio.get_running_loop())


@lru_cache(maxsize=2)
def _client(key: str, base_url: str, loop: asyncio.AbstractEventLoop) -> llm.Client:
    """Runs share connections, and connections belong to one event loop."""
    return llm.Client(key, base_url or None)


async def window(agent: Agent) -> int:
    """How many tokens the agent's model can read."""
    if not agent.context.window_refused:
        known = settings.AGENTCHAT_CONTEXT_WINDOW or await (await client()).window(agent.model)
        agent.context.window = known or DEFAULT_WINDOW
    return agent.context.window


async def aside(agent: Agent, phase: ModelCall.Phase, name: str, system: str, task: str) -> str:
    """Return the text of one call outside the conversation. The main model stands in if need be."""
    request = llm.Request(name, system, [], [{"role": "user", "content": task}])
    try:
        reply = await attempt(agent, phase, request)
    except llm.UnknownModel:
        if name == settings.AGENTCHAT_MODEL:
            raise
        return await aside(agent, phase, settings.AGENTCHAT_MODEL, system, task)
    return "" if reply.stop is llm.Stop.REFUSAL else reply.text.strip()


async def attempt(
    agent: Agent,
    phase: ModelCall.Phase,
    request: llm.Request,
    *,
    prefix: Prefix | None = None,
    listener: llm.Listener | None = None,
) -> llm.Reply:
    """Make one call, and record it however it ends."""
    service, assembler = await client(), llm.Assembler(listener)
    record = ModelCall(
        run_id=agent.lease.run_id,
        context=agent.context,
        prefix=prefix,
        revision=agent.history.revision,
        phase=phase,
        model=request.model,
        started_at=timezone.now(),
        retries=agent.retries,
        may_use_tools=request.may_use_tools,
        aside_json=""
        if prefix
        else to_wire({"system": request.system, "messages": request.messages}),
    )
    try:
        reply = await service.stream(request, assembler)
        record.stop_reason = reply.stop_reason[:100]
        return reply
    except llm.ModelError as error:
        record.error = str(error)
        raise
    finally:
        await db(_save, agent, record, assembler)


def _save(agent: Agent, record: ModelCall, assembler: llm.Assembler) -> None:
    record.duration = timezone.now() - record.started_at
    if assembler.first_delta_at:
        record.first_token = assembler.first_delta_at - record.started_at
    record.events_json = to_wire(assembler.events)
    record.cost_usd = llm.cost(record.model, assembler.usage)
    for name, tokens in asdict(assembler.usage).items():
        setattr(record, name, tokens)
    with agent.lease.changing() as record.saved_revision:
        record.save()


async def retrying(agent: Agent, call: Callable[[], Awaitable[T]]) -> T:
    """Repeat a call that failed for a passing reason, a bounded number of times and visibly."""
    agent.retries = 0
    while True:
        try:
            result, agent.retries = await call(), 0
            return result
        except llm.Transient as error:
            agent.retries += 1
            seconds = _delay(error, retry := agent.retries)
            note = f"{error} Retry {retry} of {settings.AGENTCHAT_RETRIES}, after {seconds:.0f} s."
            await db(drafts.discard, agent.lease, note)
            await asyncio.sleep(seconds)


def _delay(error: llm.Transient, retry: int) -> float:
    longest = settings.AGENTCHAT_RETRY_MAX_SECONDS
    if retry > settings.AGENTCHAT_RETRIES:
        raise llm.ModelError(f"{error} It was tried {retry} times.")
    if error.retry_after is None:
        jitter = random.uniform(0.9, 1.1)
        return min(float(settings.AGENTCHAT_RETRY_MS / 1000 * 2 ** (retry - 1) * jitter), longest)
    if error.retry_after > longest:
        raise llm.ModelError(f"{error} The service asks for a wait of {error.retry_after:.0f} s.")
    return error.retry_after

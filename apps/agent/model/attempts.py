"""Calling the model: the record of each attempt, and the one place that retries."""

import random
from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from functools import partial
from typing import TypeVar

from django.conf import settings
from django.utils import timezone

from apps import llm
from apps.agent.agent import Agent
from apps.agent.database import db
from apps.agent.model import budgets
from apps.agent.prompt import sizes
from apps.contexts import journal
from apps.contexts.models import Prefix, to_wire
from apps.llm import web
from apps.runs.models import ModelCall
from apps.runs.services import calls, drafts
from apps.text import clean

T = TypeVar("T")
DEFAULT_WINDOW = 200_000
_OVERLOAD_WAIT_SECONDS = 60
# Shares of the window: a margin for the estimate of a prompt, and the least that a reply gets.
_MARGIN, _LEAST_OUTPUT = 0.05, 0.1


class KeepsFailing(llm.ModelError):
    """Every try met an internal error of the service, which a picture or a PDF can cause."""


def _key(agent: Agent) -> str:
    if not (key := agent.store.api_key):
        raise llm.ModelError(
            "There is no API key yet. An administrator adds it on the set-up page."
        )
    return key


async def window(agent: Agent) -> int:
    """How many tokens the agent's model can read."""
    context, prefix = agent.context, agent.store.prefix
    if prefix and prefix.model != agent.model:
        context.window_refused = False  # that was the other model's
    if context.window_refused:
        return context.window
    if not (tokens := settings.AGENTCHAT_CONTEXT_WINDOW):
        tokens = await agent.world.window(_key(agent), agent.model) or DEFAULT_WINDOW
        if not agent.counts.requests or tokens != context.window:
            note = partial(journal.note_if_new, kind=journal.Kind.WINDOW, model=agent.model)
            agent.lease.defer(partial(note, agent.lease.context_id, tokens=tokens))
    context.window = tokens
    return context.window


async def aside(
    agent: Agent, phase: ModelCall.Phase, name: str, system: str, task: str
) -> llm.Reply:
    """Make one call outside the conversation. If the service lacks that model, use the main one.

    A model that the user has chosen for the conversation takes the place of `name`.
    """
    await budgets.hold(agent)
    if agent.rights.conversation.own_model and not agent.parent:
        name = agent.model
    request = llm.Request(name, system, [], [{"role": "user", "content": task}], is_last=True)
    try:
        return await attempt(agent, phase, request)
    except llm.UnknownModel:
        if name == agent.main_model:
            raise
        return await aside(agent, phase, agent.main_model, system, task)


async def attempt(
    agent: Agent,
    phase: ModelCall.Phase,
    request: llm.Request,
    *,
    prefix: Prefix | None = None,
    listener: llm.Listener | None = None,
    appended: str = "",
) -> llm.Reply:
    """Make one call, and record it however it ends.

    `appended` is text at the request's end that no stored message holds.
    """
    key, assembler, failure = _key(agent), llm.Assembler(listener), None
    # The fast model keeps its default effort, as it is there for speed.
    is_fast = request.model == settings.AGENTCHAT_FAST_MODEL != agent.main_model
    effort = "" if is_fast else agent.rights.conversation.own_effort or settings.AGENTCHAT_EFFORT
    request = replace(request, max_tokens=_output_limit(agent, request), effort=effort)
    async with budgets.reserving(agent, request):
        record = ModelCall(
            run_id=agent.lease.run_id,
            context=agent.context,
            prefix=prefix,
            revision=agent.history.revision,
            phase=phase,
            model=request.model,
            started_at=timezone.now(),
            retries=agent.counts.retries,
            may_use_tools=request.may_use_tools,
        )
        if not prefix:
            record.aside_json = to_wire({"system": request.system, "messages": request.messages})
        try:
            await budgets.check_cap(agent)
            reply = await agent.world.stream(key, record, request, assembler)
            record.stop_reason = reply.stop_reason[:100]
            return reply
        except llm.ModelError as error:
            record.error, failure = str(error), error
            raise
        finally:
            _complete(agent, record, request, assembler, appended)
            resumed = agent.history.resumed_calls(record.prefix_id)
            await _save(agent, record, failure, list(web.uses(resumed + assembler.web_blocks)))


def _output_limit(agent: Agent, request: llm.Request) -> int:
    """Return a `max_tokens` that fits into the window beside the prompt, as some servers demand."""
    limit: int = settings.AGENTCHAT_MAX_OUTPUT_TOKENS
    limit = min(limit, budgets.SUB_AGENT_MAX_TOKENS) if agent.parent else limit
    if not (window := agent.context.window):
        return limit
    if agent.history.has_replies and agent.context.tokens and len(request.messages) > 1:
        # The service has counted all up to its last reply.
        prompt = agent.context.tokens + sizes.of_blocks(agent.history.since_last_reply())
    else:
        prompt = sizes.of_request(request)
    room = max(window * (1 - _MARGIN) - prompt, window * _LEAST_OUTPUT, 1)
    return min(limit, int(room))


def _complete(
    agent: Agent, record: ModelCall, request: llm.Request, assembler: llm.Assembler, appended: str
) -> None:
    """Fill in the options that the request was sent with, and what came back and at what cost."""
    if abilities := assembler.abilities:
        record.max_tokens, record.thinks = request.output_limit(abilities), abilities.thinks
        options = {
            "effort": request.effort if request.effort in abilities.efforts else "",
            "writes_updates": abilities.writes_updates,
            "is_last": request.is_last,
            "appended": appended,
        }
        record.options_json = to_wire({name: v for name, v in options.items() if v})
    record.duration = timezone.now() - record.started_at
    record.request_id = clean(assembler.request_id)[:100]
    if assembler.first_delta_at:
        record.first_token = assembler.first_delta_at - record.started_at
    spared = agent.parent and not settings.AGENTCHAT_KEEP_SUB_AGENT_EVENTS
    record.events_json = "" if spared else to_wire(assembler.events)
    usage = assembler.usage
    if estimate := assembler.estimated_output:
        usage, record.is_estimate = replace(usage, output_tokens=estimate), True
    record.cost_usd = llm.cost(record.model, usage, llm.Price.table(settings.AGENTCHAT_PRICES))
    for name, tokens in asdict(usage).items():
        setattr(record, name, tokens)


async def _save(
    agent: Agent, record: ModelCall, failure: llm.ModelError | None, uses: list[web.Use]
) -> None:
    """Record the call with its searches and fetches, and charge for it.

    The record of a successful round is committed with its reply. One that holds a reservation is
    committed at once, since other calls may be waiting for that money.
    """
    payment = replace(agent.payment)
    agent.payment.reservation = None
    charge = partial(budgets.charge, agent.context.owner_id, payment, record.cost_usd)

    def write(revision: int) -> None:
        record.pk, record.saved_revision = None, revision  # an earlier try may have been undone
        record.save()
        charge()
        for use in uses:
            calls.of_web_use(agent.lease, agent.context, revision, use).save()
        if failure:
            details = {"call": record.pk, "type": type(failure).__name__, **vars(failure)}
            journal.note(agent.lease.context_id, revision, journal.Kind.MODEL_ERROR, **details)

    agent.lease.defer(write, if_lost=charge)
    has_reply = record.prefix and record.phase != ModelCall.Phase.COMPACTION and not failure
    if payment.reservation or not has_reply or record.stop_reason in ("", "refusal"):
        await db(agent.lease.flush)


async def retrying(agent: Agent, call: Callable[[], Awaitable[T]]) -> T:
    """Repeat a call that failed for a passing reason, a bounded number of times and visibly."""
    agent.counts.retries = overloads = 0
    while True:
        try:
            result, agent.counts.retries = await call(), 0
            return result
        except llm.Transient as error:
            agent.counts.retries += 1
            # A long overload must not use up the few retries that other faults have.
            overloads += (is_overload := isinstance(error, llm.Overloaded))
            retry = overloads if is_overload else agent.counts.retries - overloads
            seconds = _delay(error, retry)
            note = f"{error} Retry {retry} of {_retries(error)}, after {seconds:.0f} s."
            await db(drafts.discard, agent.lease, note)
            await agent.world.pause(seconds)


def _retries(error: llm.Transient) -> int:
    is_overload = isinstance(error, llm.Overloaded)
    return int(settings.AGENTCHAT_OVERLOAD_RETRIES if is_overload else settings.AGENTCHAT_RETRIES)


def _delay(error: llm.Transient, retry: int) -> float:
    longest = settings.AGENTCHAT_RETRY_MAX_SECONDS
    if retry > _retries(error):
        kind = KeepsFailing if isinstance(error, llm.InternalError) else llm.ModelError
        raise kind(f"{error} It was tried {retry} times.")
    if error.retry_after is None:
        if isinstance(error, llm.Overloaded):
            longest = min(longest, _OVERLOAD_WAIT_SECONDS)
        jitter = random.uniform(0.9, 1.1)
        seconds = settings.AGENTCHAT_RETRY_MS / 1000 * 2 ** min(retry - 1, 30)
        return float(min(seconds * jitter, longest))
    if error.retry_after > longest:
        raise llm.ModelError(f"{error} The service asks for a wait of {error.retry_after:.0f} s.")
    return error.retry_after

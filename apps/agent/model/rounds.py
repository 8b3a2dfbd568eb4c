"""One round with the model: build the request, stream the reply, and store it with its calls."""

import json
import logging
import uuid
from contextlib import nullcontext
from functools import partial

from apps import llm
from apps.agent.agent import Agent
from apps.agent.calls import runner
from apps.agent.database import db
from apps.agent.model import attempts, budgets, limits, recovery
from apps.agent.model.stream import Draft, Publisher
from apps.agent.plans import fallback, from_text
from apps.agent.prompt import (
    compaction,
    instructions,
    notes,
    prefixes,
    prompts,
    sizes,
    tool_selection,
)
from apps.contexts.continued import Beginning
from apps.contexts.models import Json, Message, Prefix
from apps.contexts.services import system_message
from apps.llm import web
from apps.runs.models import Ending, ModelCall, Outcome, ToolCall
from apps.runs.services import calls, drafts

Phase = ModelCall.Phase
MAX_CUT_OFFS = 3
_TOO_LONG = "The request is too long for the model, even with the conversation summarised."
_ADVICE = "Try again or send another message, and agentchat will look for the cause."
logger = logging.getLogger(__name__)


async def take(agent: Agent) -> Ending | None:
    """Get one reply and store it. Return an ending if the run can't go on from it."""
    await recovery.end_trial(agent)
    is_first = agent.history.unanswered_ids() and not agent.parent
    await compaction.if_full(agent)
    reply, written = await _ask(agent)
    if reply.stop is llm.Stop.REFUSAL:
        why = reply.explanation or f"The service gave the reason “{reply.stop_reason}”."
        next_step = await recovery.after_refusal(agent) if agent.world.recovers() else ""
        return Ending(Outcome.REFUSED, f"The model declined to answer. {why} {next_step}".strip())

    card = await from_text.find(agent, reply.text) if reply.stop is llm.Stop.END else None
    await db(_commit_reply, agent, reply, written, card)
    is_last = limits.is_last_call(agent)
    agent.store.answers += 1
    if is_last:
        return limits.reached(agent)
    if is_first and not card and await fallback.consider(agent, reply):
        return None
    agent.counts.cut_offs = agent.counts.cut_offs + 1 if reply.stop is llm.Stop.MAX_TOKENS else 0
    if agent.counts.cut_offs > MAX_CUT_OFFS:
        problem = f"The model ran out of output tokens {agent.counts.cut_offs} times in a row."
        return Ending(Outcome.FAILED, f"{problem} Ask for less at a time.")
    if reply.stop is llm.Stop.OTHER:
        notice = f"The model stopped for a reason that agentchat doesn't know: {reply.stop_reason}."
        return Ending(Outcome.COMPLETED, notice)
    if reply.stop is llm.Stop.END and not reply.blocks:
        if agent.parent or (is_first and not tool_selection.is_small_talk(agent.history.request)):
            return Ending(Outcome.FAILED, "The model gave no answer to this.")
        return Ending(Outcome.COMPLETED, "The model ended its turn without saying anything.")
    return None


async def _ask(agent: Agent) -> tuple[llm.Reply, drafts.Written]:
    """Ask again after each kind of API error that a change to the request can cure.

    No change is tried twice, so this can't loop. The past is searched for a cause only when the
    request before this one failed too, since until then the newest message is the likelier cause.
    """
    dropped_thinking = compacted = False
    trials, recovers = recovery.Trials(agent), agent.world.recovers()
    may_search = recovers and bool(agent.history.failed_at)
    while True:
        try:
            reply, written = await attempts.retrying(agent, partial(_attempt, agent))
        except llm.UnknownModel:
            if agent.model == agent.main_model:
                raise
            agent.missing_models.add(agent.model)
        except llm.ThinkingRejected:
            if dropped_thinking:
                raise
            dropped_thinking = True
            await db(prefixes.restart, agent)
        except attempts.KeepsFailing as error:
            if not (may_search and await trials.without_unread_media(error)):
                if recovers and any(each.is_unread for each in agent.history.media()):
                    await recovery.after_rejection(agent)
                raise
        except (llm.WindowExceeded, llm.RequestRejected) as error:
            is_overflow = isinstance(error, llm.WindowExceeded)
            if isinstance(error, llm.WindowExceeded) and _learn_window(agent, error):
                continue
            turns = agent.history.turns(agent.store.prefix)
            # In an overflow a summary goes first, as it loses less than taking files away.
            may_drop_media = recovers and (compacted or not is_overflow)
            if may_drop_media and await trials.without_media(error, turns):
                continue
            if not compacted and (is_overflow or isinstance(error, llm.RequestTooLarge)):
                compacted = True
                await compaction.compact(agent, overflowed=True)
            elif not (may_search and await trials.without_past(error)):
                if recovers:
                    await recovery.after_rejection(agent)
                advised = str(error) if agent.parent else f"{error} {_ADVICE}"
                raise llm.ModelError(_TOO_LONG if is_overflow else advised) from None
        else:
            if reply.stop is not llm.Stop.REFUSAL:
                await trials.confirm()
                return reply, written
            if not (may_search and await trials.without_past()):
                return reply, written


def _learn_window(agent: Agent, error: llm.WindowExceeded) -> bool:
    """Adopt a smaller window that the error names. Return if a lower `max_tokens` may help."""
    context = agent.context
    if not (error.maximum and error.maximum < context.window):
        return False
    context.window, context.window_refused = error.maximum, True
    return error.counts_output and context.tokens < error.maximum / 2


async def _attempt(agent: Agent) -> tuple[llm.Reply, drafts.Written]:
    await budgets.hold(agent)
    if not agent.parent:
        await agent.world.before_reply()
    prefix, revision, beginning = await db(_begin, agent)
    tools, turns = json.loads(prefix.tools_json), agent.history.turns(prefix)
    request = llm.Request(prefix.model, prefix.system, tools, turns, not limits.is_last_call(agent))
    draft = Draft(agent, beginning)
    on_the_page = Publisher(agent.lease, draft, revision, after_retry=agent.counts.retries > 0)
    phase = Phase.STEP if agent.step else Phase.SUB_AGENT if agent.parent else Phase.TURN
    async with nullcontext() if agent.parent else on_the_page:
        reply = await attempts.attempt(agent, phase, request, prefix=prefix, listener=draft)
        draft.end(tool_follows=reply.stop not in (llm.Stop.END, llm.Stop.OTHER))
    return reply, draft.written()


def _begin(agent: Agent) -> tuple[Prefix, int, Beginning]:
    """Commit all that the request will hold: queued messages, the prefix and new notes.

    A message that is sent after this waits for the next round.
    """
    # The request is the last moment to withhold web tools, so then the rights are read anew.
    with agent.store.commit(with_queued=True, exact=bool(agent.rights.web_tools)) as revision:
        tool_selection.for_request(agent)
        before = agent.store.prefix
        prefix, beginning = prefixes.current(agent), Beginning(agent.history.cut_off)
        if not (agent.parent or (before and before.model == prefix.model)):
            _say_if_withdrawn(agent, revision)
        # A note would end the turn in which the service has a call to run, so it waits a round.
        if not agent.history.resumed_calls(prefix.pk) or limits.is_last_call(agent):
            _add_notes(agent, revision)
        if not agent.parent:
            drafts.begin(agent.lease, revision, beginning.message_id)
    agent.counts.requests += 1
    return prefix, revision, beginning


def _add_notes(agent: Agent, revision: int) -> None:
    new = [*notes.new(agent).items(), *instructions.new(agent, revision)]
    if agent.history.paused:  # and can't be resumed, so the API needs a user turn
        new.append((Message.Topic.REMINDER, prompts.text("go_on")))
    for topic, note in new:
        agent.store.add_message(system_message(agent.context.pk, revision, topic, sent=note))


def _say_if_withdrawn(agent: Agent, revision: int) -> None:
    conversation = agent.rights.conversation
    if conversation.model and not conversation.own_model:
        text = f"This server no longer offers {conversation.model}, so {agent.model} answers."
        notice = system_message(conversation.pk, revision, Message.Topic.WARNING, shown=text)
        agent.store.add_message(notice)


def _commit_reply(
    agent: Agent, reply: llm.Reply, written: drafts.Written, card: from_text.Card | None
) -> None:
    """Store the reply and its calls in one transaction, so no `tool_use` lacks its call."""
    with agent.store.commit() as revision:
        if card and card.prose != reply.text:
            written = _showing_only(agent, card.prose, written)
        drafts.clear(agent.lease)
        agent.context.tokens = sizes.after(reply)
        agent.context.save(update_fields=["tokens", "window", "window_refused"])
        if reply.blocks:
            _add_reply(agent, revision, reply, written)
        if card:
            from_text.add(agent, card)
        # After a cut-off reply the API needs a user turn, unless one of its own tools is paused.
        is_paused = reply.stop is llm.Stop.PAUSE and agent.history.paused
        if reply.stop in (llm.Stop.MAX_TOKENS, llm.Stop.PAUSE) and not is_paused:
            agent.add_note(Message.Topic.REMINDER, sent=prompts.text("go_on"))


def _showing_only(agent: Agent, prose: str, written: drafts.Written) -> drafts.Written:
    draft = Draft(agent)
    draft.text(prose)
    draft.end(tool_follows=True)
    shown = draft.written()
    return written | {"text": shown["text"], "hidden": shown["hidden"], "spans": shown["spans"]}


def _add_reply(agent: Agent, revision: int, reply: llm.Reply, written: drafts.Written) -> None:
    blocks = _with_unique_ids(reply.blocks, agent.history.call_ids)
    ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
    tools = agent.rights.tools
    rows = []
    for id, use in zip(ids, reply.calls, strict=True):
        tool, arguments = tools.get(use.name), use.arguments
        if tool and agent.world.coerces_arguments():
            arguments = tool.coerced(arguments)
        rows.append(calls.new(agent.lease, agent.context, revision, id, use.name, arguments, tool))
    common = {"context": agent.context, "revision": revision, "speaker": Message.Speaker.ASSISTANT}
    message = Message(**common, prefix=agent.store.prefix, **written)
    message.blocks, message.citations = blocks, web.sources(blocks)
    listing = "\n".join(map(str, rows))
    if not written["raw_text"].strip():
        # One with only web calls is no TOOL_CALL, since no message of results will follow it.
        message.type = Message.Type.TOOL_CALL if rows else Message.Type.TEXT
        message.text, message.raw_text, message.continues = listing, "", None
    elif reply.stop is llm.Stop.MAX_TOKENS and not rows:
        message.cut_off = bool(message.text.strip() or message.continues_id)
    agent.store.add_message(message)
    for sentence in message.hidden:
        logger.debug("message %s: hid %s characters", message.pk, len(sentence))
    if rows and message.type == Message.Type.TEXT:
        agent.store.add_message(Message(**common, type=Message.Type.TOOL_CALL, text=listing))
    for row in rows:
        row.reply = message
    if not any(use.fault for use in reply.calls):
        runner.start_reads(agent, rows)
    for row in rows:
        agent.store.add_call(row)
    for row, use in zip(rows, reply.calls, strict=True):
        if use.fault:
            fault = prompts.text(f"{use.fault}_call")
            agent.store.close_call(row, revision, ToolCall.Status.FAILED, fault)


def _with_unique_ids(blocks: list[Json], taken: set[str]) -> list[Json]:
    """Replace repeated call ids. Some compatible servers number calls from zero in every reply."""
    seen, unique = set(), []
    for block in blocks:
        if block["type"] == "tool_use":
            if block["id"] in taken or block["id"] in seen:
                block = block | {"id": f"toolu_{uuid.uuid4().hex}"}
            seen.add(block["id"])
        unique.append(block)
    return unique

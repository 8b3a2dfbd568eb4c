"""Summarising a history before it outgrows the model's window. No row is deleted."""

import json
from functools import partial

from apps import llm
from apps.agent import (
    blocks,
    budgets,
    handover,
    model,
    prefixes,
    prompts,
    recovery,
    sizes,
    transcript,
)
from apps.agent.database import db
from apps.agent.state import Agent
from apps.contexts.models import Context, Json, Message
from apps.contexts.services import add_system_message
from apps.runs.models import ModelCall, Run
from apps.runs.services import drafts

_PHASE = ModelCall.Phase.COMPACTION
_FULL = 0.8
_MAX_IN_A_ROW = 4
_MEDIA_AT_MOST = 0.7
"""Of the window, when judging whether it is full. A summary makes no room in an unread PDF."""
_APPENDS_UP_TO = 0.9
_WORTH_THE_CACHE = 50_000
_TRANSCRIPT_SHARE = 0.7
_SHRINKS_TO = 0.4
"""For a text that takes far more tokens than its length suggests, or a window that is smaller."""
_TRANSCRIPT_SIZES = 4
_CUT = "The last message is too long for the model, which was given its start and its end."


async def if_full(agent: Agent) -> None:
    """Compact if the next request would fill the window, and there is a past to summarise."""
    window = await model.window(agent)
    await recovery.limit_pages(agent, window)
    unread = agent.history.since_last_reply()
    doubtful = max(sizes.of_media(unread) - _MEDIA_AT_MOST * window, 0)
    expected = agent.context.tokens + sizes.of_blocks(unread) - doubtful
    is_full = expected > _FULL * window and agent.history.has_replies
    agent.counts.summaries_in_a_row = agent.counts.summaries_in_a_row + 1 if is_full else 0
    if agent.counts.summaries_in_a_row > _MAX_IN_A_ROW:
        raise llm.ModelError(
            f"The model's window filled up again after each of {_MAX_IN_A_ROW} summaries in a row. "
            "Ask for less at a time, or use a model with a larger window."
        )
    if is_full:
        await compact(agent)


async def on_request(agent: Agent) -> None:
    """A summary that was asked for by hand starts no work, though it lets work go on."""
    run = await db(Run.objects.get, pk=agent.lease.run_id)
    try:
        waits = run.only_summary or not agent.history.wants_reply()
        await compact(agent, waits=waits, by_hand=True)
    except llm.ModelError as error:
        if run.only_summary:
            raise
        await db(_give_up, agent, error)


def _give_up(agent: Agent, error: llm.ModelError) -> None:
    with agent.lease.changing() as revision:
        agent.lease.update(wants_summary=False, note="")
        notice = f"The summary failed. {error}"
        add_system_message(agent.context.pk, revision, Message.Topic.WARNING, shown=notice)


async def compact(
    agent: Agent, *, waits: bool = False, by_hand: bool = False, overflowed: bool = False
) -> None:
    await db(drafts.discard, agent.lease, "Summarising the conversation, to make room.")
    await recovery.end_trial(agent)
    window = await model.window(agent)
    summary = "" if overflowed else await _appended(agent, window)
    if not (summary := summary or await _from_transcript(agent, window)):
        if by_hand or not agent.world.recovers():
            raise llm.ModelError("The conversation needs a summary, and the model wrote none.")
        summary = prompts.text("no_summary")
    await db(_commit, agent, summary, window, waits)
    left = agent.context.tokens - sizes.of_media(agent.history.since_last_reply())
    if left > _FULL * window:
        raise llm.ModelError(
            f"The conversation is too long for the model's window of {window:,} tokens. "
            f"Summarised, with the agent's instructions and tools, it still takes about {left:,}. "
            "Start a new conversation, or use a model with a larger window."
        )


async def _appended(agent: Agent, window: int) -> str:
    """Ask at the end of the conversation's own request, which the service has in its cache.

    Return "" if that can't be done, or gives no summary.
    """
    history, prefix = agent.history, agent.store.prefix
    size = agent.context.tokens + sizes.of_blocks(history.since_last_reply())
    is_sendable = not (history.awaits_results or history.paused or history.failed_at)
    if not (agent.world.recovers() and is_sendable and prefix and prefix.model == agent.model):
        return ""
    if size > _APPENDS_UP_TO * window:
        return ""
    task = prompts.text("summarise_now", contents=prompts.text("summary_contents"))
    request = llm.Request(
        prefix.model,
        prefix.system,
        json.loads(prefix.tools_json),
        blocks.ending_in(history.turns(prefix.pk), task),
        # Forbidding tools is surer than asking, but the service then reads the messages anew.
        may_use_tools=size > _WORTH_THE_CACHE,
        is_last=True,
    )

    async def ask() -> llm.Reply:
        await budgets.hold(agent)
        return await model.attempt(agent, _PHASE, request, prefix=prefix, appended=task)

    try:
        reply = await model.retrying(agent, ask)
    except (llm.WindowExceeded, llm.RequestRejected, llm.ThinkingRejected, llm.UnknownModel):
        return ""
    return reply.text.strip() if reply.stop is llm.Stop.END else ""


async def _from_transcript(agent: Agent, window: int) -> str:
    """If the service refuses the transcript, leave out more and more of it. "" is no summary."""
    trials, with_unanswered = recovery.Trials(agent), True
    while True:
        turns, rejection = agent.history.turns(None, with_unanswered=with_unanswered), None
        try:
            reply = await _summarise(agent, turns, window)
        except llm.RequestRejected as error:
            rejection = error
        else:
            if reply.stop is not llm.Stop.REFUSAL:
                summary = reply.text.strip()
                await (trials.confirm() if summary else recovery.end_trial(agent))
                return summary
        if not agent.world.recovers():
            return ""
        # Unanswered messages follow the summary in full, so it loses nothing without them.
        if with_unanswered and agent.history.unanswered_ids():
            with_unanswered = False
        elif not await trials.without_past(rejection):
            await recovery.end_trial(agent)
            if rejection:
                raise llm.ModelError(str(rejection))
            return ""


async def _summarise(agent: Agent, turns: list[Json], window: int) -> llm.Reply:
    system = prompts.text("compaction", contents=prompts.text("summary_contents"))
    room = window * _TRANSCRIPT_SHARE - sizes.of_text(system)
    for _ in range(_TRANSCRIPT_SIZES if agent.world.recovers() else 2):
        text = transcript.of(turns, room) or "(empty)"
        try:
            call = partial(model.ask_aside, agent, _PHASE, agent.model, system, text)
            return await model.retrying(agent, call)
        except (llm.WindowExceeded, llm.RequestTooLarge):
            room = sizes.of_text(text) * _SHRINKS_TO
    raise llm.WindowExceeded(window)


def _commit(agent: Agent, summary: str, window: int, waits: bool) -> None:
    prefix = prefixes.restart(agent)
    fixed = sizes.of_text(prefix.system + prefix.tools_json)
    kept = handover.of(agent, summary, window, fixed)
    with agent.lease.changing() as revision:
        message = Message(
            context=agent.context,
            revision=revision,
            speaker=Message.Speaker.SYSTEM,
            topic=Message.Topic.SUMMARY,
            intent=Message.Intent.WAIT if waits else "",
            text=summary,
        )
        message.blocks = kept.blocks
        message.save()
        if kept.cut_a_message:
            add_system_message(agent.context.pk, revision, Message.Topic.WARNING, shown=_CUT)
        agent.context.tokens = fixed + sizes.of_blocks(kept.blocks)
        Context.objects.filter(pk=agent.context.pk).update(tokens=agent.context.tokens)
        drafts.clear(agent.lease)
        if not agent.parent:
            agent.lease.update(wants_summary=False)
    agent.store.load()

"""Summarising a history before it outgrows the model's window. No row is deleted."""

from functools import partial

from apps import llm
from apps.agent import handover, model, prefixes, prompts, sizes, transcript
from apps.agent.database import db
from apps.agent.state import Agent
from apps.contexts.models import Context, Message
from apps.contexts.services import add_system_message
from apps.runs.models import ModelCall, Run
from apps.runs.services import drafts

_FULL = 0.8
_MAX_IN_A_ROW = 4
# The second is for a text that takes far more tokens than its length suggests.
_TRANSCRIPT_SHARES = (0.7, 0.3)
_CUT = "The last message is too long for the model, which was given its start and its end."


async def if_full(agent: Agent) -> None:
    """Compact if the next request would fill the window, and there is a past to summarise."""
    expected = agent.context.tokens + sizes.of_blocks(agent.history.since_last_reply())
    is_full = expected > _FULL * await model.window(agent) and agent.history.has_replies
    agent.summaries_in_a_row = agent.summaries_in_a_row + 1 if is_full else 0
    if agent.summaries_in_a_row > _MAX_IN_A_ROW:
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
        await compact(agent, waits=run.only_summary or not agent.history.wants_reply())
    except llm.ModelError as error:
        if run.only_summary:
            raise
        await db(_give_up, agent, error)


def _give_up(agent: Agent, error: llm.ModelError) -> None:
    with agent.lease.changing() as revision:
        agent.lease.update(wants_summary=False, note="")
        notice = f"The summary failed. {error}"
        add_system_message(agent.context.pk, revision, Message.Topic.WARNING, shown=notice)


async def compact(agent: Agent, *, waits: bool = False) -> None:
    await db(drafts.discard, agent.lease, "Summarising the conversation, to make room.")
    window = await model.window(agent)
    await db(_commit, agent, await _summary(agent, window), window, waits)
    if (left := agent.context.tokens) > _FULL * window:
        raise llm.ModelError(
            f"The conversation is too long for the model's window of {window:,} tokens. "
            f"Summarised, with the agent's instructions and tools, it still takes about {left:,}. "
            "Start a new conversation, or use a model with a larger window."
        )


async def _summary(agent: Agent, window: int) -> str:
    phase, system = ModelCall.Phase.COMPACTION, prompts.text("compaction")
    for share in _TRANSCRIPT_SHARES:
        text = transcript.of(agent.history.turns(None), window * share - sizes.of_text(system))
        call = partial(model.aside, agent, phase, agent.model, system, text or "(empty)")
        try:
            summary = await model.retrying(agent, call)
        except llm.WindowExceeded:
            continue
        if summary:
            return summary
        raise llm.ModelError("The conversation needs a summary, and the model wrote none.")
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
        agent.read_history()

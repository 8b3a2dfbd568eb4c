"""Summarising a history that no longer fits the model's window. No row is deleted."""

from functools import partial

from django.conf import settings

from apps import llm
from apps.agent import model, prefixes, prompts, transcript
from apps.agent.state import Agent, db
from apps.contexts.models import Json, Message
from apps.contexts.services import add_system_message
from apps.runs.models import ModelCall
from apps.runs.services import drafts

_TRANSCRIPT_SHARE = 0.5
_OWN_WORDS_SHARE = 0.2
_UNANSWERED_SHARE = 0.5
_TOO_LONG = "The last message is too long for the model, which was given its start and its end."


async def compact(agent: Agent, reported_window: int | None) -> None:
    await db(drafts.discard, agent.lease, "Summarising the conversation, to make room.")
    window = min(known := await model.window(), reported_window or known)
    text = transcript.of(agent.history, window * _TRANSCRIPT_SHARE)
    phase, system = ModelCall.Phase.COMPACTION, prompts.text("compaction")
    call = partial(model.aside, agent, phase, settings.AGENTCHAT_MODEL, system, text)
    if not (summary := await model.retrying(agent, call)):
        raise llm.ModelError("The conversation is too long, and the model wrote no summary of it.")
    await db(_commit, agent, summary, window)


def _commit(agent: Agent, summary: str, window: int) -> None:
    """The user's own words come from their rows: a summary may drop or bend an instruction."""
    own = agent.context.messages.placed().filter(
        speaker=Message.Speaker.USER, type=Message.Type.TEXT
    )
    unanswered = agent.history.unanswered_ids()
    answered = own.exclude(blocks_json="[]").exclude(pk__in=unanswered)
    words = "\n\n---\n\n".join(
        "\n".join([text, *(f"Attached: {path}" for path in paths)])
        for text, paths in answered.values_list("text", "attachments")
    )
    own_words = transcript.fit(words, window * _OWN_WORDS_SHARE)
    note = prompts.text("summary", summary=summary, own_words=own_words)
    whole = [b for message in own.filter(pk__in=unanswered) for b in message.blocks]
    kept = _fitted(whole, window * _UNANSWERED_SHARE)
    with agent.lease.changing() as revision:
        topic = Message.Topic.SUMMARY
        add_system_message(agent.context.pk, revision, topic, shown=summary, sent=note, more=kept)
        if kept != whole:
            add_system_message(agent.context.pk, revision, Message.Topic.WARNING, shown=_TOO_LONG)
        agent.read_history()
    prefixes.restart(agent)


def _fitted(blocks: list[Json], tokens: float) -> list[Json]:
    """Give each text its share by length, so that none is cut if all fit."""
    total = sum(len(block.get("text", "")) for block in blocks)
    return [
        block | {"text": transcript.fit(text, max(tokens * len(text) / total, 100))}
        if (text := block.get("text"))
        else block
        for block in blocks
    ]

"""Summarising a history that no longer fits the model's window. No row is deleted."""

from collections.abc import Iterator
from functools import partial

from django.conf import settings

from apps import llm
from apps.agent import model, prefixes, prompts
from apps.agent.state import Agent, db
from apps.contexts.models import Json, Message, to_wire
from apps.contexts.services import add_system_message
from apps.runs.models import ModelCall
from apps.runs.services import drafts
from apps.text import shorten

DEFAULT_WINDOW = 200_000
_BYTES_PER_TOKEN = 2.5
_TRANSCRIPT_SHARE = 0.5
_OWN_WORDS_SHARE = 0.2
_RESULT_CHARACTERS = 2000


async def compact(agent: Agent, reported_window: int | None) -> None:
    await db(drafts.discard, agent.lease, "Summarising the conversation, to make room.")
    window = await _window(reported_window)
    transcript = _fit("\n\n".join(_lines(agent.history.turns(None))), window * _TRANSCRIPT_SHARE)
    turns = [{"role": "user", "content": [{"type": "text", "text": transcript}]}]
    request = llm.Request(settings.AGENTCHAT_MODEL, prompts.text("compaction"), [], turns)
    call = partial(model.attempt, agent, ModelCall.Phase.COMPACTION, request)
    if not (summary := (await model.retrying(agent, call)).text.strip()):
        raise llm.ModelError("The conversation is too long, and the model wrote no summary of it.")
    await db(_commit, agent, summary, window)


async def _window(reported: int | None) -> int:
    known = settings.AGENTCHAT_CONTEXT_WINDOW
    known = known or await (await model.client()).window(settings.AGENTCHAT_MODEL) or DEFAULT_WINDOW
    return min(known, reported or known)


def _fit(text: str, tokens: float) -> str:
    """Count in bytes, as scripts such as Chinese take more tokens a character."""
    bytes_per_character = max(len(text.encode()), 1) / max(len(text), 1)
    return shorten(text, int(tokens * _BYTES_PER_TOKEN / bytes_per_character))


def _lines(turns: list[Json]) -> Iterator[str]:
    for turn in turns:
        for block in turn["content"]:
            match block["type"]:
                case "text":
                    yield f"{turn['role']}: {block['text']}"
                case "tool_use":
                    arguments = shorten(to_wire(block["input"]), _RESULT_CHARACTERS)
                    yield f"call: {block['name']} {arguments}"
                case "tool_result":
                    yield f"result: {shorten(block['content'], _RESULT_CHARACTERS)}"


def _commit(agent: Agent, summary: str, window: int) -> None:
    """The user's own words come from their rows: a summary may drop or bend an instruction."""
    own = agent.context.messages.placed().filter(
        speaker=Message.Speaker.USER, type=Message.Type.TEXT
    )
    own_words = _fit(
        "\n\n---\n\n".join(own.values_list("text", flat=True)), window * _OWN_WORDS_SHARE
    )
    note = prompts.text("summary", summary=summary, own_words=own_words)
    with agent.lease.changing() as revision:
        topic = Message.Topic.SUMMARY
        add_system_message(agent.context.pk, revision, topic, shown=summary, sent=note)
        agent.read_history()
    prefixes.restart(agent)

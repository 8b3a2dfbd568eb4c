"""Storing a reply together with the calls that it asks for."""

import logging
import uuid

from apps import llm
from apps.agent import calls as agent_calls
from apps.agent import prompts, written_cards
from apps.agent.draft import Draft
from apps.agent.state import Agent
from apps.contexts.models import Json, Message, Prefix
from apps.contexts.services import add_system_message
from apps.runs.models import ToolCall
from apps.runs.services import calls, drafts

logger = logging.getLogger(__name__)


def commit(agent: Agent, reply: llm.Reply, written: drafts.Written, prefix: Prefix) -> bool:
    """Store it in one transaction, so that no `tool_use` is ever without a call to answer it.

    Return whether its text ends in a plan or a question.
    """
    with agent.store.commit() as revision:
        card = written_cards.find(agent, reply.text) if reply.stop is llm.Stop.END else None
        if card and card.prose != reply.text:
            written = _showing_only(agent, card.prose, written)
        drafts.clear(agent.lease)
        agent.context.tokens = reply.usage.prompt_tokens + reply.usage.output_tokens
        agent.context.save(update_fields=["tokens", "window", "window_refused"])
        if reply.blocks:
            _add_reply(agent, revision, reply, written, prefix)
        if card:
            with agent.lease.changing() as later:
                written_cards.add(agent, later, card)
        if reply.stop in (llm.Stop.MAX_TOKENS, llm.Stop.PAUSE):
            _ask_to_go_on(agent, reply)
    return card is not None


def _showing_only(agent: Agent, prose: str, written: drafts.Written) -> drafts.Written:
    draft = Draft(agent)
    draft.text(prose)
    draft.end(tool_follows=True)
    shown = draft.written()
    return written | {"text": shown["text"], "hidden": shown["hidden"], "spans": shown["spans"]}


def _add_reply(
    agent: Agent, revision: int, reply: llm.Reply, written: drafts.Written, prefix: Prefix
) -> None:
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
    message = Message(**common, prefix=prefix, **written)
    message.blocks = blocks
    listing = "\n".join(map(str, rows))
    if not written["raw_text"].strip():
        message.type, message.text, message.raw_text = Message.Type.TOOL_CALL, listing, ""
        message.continues = None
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
        agent_calls.start_reads(agent, rows)
    for row in rows:
        agent.store.add_call(row)
    for row, use in zip(rows, reply.calls, strict=True):
        if use.fault:
            fault = prompts.text(f"{use.fault}_call")
            agent.store.close_call(row, revision, ToolCall.Status.FAILED, fault)


def _with_unique_ids(blocks: list[Json], taken: set[str]) -> list[Json]:
    """Some compatible servers number calls from zero in every reply."""
    seen, unique = set(), []
    for block in blocks:
        if block["type"] == "tool_use":
            if block["id"] in taken or block["id"] in seen:
                block = block | {"id": f"toolu_{uuid.uuid4().hex}"}
            seen.add(block["id"])
        unique.append(block)
    return unique


def _ask_to_go_on(agent: Agent, reply: llm.Reply) -> None:
    """The API takes no request that ends in a reply, except one that it paused itself."""
    if not (reply.stop is llm.Stop.PAUSE and agent.history.paused):
        with agent.lease.changing() as revision:
            note = prompts.text("go_on")
            add_system_message(agent.context.pk, revision, Message.Topic.REMINDER, sent=note)

"""Calls that wait for a person: `ask_user`, and effects that need approval."""

from functools import partial
from typing import Any

from apps.agent import gate
from apps.agent.agent import Agent
from apps.agent.database import db
from apps.contexts import journal
from apps.runs.models import Question, ToolCall
from apps.runs.services import calls, questions
from apps.text import shorten
from apps.tools.base import Result, Tool
from apps.tools.conversation import ASK_USER

DIFF_CHARACTERS = 500_000
_TITLES = {
    "create_file": "Allow writing {}?",
    "update_file": "Allow a change to {}?",
    "delete_file": "Allow deleting {}?",
    "execute_command": "Allow this command?",
}


def ask_user(agent: Agent, call: ToolCall) -> None:
    """Ask the call's question. When the loop comes back to the call, the answer is its result."""
    if asked := call.questions.last():
        result = f"The user answered: {asked.answer_in_full}"
        calls.finish(agent.lease, call, ToolCall.Status.DONE, result)
    else:
        questions.ask(agent.lease, agent.context, ASK_USER.parse(call.arguments), call)


async def request_approval(agent: Agent, call: ToolCall, verdict: gate.Ask) -> None:
    """Ask the user, with a preview of the change. If the preview fails, fail the call instead."""
    assert isinstance(verdict.tool, Tool), "only tools with effects need approval"
    preview = await _preview(agent, call, verdict.tool)
    if preview.is_error:
        await db(calls.finish, agent.lease, call, ToolCall.Status.FAILED, preview.text)
        return
    title = _TITLES.get(call.name, f"Allow {call.name}?").format(call.subject)
    form = questions.approval(title, verdict.reason, verdict.severity)
    ask = partial(questions.ask, agent.lease, agent.context, form, call, kind=Question.Kind.APPROVE)
    await db(
        ask,
        about=verdict.about,
        diff=preview.text,
        whole_network=verdict.whole_network,
        suggested_prefix=verdict.suggested_prefix,
    )


async def still_as_approved(agent: Agent, call: ToolCall, tool: Tool[Any], approved: str) -> bool:
    """Whether the call would still add and remove the lines that the user approved.

    The file may have changed while the card waited.
    """
    now = await _preview(agent, call, tool)
    return now.is_error or _changed_lines(now.text) == _changed_lines(approved)


async def _preview(agent: Agent, call: ToolCall, tool: Tool[Any]) -> Result:
    preview = await agent.world.preview(call, tool, agent.context.workspace)
    preview = Result(shorten(preview.text, DIFF_CHARACTERS), preview.is_error)
    await db(_note_preview, agent, call, preview)
    return preview


def _note_preview(agent: Agent, call: ToolCall, preview: Result) -> None:
    with agent.lease.changing() as revision:
        kind, details = journal.Kind.PREVIEW, {"text": preview.text, "is_error": preview.is_error}
        journal.note(agent.lease.context_id, revision, kind, call=call.pk, **details)


def _changed_lines(diff: str) -> list[str]:
    return [line for line in diff.split("\n") if line.startswith(("+", "-"))]

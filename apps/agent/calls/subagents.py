"""A sub-agent is the same loop on a child context, for a `task` call or for a plan's step."""

from django.conf import settings

from apps import llm
from apps.agent.agent import Agent, Waiting
from apps.agent.database import db
from apps.contexts import continued
from apps.contexts.models import Context, Message
from apps.contexts.services import tell
from apps.profiles.models import ROLES
from apps.runs.models import Outcome, Question, ToolCall
from apps.runs.services import calls
from apps.text import shorten
from apps.tools.base import Result
from apps.tools.conversation import TASK

_GAVE_UP = "FAILED:"


async def on_call(parent: Agent, call: ToolCall) -> None:
    """Run a `task` call's sub-agent, and store its answer, unless it has to wait for a person."""
    if not (child := await db(_child, parent, call)):
        return
    try:
        result = await answer(parent.sub_agent(child))
    except Waiting:
        await db(calls.wait, parent.lease, call)
    else:
        status = ToolCall.Status.FAILED if result.is_error else ToolCall.Status.DONE
        text = shorten(result.text, settings.AGENTCHAT_RESULT_CHARACTERS)
        await db(calls.finish, parent.lease, call, status, text)


def _child(parent: Agent, call: ToolCall) -> Context | None:
    if call.child:
        return call.child
    task = TASK.parse(call.arguments)
    known = [name for name in parent.rights.profiles if name not in ROLES]
    with parent.lease.changing() as revision:
        if (kind := task.agent.lower()) not in known:
            problem = f"There is no agent {task.agent!r}. Use one of: {', '.join(known)}."
            calls.close(call, revision, ToolCall.Status.FAILED, problem)
            return None
        call.child = parent.context.children.create(
            owner_id=parent.context.owner_id, title=task.description[:200], profile=kind
        )
        call.save(update_fields=["child"])
        tell(call.child, revision, task.prompt)
    return call.child


async def answer(agent: Agent) -> Result:
    """Run a sub-agent to its end. If it fails, return an error result: the others go on."""
    try:
        ending = await agent.work(agent)
    except llm.ModelError as error:
        return Result(str(error), is_error=True)
    words = await db(_last_words, agent.context)
    text = f"{words}\n\n{ending.notice}".strip()
    gave_up = text.lstrip("*#_ ").startswith(_GAVE_UP)
    # At the limit on model calls, partial findings still count as an answer. A plan's step fails,
    # since later steps need all of its work.
    delivered = ending.outcome == Outcome.MAX_ITERATIONS and words.strip() and not agent.step
    is_done = ending.outcome == Outcome.COMPLETED or delivered
    return Result(text or "(no answer)", is_error=gave_up or not is_done)


def _last_words(child: Context) -> str:
    """Return the sub-agent's replies since its last input, and what the user answered it."""
    messages = child.messages.placed()
    given = messages.filter(speaker=Message.Speaker.USER).latest("revision")
    said = messages.filter(
        speaker=Message.Speaker.ASSISTANT, type=Message.Type.TEXT, revision__gt=given.revision
    )
    texts = (continued.whole(message).text for message in said.filter(continuation=None))
    standing = child.questions.filter(card__rewound_by=None)
    answered = standing.filter(kind=Question.Kind.CLARIFY, status=Question.Status.ANSWERED)
    # The parent needs to know the user's answers too.
    return "\n\n".join(["".join(texts), *(q.exchange for q in answered)])

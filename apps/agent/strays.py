"""Changes that a command has made outside its step's scope. They stay only if a person agrees."""

from apps.agent import prompts
from apps.agent.asking import DIFF_CHARACTERS
from apps.agent.database import db
from apps.agent.state import Agent, Waiting
from apps.changes import tracking
from apps.changes.models import Change, deltas_of, paths_of
from apps.contexts.models import Message
from apps.contexts.services import add_system_message
from apps.errors import Refusal
from apps.plans.scope import writes_in_words
from apps.runs.models import Question, ToolCall
from apps.runs.services import questions
from apps.text import listing, shorten


def ask(agent: Agent, revision: int, call: ToolCall, diff: str) -> None:
    assert agent.step, "only a step has a scope"
    form = questions.approval(
        "Keep what this command changed?",
        f"{writes_in_words(agent.step)} Deny reverts these changes, and no others.",
    )
    questions.ask(
        agent.lease,
        revision,
        agent.context,
        form,
        kind=Question.Kind.APPROVE,
        about=Question.About.STRAYS,
        call=call,
        diff=shorten(diff, DIFF_CHARACTERS),
    )


async def settle(agent: Agent) -> None:
    """Act on the answers, or raise Waiting."""
    cards = agent.context.questions.unsettled(Question.About.STRAYS).select_related("call")
    while card := await db(cards.first):
        assert card.call, "it is about a command"
        if card.status == Question.Status.OPEN:
            raise Waiting
        fate = Change.Stray.KEPT
        if card.answer == Question.DENY:
            try:
                await agent.checkpoints.revert_strays(card.call)
                fate = Change.Stray.REVERTED
            except Refusal:
                fate = Change.Stray.STUCK
        await db(_note, agent, card, card.call, fate)


def _note(agent: Agent, card: Question, call: ToolCall, fate: Change.Stray) -> None:
    with agent.lease.changing() as revision:
        files = listing(paths_of(deltas_of(tracking.strays(call))))
        call.strays.update(stray=fate, revision=revision)
        Question.objects.filter(pk=card.pk).update(acted_on=True)
        # A check comes after the sub-agent's last word, which a note would have it take up again.
        if fate != Change.Stray.KEPT and not call.is_planned:
            note = prompts.text(f"strays_{fate}", files=files)
            add_system_message(agent.context.pk, revision, Message.Topic.REMINDER, sent=note)

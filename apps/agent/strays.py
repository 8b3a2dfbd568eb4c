"""Changes that a command has made outside its step's scope. They stay only if a person agrees."""

from apps.agent import prompts
from apps.agent.asking import DIFF_CHARACTERS
from apps.agent.database import db
from apps.agent.rights import Rights
from apps.agent.state import Agent, Waiting
from apps.changes import suspects
from apps.changes.models import Change, deltas_of, paths_of
from apps.contexts.models import Message
from apps.contexts.services import add_system_message
from apps.errors import Refusal
from apps.plans.scope import writes_in_words
from apps.runs.models import Question, ToolCall
from apps.runs.services import questions
from apps.text import listing, shorten

_COMMAND_CHARACTERS = 200


async def settle(agent: Agent) -> None:
    """Return once every stray that this step may have made is decided, or raise Waiting."""
    async with agent.checkpoints.settling:
        while True:
            if card := await db(suspects.card, agent.context):
                await _act_on(agent, card)
            elif case := await db(suspects.next_case, agent.context):
                await db(_ask, agent, case, await agent.checkpoints.diff(case.changes))
            else:
                return


def _ask(agent: Agent, case: suspects.Case, diff: str) -> None:
    changes = Change.objects.filter(pk__in=[change.pk for change in case.changes])
    with agent.lease.changing() as revision:
        if not diff:  # the command has put everything back itself
            changes.update(stray=Change.Stray.KEPT, revision=revision)
            return
        changes.update(asked_by=case.call)
        form = questions.approval(*_wording(list(suspects.of(case.call))))
        if Rights.last(agent).owner.needs_review:
            why = f"{form.context} Your group needs review, so they can't be kept."
            form = form.model_copy(update={"context": why, "options": form.options[1:]})
        questions.ask(
            agent.lease,
            revision,
            case.call.context,
            form,
            kind=Question.Kind.APPROVE,
            about=Question.About.STRAYS,
            call=case.call,
            diff=shorten(diff, DIFF_CHARACTERS),
        )


def _wording(calls: list[ToolCall]) -> tuple[str, str]:
    scopes = " ".join(dict.fromkeys(writes_in_words(call.context.step) for call in calls))
    reason = f"{scopes} Deny reverts these changes, and no others. The Changes tab keeps a copy."
    if len(calls) == 1:
        return "Keep what this command changed?", reason
    named = [f"“{shorten(c.subject, _COMMAND_CHARACTERS)}” ({c.context.step})" for c in calls]
    return (
        "Keep what one of these commands changed?",
        f"These ran at the same time, so it may be the work of any: {listing(named)}. {reason}",
    )


async def _act_on(agent: Agent, card: Question) -> None:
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
        files = listing(paths_of(deltas_of(call.strays.undecided())))
        call.strays.filter(stray=Change.Stray.UNDECIDED).update(stray=fate, revision=revision)
        Question.objects.filter(pk=card.pk).update(acted_on=True)
        if fate == Change.Stray.KEPT:
            return
        note = prompts.text(f"strays_{fate}", files=files)
        # A check comes after the sub-agent's last word, which a note would have it take up again.
        for context_id in {each.context_id for each in suspects.of(call) if not each.is_planned}:
            add_system_message(context_id, revision, Message.Topic.REMINDER, sent=note)

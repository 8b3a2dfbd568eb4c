"""Changes that a command has made outside its step's scope. They wait for a person to agree."""

from uuid import UUID

from django.db.models import QuerySet

from apps.agent import gate
from apps.agent.agent import Agent, Waiting
from apps.agent.calls.approvals import DIFF_CHARACTERS
from apps.agent.database import db
from apps.agent.prompt import prompts
from apps.changes.models import Change, deltas_of, paths_of, reversal_of
from apps.contexts.models import Context, Message
from apps.contexts.services import add_system_message
from apps.errors import Refusal
from apps.plans.scope import writes_in_words
from apps.runs.models import Question, ToolCall
from apps.runs.services import questions
from apps.sql import Prepared
from apps.text import listing, shorten


@Prepared
def _unsettled(context_id: UUID) -> QuerySet[Change]:
    """The oldest out-of-scope change of the step's finished commands that is not yet decided."""
    ended = ToolCall.objects.filter(context=context_id).exclude(status__in=ToolCall.OPEN)
    return Change.objects.undecided().filter(calls__in=ended).order_by("id")[:1]


async def are_unsettled(agent: Agent) -> bool:
    return bool(await db(_unsettled, agent.context.pk)) if agent.step else False


async def settle(agent: Agent) -> None:
    """Apply or drop an out-of-scope change, as the user answered. Until then, raise Waiting."""
    change, call, card = await db(_first, agent.context)
    if not card:
        await db(_ask, agent, call, await agent.checkpoints.diff([change]))
    if not card or card.status == Question.Status.OPEN:
        raise Waiting
    is_allowed, is_held = card.answer == Question.ALLOW, change.stray == Change.Stray.HELD
    fate, note = (Change.Stray.KEPT, "") if is_allowed else (Change.Stray.REVERTED, "strays_denied")
    try:
        if is_allowed == is_held:
            await agent.checkpoints.write((deltas_of if is_held else reversal_of)([change]))
    except Refusal:
        fate, note = Change.Stray.REVERTED if is_held else Change.Stray.STUCK, "strays_conflict"
    await db(_record, agent, card, change, fate, note)


def _first(context: Context) -> tuple[Change, ToolCall, Question | None]:
    (change,) = _unsettled(context.pk)
    call = change.calls.filter(context=context).earliest("id")
    return change, call, call.questions.unsettled(Question.About.STRAYS).first()


def _ask(agent: Agent, call: ToolCall, diff: str) -> None:
    assert agent.step, "only a step has a scope"
    reason = f"{writes_in_words(agent.step)} These changes are not in the workspace yet."
    form = questions.approval("Keep what this command changed?", reason)
    if agent.rights.needs_review:
        why = f"{reason} Your group needs review, so they can't be kept."
        form = form.model_copy(update={"context": why, "options": form.options[1:]})
    kind, about, diff = Question.Kind.APPROVE, Question.About.STRAYS, shorten(diff, DIFF_CHARACTERS)
    questions.ask(agent.lease, agent.context, form, call, kind=kind, about=about, diff=diff)


def _record(agent: Agent, card: Question, change: Change, fate: Change.Stray, note: str) -> None:
    with agent.lease.changing() as revision:
        Question.objects.filter(pk=card.pk).update(acted_on=True)
        if (change.stray, fate) == (Change.Stray.HELD, Change.Stray.KEPT):
            _move_to_the_end(change, agent.lease.run_id)
        Change.objects.filter(pk=change.pk).update(stray=fate, revision=revision)
        if note:
            text = prompts.text(note, files=listing(paths_of(change.deltas)))
            text = gate.with_reason(text, card)
            add_system_message(agent.context.pk, revision, Message.Topic.REMINDER, sent=text)


def _move_to_the_end(change: Change, run_id: int) -> None:
    """Give an allowed change a new, latest row, since Undo takes changes back in row order."""
    calls = list(change.calls.all())
    change.delete()
    change.run_id = run_id
    change.save()
    change.calls.set(calls)

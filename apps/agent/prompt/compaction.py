"""Summarising a history before it outgrows the model's window. No row is deleted.

A summary may drop or bend anything, so whatever must hold is handed over from the rows instead.
"""

import json
from collections.abc import Iterator
from functools import partial

from apps import llm
from apps.agent.agent import Agent
from apps.agent.database import db
from apps.agent.model import attempts, budgets, recovery
from apps.agent.prompt import blocks, prefixes, prompts, sizes, transcript
from apps.contexts.models import Context, Json, Message, to_wire
from apps.contexts.services import add_system_message
from apps.plans.models import Plan
from apps.runs.models import ModelCall, Question, Run
from apps.runs.services import drafts
from apps.text import shorten

_PHASE = ModelCall.Phase.COMPACTION
_FULL = 0.8
_MAX_IN_A_ROW = 4
_MEDIA_AT_MOST = 0.7
"""Unread PDFs count for at most this share of the window, since a summary can't shrink them."""
_APPENDS_UP_TO = 0.9
_WORTH_THE_CACHE = 50_000
_TRANSCRIPT_SHARE = 0.7
_SHRINKS_TO = 0.4
"""After "too long", the transcript is cut to this share of its size and sent again."""
_TRANSCRIPT_SIZES = 4
_CUT = "The last message is too long for the model, which was given its start and its end."
# Fractions of the context window to fill. The rest stays free for later rounds.
_ALL_WITH_A_NEW_MESSAGE = 0.75
_ALL = 0.55
_PLAN = 0.1
_KEPT_MEDIA_AT_MOST = 0.9
_OWN_WORDS_AT_LEAST = 0.25
"""The user's earlier messages get at least this share of what they split with the last results."""


async def if_full(agent: Agent) -> None:
    """Compact if the next request would fill the window, and there is a past to summarise."""
    window = await attempts.window(agent)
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
    """Write the summary that the user asked for. Unfinished work goes on afterwards."""
    run = await db(Run.objects.get, pk=agent.lease.run_id)
    try:
        waits = run.only_summary or not agent.history.wants_reply()
        await compact(agent, waits=waits, by_hand=True)
    except llm.ModelError as error:
        if run.only_summary:
            raise
        await db(_give_up, agent, error)


def _give_up(agent: Agent, error: llm.ModelError) -> None:
    with agent.lease.changing():
        agent.lease.update(wants_summary=False, note="")
        agent.add_note(Message.Topic.WARNING, shown=f"The summary failed. {error}")


async def compact(
    agent: Agent, *, waits: bool = False, by_hand: bool = False, overflowed: bool = False
) -> None:
    await db(drafts.discard, agent.lease, "Summarising the conversation, to make room.")
    await recovery.end_trial(agent)
    window = await attempts.window(agent)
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
    """Ask for the summary at the end of the usual request, so that the prompt cache is used.

    Return "" if that can't be done, or gives no summary.
    """
    history, prefix = agent.history, agent.store.prefix
    size = agent.context.tokens + sizes.of_blocks(history.since_last_reply())
    is_sendable = not (history.awaits_results or history.paused or history.failed_at)
    if not (agent.world.recovers() and is_sendable and prefix and prefix.model == agent.model):
        return ""
    if size > _APPENDS_UP_TO * window or history.resumed_calls(prefix.pk):
        return ""
    task = prompts.text("summarise_now", contents=prompts.text("summary_contents"))
    request = llm.Request(
        prefix.model,
        prefix.system,
        json.loads(prefix.tools_json),
        blocks.ending_in(history.turns(prefix), task),
        # Forbidding tools is more reliable than asking, but it invalidates the cached messages.
        # The service would carry out a web call, even if web tools have been turned off since.
        may_use_tools=size > _WORTH_THE_CACHE and not prefix.server_tools,
        is_last=True,
    )

    async def ask() -> llm.Reply:
        await budgets.hold(agent)
        return await attempts.attempt(agent, _PHASE, request, prefix=prefix, appended=task)

    try:
        reply = await attempts.retrying(agent, ask)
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
            call = partial(attempts.aside, agent, _PHASE, agent.model, system, text)
            return await attempts.retrying(agent, call)
        except (llm.WindowExceeded, llm.RequestTooLarge):
            room = sizes.of_text(text) * _SHRINKS_TO
    raise llm.WindowExceeded(window)


def _commit(agent: Agent, summary: str, window: int, waits: bool) -> None:
    prefix = prefixes.restart(agent)
    fixed = sizes.of_text(prefix.system + prefix.tools_json)
    kept, cut_a_message = _handover(agent, summary, window, fixed)
    with agent.lease.changing() as revision:
        message = Message(
            context=agent.context,
            revision=revision,
            speaker=Message.Speaker.SYSTEM,
            topic=Message.Topic.SUMMARY,
            intent=Message.Intent.WAIT if waits else "",
            text=summary,
        )
        message.blocks = kept
        message.save()
        if cut_a_message:
            add_system_message(agent.context.pk, revision, Message.Topic.WARNING, shown=_CUT)
        agent.context.tokens = fixed + sizes.of_blocks(kept)
        agent.context.save(update_fields=["tokens"])
        drafts.clear(agent.lease)
        if not agent.parent:
            agent.lease.update(wants_summary=False)
    agent.store.load()


def _handover(agent: Agent, summary: str, window: int, fixed: int) -> tuple[list[Json], bool]:
    """Return what replaces the history: the summary, the state, and the user's own words.

    Also return whether an unanswered message had to be cut. `fixed` is the size of the prefix.
    Each part gets the room that the parts before it leave.
    """
    state = "\n\n".join(_state(agent, window))
    used = fixed + sizes.of_text(
        prompts.text("summary", summary=summary, state=state, own_words="")
    )
    history = agent.history
    whole = history.unanswered_blocks()
    kept = _fitted(whole, window * _ALL_WITH_A_NEW_MESSAGE - used)
    room = max(window * _ALL - used - sizes.of_blocks(kept), window * 0.02)
    # The model has yet to read its last results, and without them it would only ask again.
    not_quoted = history.left_out_messages.union(history.unanswered_ids())
    earlier = _own_words(agent.context, without=not_quoted)
    reserved = min(sum(map(sizes.of_text, earlier)), room * _OWN_WORDS_AT_LEAST)
    latest = transcript.of(last_round := history.last_round(), room - reserved)
    own_words = "\n\n---\n\n".join(sizes.fit_all(earlier, room - sizes.of_text(latest)))
    notes = [prompts.text("summary", summary=summary, state=state, own_words=own_words or "(none)")]
    if latest:
        notes.append(prompts.text("last_round", transcript=latest))
    unseen = blocks.media(last_round[-1]["content"])
    return [*map(blocks.text, notes), *unseen, *kept], kept != whole


def _state(agent: Agent, window: int) -> Iterator[str]:
    context = agent.context
    context.refresh_from_db(fields=["todos"])
    if context.todos:
        yield f"Your to-do list: {to_wire(context.todos)}"
    if plan := context.plans.order_by("card_id").last():
        status = plan.status
        if plan.status == Plan.Status.PROPOSED:
            status = "proposed and NOT approved: only the user's Execute can approve it"
        body = sizes.fit(_progress(plan) if plan.started_at else plan.as_json(), window * _PLAN)
        yield f"The latest plan, version {plan.version}, is {status}. {body}"
    asked = context.questions if context.parent_id else Question.objects.shown_in(context)
    answered = asked.filter(kind=Question.Kind.CLARIFY, status="answered", card__rewound_by=None)
    refused = agent.history.left_out_calls
    yield from (q.exchange for q in answered.exclude(call__tool_use_id__in=refused))
    yield from (f"Still open, with no answer yet: {q.text}" for q in asked.filter(status="open"))


def _progress(plan: Plan) -> str:
    """Describe a started plan. The statuses come first, so that shortening doesn't remove them."""
    steps = list(plan.steps.all())
    return to_wire(
        {
            "goal": plan.goal,
            "statuses": {step.spec.id: step.status for step in steps},
            "steps": [
                step.spec.model_dump(exclude_defaults=True) | {"result": shorten(step.result, 300)}
                for step in steps
            ],
        }
    )


def _own_words(context: Context, without: set[int]) -> list[str]:
    own = context.messages.placed().filter(speaker=Message.Speaker.USER, type=Message.Type.TEXT)
    messages = own.exclude(pk__in=without).exclude(blocks_json="[]")
    return [
        "\n".join([text, *(f"Attached: {path}" for path in paths)])
        for text, paths in messages.values_list("text", "attachments")
    ]


def _fitted(content: list[Json], tokens: float) -> list[Json]:
    """Give each text its share by length, so that none is cut if all fit."""
    # A long PDF's size is a guess, and no reason to cut the question about it.
    tokens -= min(sizes.of_media(content), tokens * _KEPT_MEDIA_AT_MOST)
    total = sum(len(block.get("text", "")) for block in content)
    return [
        block | {"text": sizes.fit(text, max(tokens * len(text) / total, 100))}
        if (text := block.get("text"))
        else block
        for block in content
    ]

"""What people ask of the agent. Pages and the API both come through here."""

import time
from collections.abc import Sequence
from uuid import UUID

from django.conf import settings
from django.db.models import Q, QuerySet

from apps.accounts import alerts
from apps.audit import trail
from apps.contexts import attachments as media
from apps.contexts import heuristics, journal
from apps.contexts import services as contexts
from apps.contexts.models import Context, Message
from apps.contexts.revisions import changing
from apps.errors import Missing, Refusal, Stale, TooLarge
from apps.media import without_data
from apps.runs.models import Outcome, Question, Run
from apps.runs.services import allowances, questions, queue
from apps.sql import Prepared
from apps.text import clean

_STOP_SECONDS = 3
_RECORDED_AS = {Question.ALLOW: trail.Action.ALLOWED, Question.DENY: trail.Action.DENIED}


def check_text(text: str, *, may_be_empty: bool = False) -> str:
    """Return typed text as it will be stored."""
    if len(text) > (limit := settings.AGENTCHAT_MESSAGE_CHARACTERS):
        raise TooLarge(
            f"The message has {len(text):,} characters, and the limit is {limit:,}. "
            "Attach long text as a file."
        )
    if not text.strip() and not may_be_empty:
        raise Refusal("The message is empty. Type something first.")
    return clean(text) if text.strip() else ""


def already_sent(context: Context, client_key: str) -> Message | None:
    return _with_key.first(context.pk, client_key) if client_key else None


@Prepared
def _with_key(context_id: UUID, client_key: str) -> QuerySet[Message]:
    return Message.objects.filter(context=context_id, client_key=client_key).exclude(client_key="")


def send(
    context: Context,
    text: str,
    *,
    attachments: Sequence[str] = (),
    client_key: str = "",
    question_id: UUID | None = None,
    intent: str = "",
    addition: questions.Addition = questions.NO_ADDITION,
) -> Message:
    """Store a message and see that the model reads it. A repeated `client_key` adds nothing.

    It answers the question named, or else the oldest open `clarify` question. Any other message
    closes the agent's own open cards unanswered, since the agent can't read it while it waits.
    """
    if intent and question_id:
        raise Refusal("A message can answer a question or ask for a plan, but not both.")
    text = check_text(text, may_be_empty=bool(attachments))
    blocks, warnings = media.blocks(context.workspace, attachments)
    message = Message(
        context=context,
        speaker=Message.Speaker.USER,
        text=text,
        intent=intent,
        attachments=list(attachments),
        client_key=client_key,
    )
    message.blocks = blocks
    with changing(context.pk, context.revision) as revision:
        if earlier := already_sent(context, client_key):
            return earlier
        run = note(
            context,
            revision,
            journal.Kind.SEND,
            text=text,
            intent=intent,
            question=str(question_id or ""),
            attachments=message.attachments,
            blocks=without_data(blocks),
            warnings=warnings,
            **addition._asdict(),
        )
        deliver(message, revision, run, question_id, warnings, addition)
    return message


def note(context: Context, revision: int, kind: journal.Kind, **details: object) -> Run | None:
    """Journal an action whose effect depends on how far the run has come. Return that run."""
    if (run := queue.unfinished(context.pk)) and run.status == Run.Status.QUEUED:
        details["moment"] = "queued"
    elif run and run.draft_revision:
        details["moment"] = "mid_reply"
    journal.note(context.pk, revision, kind, **details)
    return run


def deliver(
    message: Message,
    revision: int,
    run: Run | None,
    question_id: UUID | None = None,
    warnings: Sequence[str] = (),
    addition: questions.Addition = questions.NO_ADDITION,
) -> None:
    """Store a message and start or wake the run. Call this inside `changing`.

    The message's text has been checked, and its blocks hold only its attachments.
    """
    context, text, intent = message.context, message.text, message.intent
    question = _addressed(context, question_id) if question_id or (run and not intent) else None
    if question:
        text = _answer(question, message, revision, addition, on_card=bool(question_id))
    elif run:
        allowances.check_cap(context.owner)
        questions.withdraw(context.questions.exclude(about=Question.About.BUDGET), revision)
    else:
        allowances.check(context.owner)
    if run and not (question and question.ends_the_run):
        allowances.check_waking(run, context.owner)
    if text:
        message.blocks = [*message.blocks, {"type": "text", "text": text}]
    # During a run the message is queued, so that the reply being written comes before it.
    message.queued = bool(message.blocks and run)
    if message.queued and not intent and _is_shaping_a_plan(context):
        message.intent = Message.Intent.REFINE
    message.revision = revision
    message.save()
    for warning in warnings:
        contexts.add_system_message(context.pk, revision, Message.Topic.WARNING, shown=warning)
    contexts.name_after(context, message.text or message.attachments[0])
    if intent or heuristics.calls_for_a_plan(message.text):
        contexts.offer_plans(context)
    if run:
        queue.wake(run)
    else:
        queue.start(context.pk)


def _is_shaping_a_plan(context: Context) -> bool:
    """Whether the user asked for a plan, and none has come since."""
    asked = Q(speaker=Message.Speaker.USER, type=Message.Type.TEXT) & ~Q(blocks_json="[]")
    latest = context.messages.filter(asked | Q(type=Message.Type.PLAN)).order_by("id").last()
    return bool(latest and latest.intent)


def _addressed(context: Context, question_id: UUID | None) -> Question | None:
    shown = Question.objects.shown_in(context)
    if not question_id:
        return shown.open().filter(kind=Question.Kind.CLARIFY).first()
    if question := shown.filter(pk=question_id).first():
        return question
    raise Missing("There is no such question in this conversation.")


def _answer(
    question: Question,
    message: Message,
    revision: int,
    addition: questions.Addition,
    *,
    on_card: bool,
) -> str:
    """Answer a question. Return text for the model, or "" if it gets it as a tool result."""
    attached = "".join(f"\nAttached: {path}" for path in message.attachments)
    questions.answer(question, revision, message.text + attached, addition, on_card=on_card)
    if on_card and not attached:
        message.text, message.raw_text = question.answer_label, message.text
    if question.ends_the_run:
        Run.objects.filter(pk=question.run_id).update(stop_revision=revision)
    if question.kind != Question.Kind.CLARIFY:
        _record(question, message.context)
        return ""
    if question.call_id:
        return ""
    if question.context_id == message.context_id:
        return question.answer_in_full
    contexts.tell(question.context, revision, question.answer_in_full)
    return ""


def _record(question: Question, context: Context) -> None:
    call = question.call
    subject = f"{call} ({question.answer_label})" if call else question.text
    details = [
        question.text,
        question.background,
        question.reason and f"Reason: {question.reason}",
        call.arguments_json if call else "",
        question.diff,
    ]
    action = _RECORDED_AS.get(question.answer, trail.Action.RECOVERED)
    trail.record(context.owner, action, context, subject, "\n\n".join(filter(None, details)))
    if question.allowed_prefix:
        action, asked = trail.Action.ALLOWED_PREFIX, f"For the rest of the plan, at: {call}"
        trail.record(context.owner, action, context, question.allowed_prefix, asked)


def stop(context: Context) -> None:
    """Ask the run to end, if there is one."""
    with changing(context.pk) as revision:
        if run := queue.unfinished(context.pk):
            note(context, revision, journal.Kind.STOP)
            run.stop_revision = revision
            run.save(update_fields=["stop_revision"])
            queue.wake(run)


def retry(context: Context) -> None:
    """Go on from where the last run failed, reached its limit or left a message unanswered."""
    with changing(context.pk) as revision:
        last = context.runs.of_agent().filter(rewound_by=None).order_by("id").last()
        if not (last and last.can_retry):
            raise Stale("There is nothing to retry: the conversation has moved on.")
        if last.outcome == Outcome.MAX_ITERATIONS:
            send(context, "Continue.")  # the last call gave an answer, which wants no reply
        else:
            allowances.check(context.owner)
            note(context, revision, journal.Kind.RETRY)
            queue.start(
                context.pk, wants_summary=last.wants_summary, only_summary=last.only_summary
            )


def summarise(context: Context) -> None:
    """Have the conversation so far summarised, to make room in the model's window."""
    with changing(context.pk) as revision:
        run = note(context, revision, journal.Kind.SUMMARISE)
        said = context.messages.filter(
            Q(speaker=Message.Speaker.ASSISTANT) | Q(topic=Message.Topic.SUMMARY)
        )
        if said.placed().values_list("topic", flat=True).last() != "":
            raise Stale("There is nothing new to summarise yet.")
        if run:
            allowances.check_waking(run, context.owner)
            run.wants_summary = True
            run.save(update_fields=["wants_summary"])
            queue.wake(run)
        else:
            allowances.check(context.owner)
            queue.start(context.pk, wants_summary=True, only_summary=True)


def stop_and_wait(context: Context) -> None:
    """Give the run a few seconds to end. It may take longer."""
    stop(context)
    deadline = time.monotonic() + _STOP_SECONDS
    while queue.unfinished(context.pk) and time.monotonic() < deadline:
        time.sleep(0.05)


def delete(context: Context) -> None:
    """Remove a conversation and its workspace, once its commands have stopped writing there."""
    stop_and_wait(context)
    workspace = context.workspace
    with changing(context.pk):
        # Its questions and plans leave these people's inboxes.
        reviewers = context.plans.values_list("reviews__reviewer", flat=True)
        alerts.on_commit(context.owner_id, *filter(None, reviewers))
        context.delete()
    workspace.delete()

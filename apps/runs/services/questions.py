"""Questions to the user. Call `answer` and `withdraw` inside `changing`."""

from typing import NamedTuple

from django.utils import timezone

from apps.accounts import alerts
from apps.contexts.models import Context, Message
from apps.errors import Refusal, Stale
from apps.runs.leases import Lease
from apps.runs.models import Question, QuestionQuerySet, ToolCall
from apps.tools.conversation import AskUser


class Addition(NamedTuple):
    """What a person adds to Deny or to Allow. `plans.services.answers` checks it."""

    reason: str = ""
    allowed_prefix: str = ""


NO_ADDITION = Addition()


def ask(
    lease: Lease, asker: Context, form: AskUser, call: ToolCall | None = None, **fields: object
) -> None:
    """Put a card in the conversation, whichever of its agents asks. An open `call` waits.

    `fields` are further fields of the Question. Its kind is `clarify`, unless they name another.
    """
    with lease.changing() as revision:
        card = Message.objects.create(
            context_id=lease.context_id,
            revision=revision,
            speaker=Message.Speaker.ASSISTANT,
            type=Message.Type.QUESTION,
            text=form.question,
        )
        asker.questions.create(
            run_id=lease.run_id,
            card=card,
            call=call,
            text=form.question,
            background=form.context,
            severity=form.severity,
            options=[option.model_dump() for option in form.options],
            default=form.default,
            allow_custom=form.allow_custom or not form.options,
            revision=revision,
            **{"kind": Question.Kind.CLARIFY, **fields},
        )
        alerts.on_commit(asker.owner_id)
        if call and call.status in ToolCall.OPEN:
            call.status, call.revision = ToolCall.Status.WAITING, revision
            call.save(update_fields=["status", "revision"])


def approval(title: str, reason: str, severity: str = Question.Severity.MAJOR) -> AskUser:
    options = [{"value": v, "label": v.title()} for v in (Question.ALLOW, Question.DENY)]
    return AskUser.model_validate(
        {"question": title, "context": reason, "severity": str(severity), "options": options}
    )


def answer(
    question: Question, revision: int, text: str, addition: Addition, *, on_card: bool
) -> None:
    """Record the first answer, and raise Stale for any later one.

    A card takes only what it offers. Free text is taken as it is, and can only be meant for a
    `clarify` question.
    """
    value = question.value_of(text)
    row = Question.objects.open().filter(pk=question.pk)
    question.answer, question.answered_at = value or text, timezone.now()
    question.reason, question.allowed_prefix = addition
    if not row.update(
        status=Question.Status.ANSWERED,
        answer=question.answer,
        answered_at=question.answered_at,
        revision=revision,
        **addition._asdict(),
    ):
        raise Stale("This question is no longer open: it was answered, or the work moved on.")
    if on_card and not (value or question.allow_custom):
        values = ", ".join(option["value"] for option in question.options)
        raise Refusal(f"Answer with one of this question's options: {values}.")
    alerts.on_commit(question.context.owner_id)


def withdraw(questions: QuestionQuerySet, revision: int) -> None:
    """Close these without an answer. Nothing that waited for one will run."""
    if owners := list(questions.open().values_list("context__owner", flat=True)):
        questions.open().update(status=Question.Status.WITHDRAWN, revision=revision)
        alerts.on_commit(*owners)

"""Answers that say more than Allow or Deny: a prefix for the rest of the plan, or a reason."""

from uuid import UUID

from apps.contexts.models import Context
from apps.errors import Refusal, TooLarge
from apps.plans.models import Step
from apps.plans.scope import commands
from apps.runs.models import Question
from apps.runs.services.questions import NO_ADDITION, Addition
from apps.text import clean

REASON_CHARACTERS = 2000
PREFIX_CHARACTERS = 500
MAX_PREFIXES = 50


def allowed_prefixes(plan_id: UUID) -> list[str]:
    cards = Question.objects.filter(context__step__plan=plan_id, call__rewound_by=None)
    return list(cards.exclude(allowed_prefix="").values_list("allowed_prefix", flat=True))


def checked_reason(reason: str) -> str:
    if len(reason) > REASON_CHARACTERS:
        raise TooLarge(
            f"The reason has {len(reason):,} characters, and the limit is {REASON_CHARACTERS:,}."
        )
    return clean(reason).strip()


def addition(
    context: Context, question_id: UUID | None, answer: str, reason: str, prefix: str | None
) -> Addition:
    """Check what a person adds to an answer, and return it for `requests.send`."""
    if not (reason := checked_reason(reason)) and prefix is None:
        return NO_ADDITION
    asked = Question.objects.shown_in(context).filter(kind=Question.Kind.APPROVE)
    if not (question_id and (question := asked.filter(pk=question_id).first())):
        raise Refusal("A reason or a prefix goes with the answer to an approval card.")
    value = question.value_of(answer)
    if reason and not question.takes_a_reason:
        raise Refusal("This card takes no reason, as no model would read it.")
    if reason and value != Question.DENY:
        raise Refusal("A reason goes with Deny. Deny the call, or clear the reason.")
    if prefix is not None and value != Question.ALLOW:
        raise Refusal("A prefix goes with Allow.")
    return Addition(reason, "" if prefix is None else _checked_prefix(question, prefix))


def _checked_prefix(question: Question, prefix: str) -> str:
    if not (question.suggested_prefix and question.call):
        raise Refusal("This card can allow only its one call, and no prefix.")
    if len(prefix) > PREFIX_CHARACTERS:
        raise TooLarge(f"A prefix can have {PREFIX_CHARACTERS} characters.")
    prefix = clean(prefix).strip()
    if not commands.is_prefix_of(prefix, question.call.arguments["command"]):
        raise Refusal(
            "The prefix must be the first whole words of this command or of a part of it, "
            f"such as: {question.suggested_prefix}"
        )
    if len(allowed_prefixes(Step.objects.get(context=question.context).plan_id)) >= MAX_PREFIXES:
        raise TooLarge(f"A plan can have {MAX_PREFIXES} allowed prefixes. Allow this call alone.")
    return prefix

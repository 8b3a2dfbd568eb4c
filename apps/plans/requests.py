"""What the user said about the work that a plan is for."""

from django.db.models import Max

from apps.contexts.models import Message
from apps.plans.models import Plan
from apps.runs.models import Question
from apps.text import shorten

_MAX_MESSAGES = 100
_MESSAGE_CHARACTERS = 10_000
_CHARACTERS_IN_ALL = 40_000


def user_words(plan: Plan) -> list[str]:
    """Return their messages and answers since the last completed plan, up to this one's card.

    Nothing later counts, so what a step is told is settled before anyone approves it. Of a very
    long talk, the first message and the latest are kept.
    """
    context, until = plan.context, plan.card.revision
    completed = context.plans.filter(status=Plan.Status.COMPLETED, card__revision__lt=until)
    since = completed.aggregate(start=Max("starts__revision"))["start"] or 0
    during = {"revision__gt": since, "revision__lte": until}
    messages = context.messages.placed().filter(speaker=Message.Speaker.USER, **during)
    typed = messages.filter(type=Message.Type.TEXT).exclude(blocks_json="[]").exclude(text="")
    answered = context.questions.filter(
        kind=Question.Kind.CLARIFY, status=Question.Status.ANSWERED, card__rewound_by=None, **during
    )
    said = [*typed.values_list("revision", "text"), *((q.revision, q.exchange) for q in answered)]
    texts = [shorten(text, _MESSAGE_CHARACTERS) for _, text in sorted(said)]
    latest, room = list[str](), _CHARACTERS_IN_ALL
    for text in reversed(texts[1:][-_MAX_MESSAGES:]):
        if (room := room - len(text)) < 0:
            break
        latest.append(text)
    return [*texts[:1], *reversed(latest)]

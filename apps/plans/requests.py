"""What the user said about the work that a plan is for."""

from django.db.models import Max

from apps.contexts.models import Message
from apps.plans.models import Plan, Start
from apps.runs.models import Question
from apps.text import shorten

_MAX_MESSAGES = 100
_MESSAGE_CHARACTERS = 10_000
_CHARACTERS_IN_ALL = 40_000


def user_words(plan: Plan) -> list[str]:
    """Return their messages and answers since the last finished work, up to this plan's start.

    Of a very long talk, the first message and the latest are kept.
    """
    context, until = plan.context, _settled_at(plan)
    messages = context.messages.placed().filter(speaker=Message.Speaker.USER, revision__lte=until)
    typed = messages.filter(type=Message.Type.TEXT).exclude(blocks_json="[]").exclude(text="")
    # One request can lead to several plans, so the last one before this card always counts.
    asked = typed.filter(revision__lte=plan.card.revision).aggregate(at=Max("revision"))["at"]
    during = {"revision__gt": _last_work_before(plan, asked or 0), "revision__lte": until}
    answered = context.questions.filter(
        kind=Question.Kind.CLARIFY, status=Question.Status.ANSWERED, card__rewound_by=None, **during
    )
    said = [
        *typed.filter(**during).values_list("revision", "text"),
        *((question.revision, question.exchange) for question in answered),
    ]
    texts = [shorten(text, _MESSAGE_CHARACTERS) for _, text in sorted(said)]
    latest, room = list[str](), _CHARACTERS_IN_ALL
    for text in reversed(texts[1:][-_MAX_MESSAGES:]):
        if (room := room - len(text)) < 0:
            break
        latest.append(text)
    return [*texts[:1], *reversed(latest)]


def _settled_at(plan: Plan) -> int:
    """A required reviewer approves these words too, so then none after the card count."""
    start = plan.starts.filter(rewound_by=None).last()
    return start.revision if start and not plan.context.owner.needs_review else plan.card.revision


def _last_work_before(plan: Plan, revision: int) -> int:
    """Return when the last completed plan started, or 0. One that only read finished no work."""
    starts = Start.objects.filter(
        plan__context=plan.context_id,
        plan__status=Plan.Status.COMPLETED,
        plan__steps__context__tool_calls__read_only=False,
        rewound_by=None,
        revision__lt=revision,
    )
    return starts.aggregate(at=Max("revision"))["at"] or 0

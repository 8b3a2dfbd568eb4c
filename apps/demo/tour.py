"""The guide: where a conversation is on the tour, and what to do next, from its rows alone.

To add a stop, write its function and list it in STOPS. Its lines go in `script.SCENES`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import QuerySet

from apps.contexts.models import Context, Message
from apps.demo import services
from apps.demo.dialogue import same_words
from apps.demo.scenes import answer, meeting, planning
from apps.plans.models import Plan
from apps.runs.models import Question

_WAITING = "A step is waiting for you. Answer its card."


@dataclass(frozen=True)
class Hint:
    advice: str
    prompt: str = ""
    """Offered as a button that sends it."""
    refines: Plan | None = None
    """Makes the prompt a refinement of this plan."""


Stop = Callable[[Context], Hint | None]
"""Returns None once the conversation is past it, whether it stopped there or not."""


def _answer(context: Context) -> Hint | None:
    asked = _sent(context, answer.PROMPT)
    replies = context.messages.filter(speaker=Message.Speaker.ASSISTANT).exclude(text="")
    if (asked and replies.filter(pk__gt=asked.pk).exists()) or _sent(context, planning.PROMPT):
        return None
    return Hint("This small project splits bills, and has a bug. Ask about it:", answer.PROMPT)


def _question(context: Context) -> Hint | None:
    answered = context.questions.filter(status=Question.Status.ANSWERED)
    if _fixes(context).exists() or answered.exists():
        return None
    if context.questions.open().exists():
        return Hint("The agent asks what the code can’t tell it. Each option gives another plan.")
    advice = "The agent’s narration stays out of the chat, and Activity lists its reads. Next:"
    return Hint(advice, planning.PROMPT)


def _plan(context: Context) -> Hint | None:
    plan = _fixes(context).last()
    if plan and not hasattr(plan, "next"):
        return None
    return Hint("There is no plan for the fix. Ask again:", planning.PROMPT)


def _refine(context: Context) -> Hint | None:
    plan = _fixes(context).latest("card_id")
    if plan.awaits_next_version or (plan.can_refine and plan.version == 1):
        advice = "Nothing has run yet. Use Refine on the card, or here:"
        return Hint(advice, planning.REFINEMENT, refines=plan)
    return None


def _rehearse(context: Context) -> Hint | None:
    plan = _fixes(context).latest("card_id")
    if plan.status != Plan.Status.PROPOSED or hasattr(plan, "rehearsal"):
        return None
    return Hint(
        "Before you approve, see the result. Press Rehearse at the card’s foot, which runs the "
        "exact steps and their checks on a copy."
    )


def _execute(context: Context) -> Hint | None:
    plan = _fixes(context).latest("card_id")
    if plan.status == Plan.Status.COMPLETED:
        return None
    if plan.status == Plan.Status.PROPOSED:
        return Hint(
            "Scroll down for the real diff. No file has changed yet. If you like it, press Execute."
        )
    if plan.can_resume:
        return Hint("The plan did not finish. Resume, on its card, runs the steps that are left.")
    return None if _scope_cards(plan).exists() else Hint(_WAITING)


def _scope(context: Context) -> Hint | None:
    plan = _fixes(context).latest("card_id")
    if plan.status == Plan.Status.COMPLETED:
        return None
    if not _scope_cards(plan).filter(status=Question.Status.OPEN).exists():
        return Hint(_WAITING)
    return Hint(
        "You approved this step for README.md alone, so it stopped at another file, and the other "
        "steps went on. Allow or deny it."
    )


def _meeting(context: Context) -> Hint | None:
    if meeting_day(context):
        return None
    if _meetings(context).filter(status=Plan.Status.PROPOSED).exists():
        return Hint("What only you know became a form. Fill it in, and press Execute.")
    advice = "Changes has each step’s diff, and Undo. There is a calendar too. Ask vaguely:"
    return Hint(advice, meeting.PROMPT)


STOPS: dict[str, Stop] = {
    "Answer": _answer,
    "Question": _question,
    "Plan": _plan,
    "Refine": _refine,
    "Rehearse": _rehearse,
    "Execute": _execute,
    "Scope": _scope,
    "Meeting": _meeting,
}


def position(context: Context) -> tuple[int, Hint | None]:
    """Return how many stops lie behind, and the next one's hint. There is none at the end."""
    if context.source != str(services.sample()):
        return 0, Hint("The script knows only the sample project. Start over to take the tour.")
    hints = ((index, stop(context)) for index, stop in enumerate(STOPS.values()))
    return next(((index, hint) for index, hint in hints if hint), (len(STOPS), None))


def meeting_day(context: Context) -> date | None:
    """The day of the meeting that was booked, on the user's clock."""
    if not (plan := _meetings(context).filter(status=Plan.Status.COMPLETED).last()):
        return None
    return datetime.fromisoformat(plan.values["start"]).astimezone(context.owner.zone).date()


def _fixes(context: Context) -> QuerySet[Plan]:
    return context.plans.filter(placeholders=[]).order_by("card_id")


def _scope_cards(plan: Plan) -> QuerySet[Question]:
    return Question.objects.filter(context__step__plan=plan, about=Question.About.SCOPE)


def _meetings(context: Context) -> QuerySet[Plan]:
    return context.plans.exclude(placeholders=[]).order_by("card_id")


def _sent(context: Context, prompt: str) -> Message | None:
    typed = context.messages.filter(speaker=Message.Speaker.USER).only("text")
    return next((message for message in typed if same_words(message.text, prompt)), None)

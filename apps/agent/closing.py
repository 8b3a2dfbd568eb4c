"""The closing answer of a plan that needs no model, written from its steps' results.

It names no changed files: the card's report has them, and a replay could not reproduce them.
"""

from django.utils.text import Truncator

from apps.agent import sizes
from apps.contexts.models import Message
from apps.plans.models import Plan, Step
from apps.text import escape_markdown, fenced, shorten

_RESULT_CHARACTERS = 4000
_RESULTS_IN_ALL = 30_000
_ACTION_CHARACTERS = 200
_OUTCOMES: dict[str, str] = {
    Plan.Status.COMPLETED: "{name} is done: {count} completed.",
    Plan.Status.FAILED: "{name} failed, with {count} completed. Resume tries the rest again.",
    Plan.Status.STOPPED: "{name} was stopped, with {count} completed. Resume runs the rest.",
}


def add(plan: Plan, revision: int) -> None:
    """It has no blocks, so that no tool's output reaches the model as the model's own words."""
    answer, speaker = _answer(plan), Message.Speaker.ASSISTANT
    plan.context.messages.create(revision=revision, speaker=speaker, text=answer, raw_text=answer)


def _answer(plan: Plan) -> str:
    steps = list(plan.steps.all())
    done = sum(step.status == Step.Status.COMPLETED for step in steps)
    outcome = _OUTCOMES[plan.status].format(
        name=f"“{escape_markdown(plan.template_name)}”",
        count=f"{done} of {len(steps)} step{'s' * (len(steps) > 1)}",
    )
    share = sizes.share([len(step.result) for step in steps], _RESULTS_IN_ALL)
    return "\n\n".join([outcome, *(_step(s, min(share, _RESULT_CHARACTERS)) for s in steps)])


def _step(step: Step, limit: int) -> str:
    action = Truncator(" ".join(step.spec.action.split())).chars(_ACTION_CHARACTERS)
    status = "not started" if step.status == Step.Status.PENDING else step.status
    heading = f"**Step {step.number}, {status}:** {escape_markdown(action)}"
    if not (result := shorten(step.result, limit).strip("\n")):
        return heading
    is_output = step.status != Step.Status.SKIPPED
    return f"{heading}\n\n{fenced(result) if is_output else result}"

"""A plan's results: for the model, for later steps, and as the answer where no model is needed."""

import json
from collections.abc import Sequence

from django.conf import settings
from django.utils.text import Truncator

from apps.agent.prompt import prompts, sizes
from apps.changes import kept, report
from apps.contexts.models import Message
from apps.plans import requests, wording
from apps.plans.models import Plan, Step
from apps.plans.stages import stages
from apps.text import escape_markdown, fenced, listing, shorten

# All the results in one message may be as long as this many tool results.
_RESULTS_IN_ALL = 4
_ACTION_CHARACTERS = 500
_FILES_NAMED = 100
_DEVIATION_CHARACTERS = 2000
_RESULT_CHARACTERS = 4000
_ANSWER_CHARACTERS = 30_000
_HEADING_CHARACTERS = 200
_OUTCOMES: dict[str, str] = {
    Plan.Status.COMPLETED: "{name} is done: {count} completed.",
    Plan.Status.FAILED: "{name} failed, with {count} completed. Resume tries the rest again.",
    Plan.Status.STOPPED: "{name} was stopped, with {count} completed. Resume runs the rest.",
}


def for_the_model(plan: Plan, synthesis: str) -> str:
    closing = "report_answered" if plan.needs_no_model else "report_closing"
    next_move = "report_stopped" if plan.status == Plan.Status.STOPPED else closing
    text = prompts.text(
        "report",
        version=plan.version,
        status=plan.status,
        next_move=prompts.text(next_move),
        results=results(plan),
    )
    return f"{text}\n\nA synthesis of the results:\n{synthesis}" if synthesis else text


def results(plan: Plan) -> str:
    done = [kept.with_kept_files(each) for each in report.of(plan).steps]
    entries = zip(_entries([each.step for each in done]), done, strict=True)
    return _as_json({"goal": plan.goal, "steps": [entry | _evidence(d) for entry, d in entries]})


def _evidence(done: report.StepReport) -> dict[str, str]:
    evidence = {
        "check": done.step.check_status,
        "files_changed": listing(done.files),
        "deviations": shorten("\n".join(done.deviations), _DEVIATION_CHARACTERS),
    }
    return {name: text for name, text in evidence.items() if text}


def brief(step: Step) -> str:
    """A sub-agent's first message: its own step, and nothing of the steps that it doesn't need."""
    needed = [other for other in step.plan.steps.all() if other.spec.id in step.depends_on]
    details = step.spec.model_dump(
        include={"rationale", "writes", "commands", "check"}, exclude_defaults=True
    )
    background = {"plan_goal": step.plan.goal, **details, "earlier_steps": _entries(needed)}
    return prompts.text("brief", action=step.spec.action, background=_as_json(background))


def background(step: Step) -> str:
    """A note for the sub-agent: the user's words, the strategy, and what was changed before it."""
    plan, steps = step.plan, list(step.plan.steps.select_related("check_call"))
    needed = set(step.depends_on)
    for stage in reversed(stages(steps)):
        needed.update(*(other.depends_on for other in stage if other.spec.id in needed))
    own = report.of_steps([other for other in steps if other.spec.id in needed])
    earlier = map(kept.with_kept_files, own)
    facts = {
        "user_said": requests.user_words(plan),
        "strategy": wording.text(plan.strategy, plan),
        "files_changed_by_earlier_steps": {
            done.step.spec.id: listing(done.files, _FILES_NAMED) for done in earlier if done.files
        },
    }
    # With no "<" in it, no text can pass for a note of ours.
    quoted = _as_json({name: fact for name, fact in facts.items() if fact}).replace("<", "\\u003c")
    return prompts.text("step_background", background=quoted)


def _entries(steps: Sequence[Step]) -> list[dict[str, str]]:
    room = _RESULTS_IN_ALL * settings.AGENTCHAT_RESULT_CHARACTERS
    limit = sizes.share([len(step.result) for step in steps], room)
    return [
        {
            "id": step.spec.id,
            "action": shorten(step.spec.action, _ACTION_CHARACTERS),
            "status": step.status,
            "result": shorten(step.result, limit),
        }
        for step in steps
    ]


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1)


def add_closing_answer(plan: Plan, revision: int) -> None:
    """Answer for a plan that needs no model, from its steps' results.

    It names no changed files, which a replay could not reproduce. It has no blocks, so that no
    tool's output reaches the model as the model's own words.
    """
    steps = list(plan.steps.all())
    done = sum(step.status == Step.Status.COMPLETED for step in steps)
    outcome = _OUTCOMES[plan.status].format(
        name=f"“{escape_markdown(plan.template_name)}”",
        count=f"{done} of {len(steps)} step{'s' * (len(steps) > 1)}",
    )
    share = sizes.share([len(step.result) for step in steps], _ANSWER_CHARACTERS)
    answer = "\n\n".join([outcome, *(_step(s, min(share, _RESULT_CHARACTERS)) for s in steps)])
    speaker = Message.Speaker.ASSISTANT
    plan.context.messages.create(revision=revision, speaker=speaker, text=answer, raw_text=answer)


def _step(step: Step, limit: int) -> str:
    action = Truncator(" ".join(step.spec.action.split())).chars(_HEADING_CHARACTERS)
    status = "not started" if step.status == Step.Status.PENDING else step.status
    heading = f"**Step {step.number}, {status}:** {escape_markdown(action)}"
    if not (result := shorten(step.result, limit).strip("\n")):
        return heading
    is_output = step.status != Step.Status.SKIPPED
    return f"{heading}\n\n{fenced(result) if is_output else result}"

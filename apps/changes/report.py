"""How a plan's run differed from the plan. It is worked out from the rows, not by the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q

from apps.calendars import calls as calendar
from apps.changes.models import Change, deltas_of, paths_of
from apps.plans.models import Plan, Step
from apps.runs.models import Question, ToolCall
from apps.text import listing, shorten

_OUTCOMES: dict[str, str] = {
    Change.Stray.KEPT: "allowed",
    Change.Stray.REVERTED: "left out",
    Change.Stray.RESTORED: "left out, then restored",
    Change.Stray.HELD: "never decided, so left out",
    Change.Stray.STUCK: "denied, but changed again since, so not reverted",
    Change.Stray.UNDECIDED: "never decided, and still there",
}
_NOT_MADE = (Change.Stray.HELD, Change.Stray.REVERTED)
_CAUSE_CHARACTERS = 300
_ANSWERS = {Question.ALLOW: "allowed", Question.DENY: "denied"}


@dataclass(frozen=True)
class StepReport:
    step: Step
    files: list[str]
    deviations: list[str]


@dataclass(frozen=True)
class Report:
    steps: list[StepReport]
    afterwards: list[str]
    """The effects that the model asked for after the last step."""


def of(plan: Plan) -> Report:
    steps = list(plan.steps.select_related("check_call"))
    contexts = [step.context_id for step in steps if step.context_id]
    links = Change.calls.through.objects.filter(toolcall__context__in=contexts)
    links = links.select_related("change", "toolcall").order_by("change")
    made = [(link.toolcall.context_id, link.change) for link in links]
    redone = {link.change for link in links if link.toolcall.is_void}
    approvals = Question.objects.filter(kind=Question.Kind.APPROVE).select_related("call")
    asked = list(approvals.filter(context__in=contexts).exclude(about=Question.About.STRAYS))
    refused_or_cut_off = list(
        ToolCall.objects.filter(context__in=contexts).filter(
            Q(status=ToolCall.Status.DENIED, questions=None) | Q(status=ToolCall.Status.UNKNOWN)
        )
    )
    unsent = _unsent(contexts)
    reports = []
    for step in steps:
        own = step.context_id
        changes = list(dict.fromkeys(change for context, change in made if context == own))
        deviations = [
            *_of_status(step),
            *_of_approvals([question for question in asked if question.context_id == own]),
            *(_of_call(call) for call in refused_or_cut_off if call.context_id == own),
            *(sentence for context, sentence in unsent if context == own),
            *_of_out_of_scope(changes),
            *_of_dropped(step),
            *_of_undone([change for change in changes if change not in redone]),
        ]
        standing = (
            change
            for change in changes
            if change.stray not in _NOT_MADE and change.status != Change.Status.UNDONE
        )
        reports.append(StepReport(step, paths_of(deltas_of(standing)), deviations))
    extra = approvals.filter(
        about=Question.About.EXTRA, run__worked_on=plan, card__revision__gt=plan.card.revision
    )
    return Report(reports, [f"{question.call}: {_answer(question)}." for question in extra])


def _unsent(contexts: Sequence[UUID]) -> list[tuple[UUID, str]]:
    """Describe the invitations that were not sent. Their calls succeed all the same."""
    calls = list(ToolCall.objects.filter(context__in=contexts, name__in=calendar.WRITING))
    recoveries = Question.objects.filter(kind=Question.Kind.RECOVER, call__in=calls)
    interrupted = set(recoveries.values_list("call", flat=True))
    return [(call.context_id, sentence) for call, sentence in calendar.unsent(calls, interrupted)]


def _of_status(step: Step) -> Iterator[str]:
    if step.status == Step.Status.SKIPPED:
        yield f"Not done. {step.result}"
    elif step.status == Step.Status.PENDING and step.plan.finished_at:
        yield "Not started."
    elif step.status == Step.Status.FAILED:
        yield _of_failure(step)
    elif step.check_tries and step.check_status == "passed":
        yield f"Its check passed only at try {step.check_tries + 1}."


def _of_failure(step: Step) -> str:
    if not (check := step.check_call) or not check.went_wrong:
        return "It failed."
    if check.exit_code is None:
        cause = check.result.strip().rpartition("\n")[2]
        return f"Its check gave no verdict: {shorten(cause, _CAUSE_CHARACTERS)}"
    return "Its check failed."


def _of_approvals(questions: Sequence[Question]) -> Iterator[str]:
    for question in questions:
        if question.about == Question.About.SCOPE:
            yield f"Outside its scope, {_answer(question)}: {question.call}"
        elif question.answer == Question.DENY:
            yield f"Denied: {question.call}"


def _of_call(call: ToolCall) -> str:
    if call.status == ToolCall.Status.UNKNOWN:
        return f"Cut off, with an unknown outcome: {call}"
    return f"Refused by the server: {call}"


def _of_out_of_scope(changes: Sequence[Change]) -> Iterator[str]:
    made = [change for change in changes if change.status != Change.Status.UNDONE]
    for stray, outcome in _OUTCOMES.items():
        if paths := paths_of(deltas_of(change for change in made if change.stray == stray)):
            yield f"Changed by a command outside its scope, {outcome}: {listing(paths)}"


def _of_dropped(step: Step) -> Iterator[str]:
    if step.dropped:
        yield f"Outside its scope, so dropped when the step ended: {listing(step.dropped)}"


def _of_undone(changes: Sequence[Change]) -> Iterator[str]:
    if paths := paths_of(deltas_of(c for c in changes if c.status == Change.Status.UNDONE)):
        yield f"Undone by the user: {listing(paths)}"


def _answer(question: Question) -> str:
    return _ANSWERS.get(question.answer, "not answered")

"""How a plan's run differed from the plan. It is worked out from the rows, not by the model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

from django.db.models import Q, QuerySet

from apps.calendars import calls as calendar
from apps.changes.models import Change, deltas_of, paths_of
from apps.plans.models import Correction, Plan, Step
from apps.runs.models import Question, ToolCall
from apps.text import listing, shorten

T = TypeVar("T")

_OUTCOMES: dict[str, str] = {
    Change.Stray.KEPT: "allowed",
    Change.Stray.REVERTED: "left out",
    Change.Stray.RESTORED: "left out, then restored",
    Change.Stray.HELD: "never decided, so left out",
    Change.Stray.STUCK: "denied, but changed again since, so not reverted",
    Change.Stray.UNDECIDED: "never decided, and still there",
}
_MISHAPS: dict[str, str] = {
    ToolCall.Status.UNKNOWN: "Cut off, with an unknown outcome",
    ToolCall.Status.DENIED: "Refused by the server",
}
_REPORTED_OTHERWISE = (Question.About.STRAYS, Question.About.CORRECTION, Question.About.REVIEW)
_CAUSE_CHARACTERS = 300
_ANSWERS = {Question.ALLOW: "allowed", Question.DENY: "denied"}


@dataclass(frozen=True)
class StepReport:
    step: Step
    files: list[str]
    deviations: list[str]
    corrections: list[Correction]


@dataclass(frozen=True)
class Report:
    steps: list[StepReport]
    afterwards: list[str]
    """The effects that the model asked for after the last step."""


def of(plan: Plan) -> Report:
    extra = _approvals().filter(
        about=Question.About.EXTRA, run__worked_on=plan, card__revision__gt=plan.card.revision
    )
    steps = of_steps(list(plan.steps.select_related("check_call")))
    return Report(steps, [f"{question.call}: {_answer(question)}." for question in extra])


def of_steps(steps: Sequence[Step]) -> list[StepReport]:
    """Report on all the steps of any number of plans, in a fixed number of queries."""
    contexts = [step.context_id for step in steps if step.context_id]
    links = Change.calls.through.objects.filter(toolcall__context__in=contexts)
    links = links.select_related("change", "toolcall").order_by("change")
    made = _grouped((link.toolcall.context_id, link.change) for link in links)
    redone = {link.change for link in links if link.toolcall.is_void}
    approvals = _approvals().filter(context__in=contexts).exclude(about__in=_REPORTED_OTHERWISE)
    correctable = [step for step in steps if step.context_id and step.can_be_corrected]
    corrections = Correction.objects.filter(step__in=correctable).detailed()
    corrected = _grouped((each.call.context_id, each) for each in corrections)
    asked = _grouped((question.context_id, question) for question in approvals)
    calls = ToolCall.objects.filter(context__in=contexts)
    refused_or_cut_off = calls.filter(
        Q(status=ToolCall.Status.DENIED, questions=None) | Q(status=ToolCall.Status.UNKNOWN)
    )
    of_calls = _grouped((call.context_id, call) for call in refused_or_cut_off)
    unsent = _grouped(_unsent(calls, steps))
    reports = []
    for step in steps:
        own = step.context_id
        changes = list(dict.fromkeys(made[own]))
        deviations = [
            *_of_status(step),
            *map(_of_correction, corrected[own]),
            *_of_approvals(asked[own]),
            *(f"{_MISHAPS[call.status]}: {call}" for call in of_calls[own]),
            *unsent[own],
            *_of_files(step, changes, redone),
        ]
        standing = (
            change
            for change in changes
            if change.stray not in Change.NOT_MADE and change.status != Change.Status.UNDONE
        )
        reports.append(StepReport(step, paths_of(deltas_of(standing)), deviations, corrected[own]))
    return reports


def _approvals() -> QuerySet[Question]:
    return Question.objects.filter(kind=Question.Kind.APPROVE).select_related("call")


def _grouped(pairs: Iterable[tuple[UUID, T]]) -> defaultdict[UUID | None, list[T]]:
    groups: defaultdict[UUID | None, list[T]] = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _unsent(calls: QuerySet[ToolCall], steps: Sequence[Step]) -> Iterator[tuple[UUID, str]]:
    """Describe the invitations that were not sent. Their calls succeed all the same."""
    writes = list(calls.filter(name__in=calendar.WRITING))
    recoveries = Question.objects.filter(kind=Question.Kind.RECOVER, call__in=writes)
    interrupted = set(recoveries.values_list("call", flat=True))
    plan_of = {step.context_id: step.plan_id for step in steps}
    for of_one_plan in _grouped((plan_of[call.context_id], call) for call in writes).values():
        for call, sentence in calendar.unsent(of_one_plan, interrupted):
            yield call.context_id, sentence


def _of_status(step: Step) -> Iterator[str]:
    if step.status == Step.Status.SKIPPED:
        yield f"Not done. {step.result}"
    elif step.status == Step.Status.PENDING and step.plan.finished_at:
        yield "Not started."
    elif step.status == Step.Status.FAILED:
        if not (check := step.check_call) or not check.went_wrong:
            yield "It failed."
        elif check.could_not_run:
            yield f"Its check could not run (exit code {check.exit_code})."
        elif check.exit_code is None:
            cause = check.result.strip().rpartition("\n")[2]
            yield f"Its check gave no verdict: {shorten(cause, _CAUSE_CHARACTERS)}"
        else:
            yield "Its check failed."
    elif step.done_in and step.check_status == "failed":
        yield f"Accepted despite its failed check in version {step.done_in}."
    elif step.check_tries and step.check_status == "passed":
        yield f"Its check passed only at try {step.check_tries + 1}."


def _of_correction(correction: Correction) -> str:
    reason = shorten(correction.reason, _CAUSE_CHARACTERS)
    is_outdated = correction.is_waiver and correction.step.check_call_id != correction.call_id
    when = "In an earlier attempt: " if is_outdated else ""
    return f"{when}{correction}{_why(reason)}: {correction.state}"


def _of_approvals(questions: Sequence[Question]) -> Iterator[str]:
    for question in questions:
        if question.about == Question.About.SCOPE:
            yield f"Outside its scope, {_answer(question)}: {question.call}{_why(question.reason)}"
        elif question.answer == Question.DENY:
            yield f"Denied: {question.call}{_why(question.reason)}"
        if question.allowed_prefix:
            yield f"Allowed for the rest of the plan: {question.allowed_prefix}"


def _of_files(step: Step, changes: Sequence[Change], redone: set[Change]) -> Iterator[str]:
    made = [change for change in changes if change.status != Change.Status.UNDONE]
    for stray, outcome in _OUTCOMES.items():
        if paths := paths_of(deltas_of(change for change in made if change.stray == stray)):
            yield f"Changed by a command outside its scope, {outcome}: {listing(paths)}"
    if step.dropped:
        yield f"Outside its scope, so dropped when the step ended: {listing(step.dropped)}"
    undone = (c for c in changes if c.status == Change.Status.UNDONE and c not in redone)
    if paths := paths_of(deltas_of(undone)):
        yield f"Undone by the user: {listing(paths)}"


def _why(reason: str) -> str:
    return f" (“{reason}”)" if reason else ""


def _answer(question: Question) -> str:
    return _ANSWERS.get(question.answer, "not answered")

"""A first title and description, for the person to edit. No model is called."""

from collections.abc import Iterator
from typing import NamedTuple

from django.utils.text import Truncator

from apps.agent.calls import delivering
from apps.changes import baseline, report
from apps.contexts.models import Context, Message
from apps.delivery import pushing
from apps.plans import wording
from apps.plans.models import Plan, Review, Step
from apps.pull_requests.models import PullRequest
from apps.pull_requests.opening import MAX_BODY
from apps.text import escape_markdown, shorten
from apps.tools.conversation import ProposeDelivery

MAX_PLANS = 10
_TITLE_CHARACTERS = 120
_LINE_CHARACTERS = 300
_ANSWER_CHARACTERS = 4000


class Draft(NamedTuple):
    title: str
    body: str
    branch: str = ""
    message: str = ""


def of(context: Context) -> Draft:
    """Use the agent's proposal and the plans that ran, or else the agent's last answer."""
    plans = _plans(context)
    sections = ["\n".join(_section(plan)) for plan in plans]
    if proposal := delivering.undelivered(context):
        return _proposed(proposal, sections)
    title = wording.goal(plans[0]) if plans else _title(context)
    body = "\n\n".join(sections) or _last_answer(context)
    return Draft(_line(title, _TITLE_CHARACTERS), shorten(body, MAX_BODY))


def _proposed(proposal: ProposeDelivery, sections: list[str]) -> Draft:
    body = "\n\n".join(filter(None, [proposal.body, *sections]))
    message = proposal.message or proposal.title
    return Draft(proposal.title, shorten(body, MAX_BODY), proposal.branch, message)


def _plans(context: Context) -> list[Plan]:
    """Return those that ran since the last merge. A later version speaks for one that failed."""
    ran = context.plans.exclude(started_at=None)
    ran = ran.exclude(
        status__in=(Plan.Status.FAILED, Plan.Status.STOPPED), next__started_at__isnull=False
    )
    if merged := context.pull_requests.filter(state=PullRequest.State.MERGED).first():
        last_push = context.pushes.arrived().filter(branch=merged.branch).first()
        ran = ran.filter(started_at__gt=(last_push or merged).created_at)
    return list(ran.order_by("-started_at")[:MAX_PLANS])[::-1]


def _section(plan: Plan) -> Iterator[str]:
    yield f"## {_plain(wording.goal(plan))}\n"
    for each in report.of(plan).steps:
        step = each.step
        tick = "x" if step.status == Step.Status.COMPLETED else " "
        yield f"- [{tick}] {_plain(wording.action(step))}"
        if step.check_status == "passed":
            yield f"  - Check passed: {_code(step.spec.check)}"
        yield from (f"  - {_plain(deviation)}" for deviation in each.deviations)
    approvals = plan.reviews.filter(status=Review.Status.APPROVED).select_related("reviewer")
    reviewers = ", ".join(review.reviewer.display_name for review in approvals)
    started = "The agent started this plan by itself."
    if plan.approver:
        started = f"Plan approved by {_plain(plan.approver.display_name)}."
    yield f"\n{started} Reviewed by {_plain(reviewers)}." if reviewers else f"\n{started}"


def _title(context: Context) -> str:
    """A conversation is named after its first message, which makes no title if it was cut off."""
    if context.title and not context.title.endswith("…"):
        return context.title
    deltas = baseline.pending(context).deltas
    return pushing.suggested_message(context, deltas) if deltas else ""


def _last_answer(context: Context) -> str:
    said = context.messages.placed().filter(speaker=Message.Speaker.ASSISTANT)
    answers = said.filter(type=Message.Type.TEXT).exclude(text="").values_list("text", flat=True)
    return shorten((answers.last() or "").strip(), _ANSWER_CHARACTERS)


def _line(text: str, limit: int = _LINE_CHARACTERS) -> str:
    return Truncator(" ".join(text.split())).chars(limit)


def _plain(text: str) -> str:
    return escape_markdown(_line(text))


def _code(command: str) -> str:
    return _plain(command) if "`" in command else f"`{_line(command)}`"

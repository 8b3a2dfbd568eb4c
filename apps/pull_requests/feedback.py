"""Handing a request's review comments and failed checks to the agent, each once."""

from collections.abc import Collection
from dataclasses import dataclass

from django.template.defaultfilters import pluralize

from apps.agent.prompt import blocks, prompts
from apps.contexts import journal
from apps.contexts.models import Json, Message, to_wire
from apps.contexts.revisions import changing
from apps.errors import Stale
from apps.pull_requests.models import PullRequest
from apps.runs.models import Question
from apps.runs.services import requests

MAX_AT_ONCE = 30


@dataclass(frozen=True)
class Feedback:
    checks: list[Json]
    comments: list[Json]
    more: int
    """How many are left for the next message."""

    def __str__(self) -> str:
        counts = {"comment": len(self.comments), "failed check": len(self.checks)}
        return " and ".join(f"{n} {noun}{pluralize(n)}" for noun, n in counts.items() if n)

    @property
    def keys(self) -> list[str]:
        return [item["key"] for item in (*self.checks, *self.comments)]


def new(request: PullRequest, among: Collection[str] | None = None) -> Feedback:
    """Return what the agent has not been given. What a rewind took from it is new again."""
    standing = request.handovers.filter(message__rewound_by=None).values_list("keys", flat=True)
    given = {key for keys in standing for key in keys}

    def is_new(item: Json) -> bool:
        return item["key"] not in given and (among is None or item["key"] in among)

    checks = [each for each in request.checks if each["state"] == "failed" and is_new(each)]
    comments = list(filter(is_new, request.comments))
    more = max(len(checks) + len(comments) - MAX_AT_ONCE, 0)
    checks = checks[:MAX_AT_ONCE]
    return Feedback(checks, comments[: MAX_AT_ONCE - len(checks)], more)


def hand_over(request: PullRequest, shown: Collection[str] | None = None) -> Feedback:
    """Send the new feedback as one message. A page names what it showed, and only that is sent."""
    context = request.context
    with changing(context.pk) as revision:
        if not (feedback := new(request, shown)).keys:
            raise Stale(
                f"{request} has no new comments or failed checks. {request.problem}".strip()
            )
        if Question.objects.shown_in(context).open().exists():
            raise Stale("The agent is waiting for your answer. Give that first.")
        # Only `text` ever counts as the user's own words, so nothing from the forge goes in it.
        text = f"Address the feedback on pull request {request}: {feedback}."
        message = Message(context=context, speaker=Message.Speaker.USER, text=text)
        message.blocks = [blocks.text(_quoted(feedback))]
        run = requests.note(context, revision, journal.Kind.SEND, text=text, blocks=message.blocks)
        requests.deliver(message, revision, run)
        request.handovers.create(message=message, keys=feedback.keys)
    return feedback


def _quoted(feedback: Feedback) -> str:
    lists = {"failed_checks": feedback.checks, "comments": feedback.comments}
    data = {name: list(map(_in_short, items)) for name, items in lists.items() if items}
    # As one line of JSON with no "<", it can neither end its quotation nor pass for a note of ours.
    return prompts.text("pull_request_feedback", feedback=to_wire(data).replace("<", "\\u003c"))


def _in_short(item: Json) -> Json:
    return {name: value for name, value in item.items() if value and name not in ("key", "state")}

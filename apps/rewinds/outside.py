"""What happened outside the workspace after a cut. No rewind can take that back."""

from collections.abc import Iterator

from django.utils.text import Truncator

from apps.rewinds.cuts import Cut
from apps.runs.models import ToolCall
from apps.tools import SIGNATURES
from apps.tools.commands import EXECUTE_COMMAND

MAX_CALLS = 20
_ARGUMENT_CHARACTERS = 400


def for_people(cut: Cut) -> Iterator[str]:
    yield from _deliveries(cut)
    made = calls(cut)
    yield from (f"What this did outside the workspace: {call}" for call in made[:MAX_CALLS])
    if more := len(made[MAX_CALLS:]):
        yield f"And {more:,} more such calls."


def for_the_model(cut: Cut) -> Iterator[str]:
    yield from _deliveries(cut)
    for call in calls(cut):
        arguments = Truncator(call.arguments_json).chars(_ARGUMENT_CHARACTERS)
        yield f"{call.name} {arguments} ({call.status})"


def calls(cut: Cut) -> list[ToolCall]:
    effects = cut.calls.filter(read_only=False).exclude(started_at=None).defer("result")
    return [call for call in effects if _reaches_outside(call)]


def _reaches_outside(call: ToolCall) -> bool:
    """All tools but agentchat's own are a calendar's or a provider's."""
    if call.name == EXECUTE_COMMAND.name:
        return bool(call.arguments.get("network"))
    return call.name not in SIGNATURES


def _deliveries(cut: Cut) -> Iterator[str]:
    if not (began := cut.began_at):
        return
    for push in cut.context.pushes.arrived().filter(created_at__gte=began):
        yield f"The push to the branch {push.branch}."
    for request in cut.context.pull_requests.filter(created_at__gte=began):
        yield f"The pull request {request.url}."
    if cut.context.applications.filter(created_at__gte=began).exists():
        yield "What Apply wrote to the source folder."

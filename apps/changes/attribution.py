"""Whose a change is, among the calls that were under way when it happened."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from apps.contexts.models import Upload
from apps.plans.models import Step
from apps.plans.scope import Scope
from apps.runs.models import ToolCall
from apps.tools import writing
from apps.tools.commands import EXECUTE_COMMAND
from apps.workspaces.snapshots import Delta


class Blame(NamedTuple):
    calls: tuple[ToolCall, ...]
    stray: bool
    """It is outside the scope of each of them."""


def divide(deltas: Sequence[Delta], calls: Sequence[ToolCall]) -> dict[Blame, list[Delta]]:
    """What none of the calls can have done is a person's, and is left out."""
    context = calls[0].context
    commands = [call for call in calls if call.name == EXECUTE_COMMAND.name]
    by_target = {
        writing.target(call.name, call.arguments, context.workspace): call
        for call in calls
        if call not in commands
    }
    steps = Step.objects.filter(context__in=[call.context_id for call in commands])
    scopes = {step.context_id: Scope.of(step) for step in steps}
    since = min(call.started_at for call in calls if call.started_at)
    uploads = Upload.objects.filter(context=context.root_id, created_at__gte=since)
    uploaded = set(uploads.values_list("path", "blob"))

    def may_write(call: ToolCall, path: str) -> bool:
        return call.context_id not in scopes or scopes[call.context_id].may_write(path)

    divided = defaultdict(list)
    for delta in deltas:
        if delta.after and (delta.path, delta.after.blob) in uploaded:
            continue
        if delta.path in by_target:
            divided[Blame((by_target[delta.path],), stray=False)].append(delta)
        elif commands:
            entitled = tuple(call for call in commands if may_write(call, delta.path))
            divided[Blame(entitled or tuple(commands), stray=not entitled)].append(delta)
    return divided

"""Running a plan's exact steps again on a copy of its start, to compare them with the record."""

import asyncio
import secrets
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from difflib import unified_diff
from typing import NamedTuple

from django.conf import settings

from apps import tools
from apps.changes.models import Change, Snapshot, deltas_of
from apps.contexts.models import Context, Readiness
from apps.errors import Refusal
from apps.installation import sandboxing
from apps.plans.models import Plan, Step
from apps.runs.models import ToolCall
from apps.text import clean, listing
from apps.tools.base import Environment
from apps.tools.commands import EXECUTE_COMMAND, ExecuteCommand
from apps.tools.conversation import ASK_USER
from apps.tools.git import GIT_READ
from apps.workspaces import snapshots
from apps.workspaces.environments import results
from apps.workspaces.layers import Layer
from apps.workspaces.sandbox import Sandbox
from apps.workspaces.snapshots import Delta
from apps.workspaces.workspace import Workspace


class CallOutcome(NamedTuple):
    call: ToolCall
    left_out: str = ""
    """Why it was not repeated."""
    difference: str = ""


@dataclass
class StepOutcome:
    step: Step
    calls: list[CallOutcome] = field(default_factory=list)
    file_differences: list[str] = field(default_factory=list)

    @property
    def differences(self) -> list[str]:
        return [*filter(None, (call.difference for call in self.calls)), *self.file_differences]


def rerun(plan: Plan) -> Generator[StepOutcome, None, None]:
    """Yield each step's outcome as it is known. Nothing is stored, and the copy is removed."""
    if plan.status in (Plan.Status.PROPOSED, Plan.Status.SUPERSEDED):
        raise Refusal(f"This plan is {plan.status} and has never run, so it has no record.")
    if plan.status == Plan.Status.RUNNING:
        raise Refusal("This plan is still running. Wait for it to end, or stop it.")
    if not (start := plan.snapshots.first()):
        raise Refusal("This plan has no snapshot of its start, so there is nothing to run it on.")
    # A step starts after all that it depends on.
    steps = sorted(plan.steps.all(), key=lambda s: (not s.context_id, s.started_revision, s.number))
    calls = {step: list(step.context.tool_calls.all()) if step.context else [] for step in steps}
    in_order = [call for step in steps for call in calls[step]]
    left_out = {call: _why_left_out(call, step) for step in steps for call in calls[step]}
    has_commands = any(c.name == EXECUTE_COMMAND.name and not left_out[c] for c in in_order)
    sandbox = sandboxing.detection().sandbox if has_commands else None
    # Without a sandbox, a command could reach the real workspace and the network.
    if has_commands and not sandbox:
        raise Refusal(
            "This plan has commands, and there is no working sandbox to repeat them in. "
            "The set-up page says why."
        )
    changes = Change.objects.made_in(plan.context).filter(calls__context__step__plan=plan)
    changes = changes.filter(ignored=False).exclude(stray=Change.Stray.RESTORED)
    real = plan.context.workspace
    # A path of the same length, so that long output is cut at the same places.
    copy = Workspace(real.base.with_name(f"replay-{secrets.token_hex(32)}"[: len(real.base.name)]))
    try:
        snapshots.fork(real, start.tree, copy)
        if has_commands and (environment := _environment(plan.context)):
            results.install(environment, copy)
        variables = plan.context.project.variables if plan.context.project else {}
        runner = _Rerun(start, real, copy, sandbox, variables, left_out)
        for change in changes.distinct().prefetch_related("calls"):
            authors = set(change.calls.all())
            runner.waiting[change] = [call for call in in_order if call in authors]
        for step in steps:
            yield runner.play(step, calls[step])
    finally:
        copy.delete()


def _environment(conversation: Context) -> Workspace | None:
    set_up = conversation.set_up if conversation.environment == Readiness.READY else None
    return set_up.result if set_up and set_up.status == set_up.Status.READY else None


def _why_left_out(call: ToolCall, step: Step) -> str:
    if not step.spec.calls:
        return "part of an agent step"
    if call.name == ASK_USER.name:
        return "a question"
    if not call.started_at:
        return f"never ran ({call.status})"
    if call.name not in tools.TOOLS:
        return "an external read" if call.read_only else "an external write"
    if call.status not in (ToolCall.Status.DONE, ToolCall.Status.FAILED):
        return "cut off"
    if call.name == GIT_READ.name:
        return "a snapshot has no git history"
    if call.name == EXECUTE_COMMAND.name and ExecuteCommand.model_validate(call.arguments).network:
        return "a command with network"
    conversation = step.plan.context
    had_environment = conversation.environment == Readiness.READY
    if call.name == EXECUTE_COMMAND.name and had_environment and not _environment(conversation):
        return "its project's environment is no longer kept"
    return ""


@dataclass
class _Rerun:
    """Repeats the steps one by one in the copy."""

    start: Snapshot
    real: Workspace
    copy: Workspace
    sandbox: Sandbox | None
    variables: dict[str, str]
    left_out: dict[ToolCall, str]
    waiting: dict[Change, list[ToolCall]] = field(default_factory=dict)
    """The recorded changes still to come, each with the calls that could have made it."""
    recorded: list[tuple[int, Delta]] = field(default_factory=list)
    """The recorded deltas not yet compared with `made`, each with its change's id to order it."""
    made: list[Delta] = field(default_factory=list)
    played: set[ToolCall] = field(default_factory=set)

    def play(self, step: Step, calls: Sequence[ToolCall]) -> StepOutcome:
        outcome = StepOutcome(step)
        if not calls:
            return outcome
        frozen = Snapshot.objects.filter(run=calls[-1].run_id).first() or self.start
        before = self._tree(frozen.rules)
        for call in calls:
            reason = self.left_out[call]
            if step.spec.calls:
                outcome.calls.append(CallOutcome(call, reason, "" if reason else self._run(call)))
            try:
                self._expect_changes(call)
            except snapshots.Conflict as conflict:
                names = listing(conflict.paths)
                outcome.file_differences.append(f"The recorded changes no longer fit: {names}")
        self.made += snapshots.between(self.copy, before, self._tree(frozen.rules))
        outcome.file_differences += self._compare_files(calls)
        return outcome

    def _tree(self, rules: str) -> str:
        return snapshots.take(self.copy, rules=rules, keep=self.start.tree).tree

    def _run(self, call: ToolCall) -> str:
        """Return how the call's result differs from the record."""
        real, copy = str(self.real.base), str(self.copy.base)
        arguments = call.arguments
        for name in arguments.keys() & {"path", "command"}:
            if isinstance(value := arguments[name], str):
                arguments[name] = value.replace(real, copy)
        environment = Environment(
            workspace=self.copy,
            log=self.copy.logs / call.log.name,
            sandbox=self.sandbox,
            limits=sandboxing.limits(),
            layer=Layer(self.copy) if call.is_check else None,
            variables=self.variables,
            result_limit=settings.AGENTCHAT_RESULT_CHARACTERS,
        )
        result = asyncio.run(tools.call(tools.TOOLS[call.name], arguments, environment))
        status = ToolCall.Status.FAILED if result.is_error else ToolCall.Status.DONE
        old, new = call.result.split("\n"), result.text.replace(copy, real).split("\n")
        lines = list(unified_diff(old, new, "recorded", "replayed", lineterm=""))
        if status != call.status:
            return "\n".join([f"{call}: {call.status} in the record, {status} now.", *lines])
        return "\n".join([f"{call}: another result.", *lines]) if lines else ""

    def _expect_changes(self, call: ToolCall) -> None:
        """Note the recorded changes that are due after this call. Apply those of skipped calls."""
        due = {change: calls for change, calls in self.waiting.items() if calls[-1] == call}
        for change in due:
            del self.waiting[change]
            self.recorded += [(change.pk, delta) for delta in change.deltas]
        given = [change for change, calls in due.items() if any(map(self.left_out.get, calls))]
        if given:
            snapshots.apply(self.copy, deltas_of(given))

    def _compare_files(self, calls: Sequence[ToolCall]) -> list[str]:
        """A file that a later step could also have changed is left for that step."""
        self.played.update(calls)
        shared = [change for change, authors in self.waiting.items() if authors[0] in self.played]
        later = {delta.path for delta in deltas_of(shared)}
        self.recorded.sort(key=lambda numbered: numbered[0])
        recorded = [delta for _, delta in self.recorded if delta.path not in later]
        made = [delta for delta in self.made if delta.path not in later]
        self.recorded = [numbered for numbered in self.recorded if numbered[1].path in later]
        self.made = [delta for delta in self.made if delta.path in later]
        old, new = ({d.path: d.after for d in snapshots.net(side)} for side in (recorded, made))
        unlike = [Delta(path, old[path], new[path]) for path in old.keys() & new.keys()]
        files = snapshots.describe(self.copy, unlike)
        return [
            *(f"{clean(p)}: changed in the record, but not now." for p in old if p not in new),
            *(f"{clean(p)}: changed now, but not in the record." for p in new if p not in old),
            *(f"{file.path}: not as in the record.\n{file.text}".rstrip() for file in files),
        ]

"""Running a plan's exact steps again on a copy of its start, to compare them with the record."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import unified_diff
from itertools import groupby
from typing import NamedTuple

from apps import tools
from apps.agent.plans import trial
from apps.changes.models import Change, Snapshot, deltas_of
from apps.contexts.models import Context, Readiness
from apps.errors import Refusal
from apps.installation import sandboxing
from apps.plans.models import Plan, Step
from apps.runs.models import ToolCall
from apps.text import clean, listing
from apps.tools.commands import EXECUTE_COMMAND, ExecuteCommand
from apps.tools.conversation import ASK_USER
from apps.tools.git import GIT_READ
from apps.tools.planning import PlannedCall, PlannedStep
from apps.workspaces import snapshots
from apps.workspaces.environments import results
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


def rerun(plan: Plan, show: Callable[[StepOutcome], None]) -> None:
    """Give `show` each step's outcome as it is known. Nothing is stored or left behind."""
    if plan.status in (Plan.Status.PROPOSED, Plan.Status.SUPERSEDED):
        raise Refusal(f"This plan is {plan.status} and has never run, so it has no record.")
    if plan.status == Plan.Status.REWOUND:
        raise Refusal("This plan has been rewound. Restore that part of its conversation first.")
    if plan.status == Plan.Status.RUNNING:
        raise Refusal("This plan is still running. Wait for it to end, or stop it.")
    if not (start := plan.snapshots.first()):
        raise Refusal("This plan has no snapshot of its start, so there is nothing to run it on.")
    # A step starts after all that it depends on.
    steps = sorted(plan.steps.all(), key=lambda s: (not s.context_id, s.started_revision, s.number))
    standing = ToolCall.objects.filter(rewound_by=None)
    calls = {step: list(standing.filter(context__step=step)) for step in steps}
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
    waiting = {}
    for change in changes.distinct().prefetch_related("calls"):
        authors = set(change.calls.all())
        waiting[change] = [call for call in in_order if call in authors]
    conversation = plan.context
    rules = dict(conversation.snapshots.reverse().values_list("run", "rules"))
    environment = _environment(conversation) if has_commands else None
    variables = conversation.project.variables if conversation.project else {}
    world = trial.Surroundings(conversation.workspace, sandbox, variables)

    async def play() -> None:
        async with trial.opened(world, start.tree) as copy:
            snapshots.fork(world.real, start.tree, copy.workspace)
            if environment:
                results.install(environment, copy.workspace)
            comparison = _Comparison(copy, world, start, rules, left_out, waiting)
            for step in steps:
                show(await comparison.of(step, calls[step]))

    asyncio.run(play())


def _environment(conversation: Context) -> Workspace | None:
    set_up = conversation.set_up if conversation.environment == Readiness.READY else None
    return set_up.result if set_up and set_up.status == set_up.Status.READY else None


def _why_left_out(call: ToolCall, step: Step) -> str:
    if not step.spec.calls:
        return "part of an agent step"
    if call.name == ASK_USER.name:
        return "a question"
    if not call.started_at:
        is_kept = call.status == ToolCall.Status.DONE and step.earlier_id
        return "done in an earlier version" if is_kept else f"never ran ({call.status})"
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


def _difference(recorded: ToolCall, now: ToolCall | None) -> str:
    if not (now and now.started_at):
        return f"{recorded}: {recorded.status} in the record, not reached now."
    old, new = recorded.result.split("\n"), now.result.split("\n")
    lines = list(unified_diff(old, new, "recorded", "replayed", lineterm=""))
    if now.status != recorded.status:
        return "\n".join(
            [f"{recorded}: {recorded.status} in the record, {now.status} now.", *lines]
        )
    return "\n".join([f"{recorded}: another result.", *lines]) if lines else ""


@dataclass
class _Comparison:
    """Has a trial repeat the steps one by one, and compares what comes of each with the record."""

    copy: trial.Trial
    world: trial.Surroundings
    start: Snapshot
    rules: dict[int, str]
    """Each run's ignore rules."""
    left_out: dict[ToolCall, str]
    waiting: dict[Change, list[ToolCall]]
    """The recorded changes still to come, each with the calls that could have made it."""
    recorded: list[tuple[int, Delta]] = field(default_factory=list)
    """The recorded deltas not yet compared with `made`, each with its change's id to order it."""
    made: list[Delta] = field(default_factory=list)
    played: set[ToolCall] = field(default_factory=set)

    async def of(self, step: Step, calls: Sequence[ToolCall]) -> StepOutcome:
        outcome = StepOutcome(step)
        if not calls:
            return outcome
        rules = self.rules.get(calls[-1].run_id, self.start.rules)
        before = self._tree(rules)
        # Each Resume made another attempt at the step.
        for _, of_a_run in groupby(calls, key=lambda call: call.run_id):
            await self._attempt(outcome, list(of_a_run))
        self.made += snapshots.between(self.copy.workspace, before, self._tree(rules))
        outcome.file_differences += self._compare_files(calls)
        return outcome

    def _tree(self, rules: str) -> str:
        return snapshots.take(self.copy.workspace, rules=rules, keep=self.start.tree).tree

    async def _attempt(self, outcome: StepOutcome, calls: list[ToolCall]) -> None:
        repeated, coming = [call for call in calls if not self.left_out[call]], list(calls)

        def catch_up(until: ToolCall | None) -> None:
            while coming and (not until or coming[0].pk < until.pk):
                try:
                    self._expect_changes(coming.pop(0))
                except snapshots.Conflict as conflict:
                    names = listing(conflict.paths)
                    outcome.file_differences.append(f"The recorded changes no longer fit: {names}")

        async def before_call(call: ToolCall) -> None:
            catch_up(repeated[-1 if call.is_check else int(call.tool_use_id.partition("-")[2])])

        now: dict[ToolCall, ToolCall] = {}
        if repeated:
            self.world.before_call = before_call
            ((_, again),) = await self.copy.run([self._spec(outcome.step, repeated)])
            now = dict(zip(repeated, again, strict=False))
        catch_up(None)
        for call in calls if outcome.step.spec.calls else []:
            reason = self.left_out[call]
            difference = "" if reason else _difference(call, now.get(call))
            outcome.calls.append(CallOutcome(call, reason, difference))

    def _spec(self, step: Step, calls: Sequence[ToolCall]) -> PlannedStep:
        """Where a sandbox can't mount, a command may name the real workspace's path."""
        real, copy = str(self.world.real.base), str(self.copy.workspace.base)
        planned, check = [], ""
        for call in calls:
            if "command" in (arguments := call.arguments):
                arguments["command"] = arguments["command"].replace(real, copy)
            if call.is_check:
                check = arguments["command"]
            else:
                planned.append(PlannedCall(tool=call.name, arguments=arguments))
        return step.spec.model_copy(update={"calls": planned, "check": check, "depends_on": []})

    def _expect_changes(self, call: ToolCall) -> None:
        """Note the recorded changes that are due after this call. Apply those of skipped calls."""
        due = {change: calls for change, calls in self.waiting.items() if calls[-1] == call}
        for change in due:
            del self.waiting[change]
            self.recorded += [(change.pk, delta) for delta in change.deltas]
        given = [change for change, calls in due.items() if any(map(self.left_out.get, calls))]
        if given:
            snapshots.apply(self.copy.workspace, deltas_of(given))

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
        files = snapshots.describe(self.copy.workspace, unlike)
        return [
            *(f"{clean(p)}: changed in the record, but not now." for p in old if p not in new),
            *(f"{clean(p)}: changed now, but not in the record." for p in new if p not in old),
            *(f"{file.path}: not as in the record.\n{file.text}".rstrip() for file in files),
        ]

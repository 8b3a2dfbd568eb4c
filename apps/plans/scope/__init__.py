"""What an approved step may change and run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from apps.plans.models import Step
from apps.plans.scope import globs
from apps.plans.scope.commands import matches_a_prefix, mismatch_in_words
from apps.text import listing
from apps.tools import TOOLS
from apps.tools.commands import EXECUTE_COMMAND

_IN_HOME = re.compile(r"^(!?)~(?:/|$)")


@dataclass(frozen=True)
class Scope:
    binds: bool
    """Only an agent step has a scope. An exact step's calls were approved as written."""
    writes: list[str] | None
    """None for any file."""
    commands: list[str] | None
    """None for any command."""
    can_write: bool
    """It has a tool that writes files or runs commands."""
    can_run: bool

    @classmethod
    def of(cls, step: Step) -> Self:
        spec, names = step.spec, step.spec.tool_names
        writes, commands = (None, None) if spec.calls else (spec.writes, spec.commands)
        can_write = any(name in TOOLS and not TOOLS[name].read_only for name in names)
        return cls(not spec.calls, writes, commands, can_write, EXECUTE_COMMAND.name in names)

    def may_write(self, path: str) -> bool:
        """`path` is relative to the workspace."""
        if self.writes is None:
            return True
        return globs.match([glob for glob in self.writes if not _IN_HOME.match(glob)], path)

    def may_merge(self, path: str, *, in_home: bool, only_by_name: bool) -> bool:
        """Whether a change may leave the step's layer. `only_by_name` accepts no wildcard."""
        writes = [glob.removeprefix("./") for glob in self.writes or []]
        if only_by_name:
            return (f"~/{path}" if in_home else path) in writes
        if not in_home:
            return self.may_write(path)
        return globs.match([_IN_HOME.sub(r"\1./", g) for g in writes if _IN_HOME.match(g)], path)

    def may_run(self, command: str) -> bool:
        return self.commands is None or matches_a_prefix(self.commands, command)

    @property
    def exclusive_writes(self) -> tuple[str, ...]:
        """The globs of the files that no other agent step may write at the same time."""
        if not (self.binds and self.can_write):
            return ()
        return ("**",) if self.writes is None else tuple(self.writes)


def clashes(steps: Sequence[Step]) -> dict[int, set[int]]:
    """Map each step's number to the steps that may write the same files, so can't run with it."""
    found = globs.overlaps(tuple(Scope.of(step).exclusive_writes for step in steps))
    return {
        step.number: {steps[position].number for position in positions}
        for step, positions in zip(steps, found, strict=True)
    }


def writes_in_words(step: Step) -> str:
    if named := listing(step.spec.writes or []):
        return f"{step} may change only {named}."
    return f"{step} may change no file."


def commands_in_words(step: Step, command: str, allowed: Sequence[str] = ()) -> str:
    """Say why the step may not run the command. `allowed` has the prefixes that cards added."""
    if not (prefixes := [*(step.spec.commands or []), *allowed]):
        return f"{step} may run no command."
    mismatch = mismatch_in_words(prefixes, command)
    return f"{step} may run only plain commands that begin with: {listing(prefixes)}. {mismatch}"

"""Putting a person's values into a plan's steps."""

import os
from collections.abc import Mapping
from datetime import tzinfo
from pathlib import PurePosixPath
from typing import Self

from django.conf import settings
from pydantic import ValidationError

from apps import llm, toolbox
from apps.contexts.models import Json
from apps.errors import Refusal
from apps.plans.models import Plan
from apps.plans.placeholders import fields, marks, values
from apps.plans.placeholders.marks import Use
from apps.plans.placeholders.shell_words import Unsafe
from apps.text import clean
from apps.toolbox import Tools
from apps.tools.finding import LIST_DIR, SEARCH
from apps.tools.git import GIT_READ
from apps.tools.planning import PlannedCall, PlannedStep
from apps.tools.reading import READ_FILE
from apps.tools.writing import CREATE_FILE, DELETE_FILE, UPDATE_FILE
from apps.workspaces import files, paths
from apps.workspaces.workspace import Workspace

_WRITING = {CREATE_FILE.name, UPDATE_FILE.name, DELETE_FILE.name}
_ONE_FILE = _WRITING | {READ_FILE.name}
_WITH_PATH = _ONE_FILE | {LIST_DIR.name, SEARCH.name, GIT_READ.name}


class Filler:
    """Fills in steps and collects each value's error. If there is any, don't use the steps."""

    def __init__(
        self, given: Mapping[str, object], tools: Tools, zone: tzinfo, workspace: Workspace
    ) -> None:
        self.errors: dict[str, str] = {}
        self.values: Json = {}
        """The parsed values."""
        self._given, self._tools, self._zone = given, tools, zone
        self._workspace = workspace

    @classmethod
    def for_plan(cls, plan: Plan, given: Mapping[str, object]) -> Self:
        owner = plan.context.owner
        filler = cls(given, toolbox.of(owner.pk), owner.zone, plan.context.workspace)
        for name in sorted(given.keys() - {field["name"] for field in plan.placeholders})[:1]:
            filler.errors[clean(name[:100])] = "The plan has no such placeholder."
        return filler

    def step(self, step: PlannedStep) -> PlannedStep:
        calls = [{"tool": call.tool, "arguments": self._call(call)} for call in step.calls]
        update = {
            "calls": calls,
            "check": self._call(fields.check(step))["command"] if step.check else "",
        }
        # An exact step's action is only a caption, so a placeholder there needs no value.
        worded = self._caption(step) if step.calls else self._call(fields.prose(step))
        try:
            return PlannedStep.model_validate(step.model_dump() | update | worded)
        except ValidationError:
            for place in fields.places(step):
                for use in marks.uses(place.tool, place.arguments, {}):
                    self.errors.setdefault(use.name, "This is too long for the step that uses it.")
            return step

    def _caption(self, step: PlannedStep) -> Json:
        def shown(use: Use) -> str:
            return clean(values.as_text(self._given.get(use.name, use.written)).strip()[:100])

        return marks.replaced(marks.PROSE, {"action": step.action}, {}, shown)

    def _call(self, call: PlannedCall) -> Json:
        uses: list[Use] = []

        def value(use: Use) -> object:
            uses.append(use)
            return self._value(use)

        try:
            filled = marks.replaced(
                call.tool, call.arguments, fields.schema_of(call, self._tools), value
            )
        except Unsafe as error:
            # The plan was proposed under older, looser rules.
            for name in marks.MARK.findall(values.as_text(call.arguments)):
                self.errors.setdefault(name, f"Refine the plan: {error}")
            return call.arguments
        if uses and call.tool in self._tools:
            self._check(call.tool, filled, uses)
        if call.tool in _WITH_PATH:
            self._check_path(call, {use.name for use in uses if use.location == ("path",)})
        return filled

    def _value(self, use: Use) -> object:
        try:
            value = values.read(self._clean(self._given.get(use.name)), use, self._zone)
        except Refusal as refusal:
            self.errors.setdefault(use.name, str(refusal))
            return use.written
        if use.whole or use.name not in self.values:
            self.values[use.name] = value
        return value

    def _clean(self, given: object) -> object:
        try:
            given = llm.clean_json(given)
        except ValueError as error:
            raise Refusal(str(error)) from None
        if len(values.as_text(given)) > (limit := settings.AGENTCHAT_MESSAGE_CHARACTERS):
            raise Refusal(f"This is over the limit of {limit:,} characters.")
        return given

    def _check(self, tool: str, arguments: Json, uses: list[Use]) -> None:
        """Validate the filled arguments against the tool's schema."""
        unread = set(self.errors)
        for fault in self._tools[tool].faults(arguments):
            at_fault = {use.name for use in uses if fields.concerns(fault, use)}
            for name in at_fault if at_fault.isdisjoint(unread) else ():
                self.errors.setdefault(name, f"{fault.problem[:1].upper()}{fault.problem[1:]}.")

    def _check_path(self, call: PlannedCall, names: set[str]) -> None:
        """Report a bad path on each value that makes it bad alone, or else on all its values."""

        def problem(tried: set[str]) -> str:
            # These are the values as they were given, since cleaning hides a NUL.
            texts = {name: values.as_text(self._given[name]).strip() for name in tried}
            path = marks.MARK.sub(lambda mark: texts.get(mark[1], "x"), call.arguments["path"])
            return _path_problem(call.tool, path, self._workspace)

        if names and names.isdisjoint(self.errors) and (found := problem(names)):
            for name in {name for name in names if problem({name})} or names:
                self.errors[name] = found


def _path_problem(tool: str, path: str, workspace: Workspace) -> str:
    """Return why a file tool would refuse the path whatever the workspace holds, or ""."""
    if tool == GIT_READ.name:
        leaves = path.startswith("/") or ".." in PurePosixPath(path).parts
        return "Give a path relative to the workspace's root, without “..”." if leaves else ""
    # Commands see the real path where the sandbox can't mount the workspace.
    for root in (workspace.root, os.path.realpath(workspace.root)):
        if PurePosixPath(path).is_relative_to(root):
            path = path.replace(str(root), str(paths.FIXED_ROOT), 1)
    # An earlier step may change any file or link, so try the path in an empty workspace.
    empty = Workspace(workspace.base / "never-created")
    try:
        inside = paths.resolve(empty.root, path)
        if tool in _WRITING:
            files.writable(empty, path, overwrite=True)
    except Refusal as refusal:
        return str(refusal)
    if tool in _ONE_FILE and (path.endswith("/") or not inside.name):
        return f"{path} names a folder. Add a file name."
    return ""

"""Trying a plan's exact edits before anyone is asked to approve them. No real file changes."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from apps import tools
from apps.plans.placeholders import marks
from apps.plans.scope import globs
from apps.tools import writing
from apps.tools.base import Environment, Tool
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import PlannedCall, PlannedStep
from apps.workspaces import files
from apps.workspaces.errors import WorkspaceError
from apps.workspaces.workspace import Workspace

_FILE_TOOLS = {
    tool.name: tool for tool in (writing.CREATE_FILE, writing.UPDATE_FILE, writing.DELETE_FILE)
}
_MAX_FAULTS = 5
_ANY_FILE = ("**",)
Globs = tuple[str, ...]


class Unfit(NamedTuple):
    step: PlannedStep
    position: int
    """Of the call in its step."""
    problem: str


def has_edits(steps: Sequence[PlannedStep]) -> bool:
    return any(call.tool in _FILE_TOOLS for step in steps for call in step.calls)


async def faults(
    steps: Sequence[PlannedStep], workspace: Workspace, begun: Collection[str]
) -> list[Unfit]:
    """Say which edits can't apply, each tried on top of those before it.

    An edit gets the benefit of the doubt if something that comes before it could change its file
    in a way that can't be foreseen: a command, a sub-agent, or a value that is not filled in yet.
    So do the steps that an earlier version has `begun`, whose edits may be made already.
    """
    found: list[Unfit] = []
    unforeseen: dict[str, set[Globs]] = {}
    with TemporaryDirectory(prefix="agentchat-edits-") as folder:
        copies = _Copies(workspace, Workspace(Path(folder)))
        for step in _in_order(steps):
            doubts = set().union(*(unforeseen[id] for id in step.depends_on or []))
            unforeseen[step.id] = doubts
            if step.id in begun:
                doubts.add(_ANY_FILE)
                continue
            if not step.calls and {EXECUTE_COMMAND.name, *_FILE_TOOLS} & {*step.tool_names}:
                is_open = step.writes is None or marks.MARK.search(str(step.writes))
                doubts.add(_ANY_FILE if is_open else tuple(step.writes or ()))
            for position, call in enumerate(step.calls):
                if problem := await copies.attempt(call, doubts):
                    found.append(Unfit(step, position, f"{call.tool} can't apply to {problem}"))
                if len(found) == _MAX_FAULTS:
                    return found
    return found


def _in_order(steps: Sequence[PlannedStep]) -> Iterator[PlannedStep]:
    """Each step after those that it depends on, and otherwise in the plan's own order."""
    sorter = TopologicalSorter({step.id: step.depends_on or [] for step in steps})
    sorter.prepare()
    while ready := set(sorter.get_ready()):
        yield from (step for step in steps if step.id in ready)
        sorter.done(*ready)


def _foreseeable(call: PlannedCall) -> dict[str, Any]:
    """No value can make an edit's own `old_text` fit, but it can that of a later edit."""
    edits = call.arguments.get("edits") or []
    for count, edit in enumerate(edits, 1):
        if marks.lacks_values(call.tool, {"edits": [edit]}):
            return call.arguments | {"edits": edits[:count]}
    return call.arguments


class _Copies:
    """A scratch workspace that holds only the files which the plan has edited so far."""

    def __init__(self, real: Workspace, scratch: Workspace) -> None:
        self._real, self._scratch = real, scratch
        self._edited: set[PurePosixPath] = set()
        self._unknown: set[str] = set()
        """Files after an edit that could not be tried."""
        scratch.create()

    async def attempt(self, call: PlannedCall, doubts: set[Globs]) -> str:
        """Return why the call is sure to fail, or "". Add to `doubts` what it might change."""
        if not (tool := _FILE_TOOLS.get(call.tool)):
            doubts.update([_ANY_FILE] if call.tool == EXECUTE_COMMAND.name else [])
            return ""
        named = str(call.arguments.get("path"))
        if marks.lacks_values(call.tool, {"path": named}):
            doubts.add(_ANY_FILE)
            return ""
        path = await asyncio.to_thread(writing.target, call.tool, call.arguments, self._real)
        if path in self._unknown or not marks.only_in_content(call.tool, call.arguments):
            self._unknown.add(path or named)
            return ""
        problem = await self._apply(tool, _foreseeable(call), path)
        if problem or marks.lacks_values(call.tool, call.arguments):
            self._unknown.add(path or named)
        elif tool is writing.DELETE_FILE and files.link_target(self._real, named) is not None:
            doubts.add(_ANY_FILE)  # paths that led through the link now lead elsewhere
        is_in_doubt = problem and path and any(globs.match(each, path) for each in doubts)
        return f"{named}: {problem}" if problem and not is_in_doubt else ""

    async def _apply(self, tool: Tool[Any], arguments: dict[str, Any], path: str | None) -> str:
        file = PurePosixPath(path or "")
        if self._edited.isdisjoint([file, *file.parents]):
            # The real workspace knows best what is wrong, such as a name that is nearly right.
            if (preview := await tools.preview(tool, arguments, self._real)).is_error:
                return preview.text
            await asyncio.to_thread(self._copy, str(file), tool)
        self._edited.add(file)
        environment = Environment(self._scratch, self._scratch.logs / "log")
        result = await tools.call(tool, arguments | {"path": str(file)}, environment)
        return result.text if result.is_error else ""

    def _copy(self, path: str, tool: Tool[Any]) -> None:
        with suppress(WorkspaceError):  # it is new, or so large that it can only be replaced
            data = b"" if tool is writing.DELETE_FILE else files.read(self._real, path)
            files.write(self._scratch, path, data, overwrite=True)

"""The one place that decides whether a tool call may run.

What the model was offered is a convenience. The gate judges each call when it is about to run,
by the rows as they are then.
"""

from dataclasses import dataclass
from typing import Any

from apps.contexts.models import Context, Role
from apps.runs.models import ToolCall
from apps.tools import TOOLS
from apps.tools.base import READING, Permission, Tool
from apps.workspaces.sandbox import Sandbox

PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.PLANNER: READING,
    Role.ACTOR: frozenset(Permission),
}
_NEED_SANDBOX = ("execute_command", "git_read")


@dataclass(frozen=True)
class Allow:
    tool: Tool[Any]


@dataclass(frozen=True)
class Refuse:
    reason: str


def offered(context: Context, sandbox: Sandbox | None) -> list[Tool[Any]]:
    return [tool for tool in TOOLS.values() if not _bar(context, tool, sandbox)]


def decide(context: Context, call: ToolCall, sandbox: Sandbox | None) -> Allow | Refuse:
    context.refresh_from_db(fields=["role"])
    if not (tool := TOOLS.get(call.name)):
        names = ", ".join(tool.name for tool in offered(context, sandbox))
        return Refuse(f"There is no tool named {call.name[:100]!r}. Use one of: {names}.")
    if reason := _bar(context, tool, sandbox):
        return Refuse(reason)
    if call.arguments.get("network"):
        return Refuse("Commands have no network here. Work with what is installed.")
    return Allow(tool)


def _bar(context: Context, tool: Tool[Any], sandbox: Sandbox | None) -> str:
    """Return why this context may not use the tool at all, or ""."""
    if lacking := tool.permissions - PERMISSIONS[context.role]:
        return (
            f"{tool.name} needs {' and '.join(sorted(lacking))}, which the {context.role} role "
            "lacks. Say what should be done instead of doing it."
        )
    if tool.name in _NEED_SANDBOX and not sandbox:
        return "Commands are off, as this server has no sandbox. Use the file tools."
    return ""

"""Which calls reach outside the workspace, where Undo can't follow."""

from collections.abc import Mapping

from apps.toolbox import Tools
from apps.tools.base import Permission
from apps.tools.commands import EXECUTE_COMMAND
from apps.tools.planning import PlannedStep


def is_external(name: str, arguments: Mapping[str, object], tools: Tools) -> bool:
    """In doubt it is: a provider may be disconnected for now, and `network` a placeholder."""
    if name == EXECUTE_COMMAND.name:
        return bool(arguments.get("network"))
    return name not in tools or Permission.WRITE_EXTERNAL in tools[name].permissions


def has_external(spec: PlannedStep, tools: Tools) -> bool:
    if spec.calls:
        return any(is_external(call.tool, call.arguments, tools) for call in spec.calls)
    return any(is_external(name, {}, tools) for name in spec.tool_names)

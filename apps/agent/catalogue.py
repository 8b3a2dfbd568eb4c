"""Tools described in a prompt, for a model that plans with them and can't call them."""

from collections.abc import Iterable
from typing import Any

from apps.contexts.models import to_wire
from apps.tools.base import Signature


def short(tools: Iterable[Signature[Any]]) -> str:
    """A line for each: its arguments, and its first sentence."""
    return "\n".join(
        f"- {_heading(tool, optional=True)}: {tool.definition()['description'].split('. ')[0]}"
        for tool in tools
    )


def trimmed(tools: Iterable[Signature[Any]]) -> str:
    """All of the guardrails of a tool that writes; of the rest, only what a call must have."""
    return "\n".join(
        f"- {_heading(tool, optional=False)}" if tool.read_only else _whole(tool) for tool in tools
    )


def _heading(tool: Signature[Any], *, optional: bool) -> str:
    schema = tool.definition()["input_schema"]
    required = schema.get("required", [])
    others = [
        f"{name}?" for name in schema.get("properties", {}) if optional and name not in required
    ]
    return f"{tool.name}({', '.join([*required, *others])})"


def _whole(tool: Signature[Any]) -> str:
    definition = tool.definition()
    return f"- {tool.name}: {definition['description']} {to_wire(definition['input_schema'])}"

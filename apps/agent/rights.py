"""Which tools an agent holds, by its conversation's role, its step and this server."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from uuid import UUID

from apps.accounts.models import User
from apps.agent.state import Agent
from apps.contexts.models import Context, Role
from apps.tools import SIGNATURES
from apps.tools.asking import ASK_USER
from apps.tools.base import READING, Permission, Signature
from apps.tools.planning import CREATE_PLAN
from apps.workspaces.sandbox import Sandbox

PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.PLANNER: READING,
    Role.ACTOR: frozenset(Permission),
}
_NEED_SANDBOX = ("execute_command", "git_read")


@dataclass(frozen=True)
class Rights:
    """As the rows stood when it was read. A sub-agent's follow its conversation's."""

    conversation_id: UUID
    role: str
    autonomy: str
    offers_plans: bool
    sandbox: Sandbox | None
    step_tools: tuple[str, ...] | None
    """None outside a plan's step."""

    @classmethod
    def of(cls, agent: Agent, sandbox: Sandbox | None) -> Self:
        conversation = Context.objects.filter(pk=agent.context.root_id)
        row = conversation.values_list("pk", "role", "autonomy", "offers_plans").get()
        step_tools = (*agent.step.spec.tool_names, ASK_USER.name) if agent.step else None
        return cls(*row, sandbox=sandbox, step_tools=step_tools)

    @property
    def sandboxed(self) -> bool:
        return bool(self.sandbox and self.sandbox.confined)

    @cached_property
    def network(self) -> bool:
        return User.objects.get(contexts=self.conversation_id).has_perm("contexts.use_network")

    def bar(self, tool: Signature[Any], *, planned: bool = False) -> str:
        """Return why the tool can't be used at all, or "". A plan's own calls need no listing."""
        if lacking := tool.permissions - PERMISSIONS[self.role]:
            return (
                f"{tool.name} needs {' and '.join(sorted(lacking))}, which the {self.role} role "
                "lacks. Propose a plan instead of doing it."
            )
        if tool.name in _NEED_SANDBOX and not self.sandbox:
            return "Commands are off, as this server has no sandbox. Use the file tools."
        if self.step_tools and tool.name not in self.step_tools and not planned:
            return f"This step has only these tools: {', '.join(self.step_tools)}."
        return ""

    def offered(self) -> list[Signature[Any]]:
        plans = self.offers_plans or self.role == Role.PLANNER
        held = (tool for tool in SIGNATURES.values() if not self.bar(tool))
        return [tool for tool in held if plans or tool is not CREATE_PLAN]

    def plannable(self) -> dict[str, Signature[Any]]:
        """The tools that a plan's steps may use, which are the Actor's."""
        actor = replace(self, role=Role.ACTOR, offers_plans=False)
        return {tool.name: tool for tool in actor.offered()}

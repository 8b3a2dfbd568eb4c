"""Which tools an agent holds, by its conversation's role, its step and this server."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from uuid import UUID

from django.conf import settings

from apps import toolbox
from apps.accounts.models import User
from apps.agent.state import Agent
from apps.contexts.models import Context, Role
from apps.plans import validation
from apps.toolbox import Tools
from apps.tools.asking import ASK_USER
from apps.tools.base import READING, Permission, Signature
from apps.tools.loading import LOAD_TOOLS
from apps.tools.planning import CREATE_PLAN, Proposal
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
    categories: list[str]
    tools: Tools
    """All that its user has."""
    sandbox: Sandbox | None
    step_tools: tuple[str, ...] | None
    """None outside a plan's step."""

    @classmethod
    def of(cls, agent: Agent, sandbox: Sandbox | None) -> Self:
        conversation = Context.objects.filter(pk=agent.context.root_id)
        row = conversation.values_list("pk", "role", "autonomy", "offers_plans", "categories").get()
        step_tools = (*agent.step.spec.tool_names, ASK_USER.name) if agent.step else None
        return cls(
            *row, tools=toolbox.of(agent.context.owner_id), sandbox=sandbox, step_tools=step_tools
        )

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

    @cached_property
    def unloaded(self) -> dict[str, int]:
        """The categories that are not offered yet, with how many tools each would bring."""
        provided = [tool for tool in self.tools.values() if tool.categories]
        if self.step_tools or len(provided) <= settings.AGENTCHAT_PROVIDER_TOOLS:
            return {}
        held_back = (tool for tool in provided if tool.categories.isdisjoint(self.categories))
        return dict(sorted(Counter(c for tool in held_back for c in tool.categories).items()))

    def is_loaded(self, tool: Signature[Any]) -> bool:
        return not (tool.categories and tool.categories <= self.unloaded.keys())

    def offered(self) -> list[Signature[Any]]:
        withheld = {
            CREATE_PLAN.name: not self.offers_plans and self.role == Role.ACTOR,
            LOAD_TOOLS.name: not self.unloaded,
        }
        held = (tool for tool in self.tools.values() if not self.bar(tool))
        return [tool for tool in held if self.is_loaded(tool) and not withheld.get(tool.name)]

    def plannable(self) -> Tools:
        """The tools that a plan's steps may use, which are the Actor's."""
        actor = replace(self, role=Role.ACTOR)
        return {
            name: tool
            for name, tool in self.tools.items()
            if (tool.permissions or tool is ASK_USER) and not actor.bar(tool)
        }

    def checked(self, proposal: Proposal) -> Proposal:
        return validation.checked(proposal, self.plannable(), network=self.network)

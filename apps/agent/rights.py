"""Which tools an agent holds, by its conversation's role, its step and this server."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from django.conf import settings
from django.db.models import QuerySet

from apps import toolbox
from apps.accounts.models import User
from apps.contexts.models import Autonomy, Context, Json, Role
from apps.installation import sandboxing
from apps.llm import web
from apps.plans import validation
from apps.plans.models import Step
from apps.profiles.models import GENERAL, Profile
from apps.projects import access as projects
from apps.projects.models import Project
from apps.toolbox import Tools
from apps.tools.base import READING, Permission, Signature
from apps.tools.commands import TRY_COMMAND
from apps.tools.conversation import ASK_USER, LOAD_TOOLS, PROPOSE_DELIVERY, TASK, TODO_WRITE
from apps.tools.correcting import PROPOSE_CORRECTION
from apps.tools.planning import CREATE_PLAN, Proposal
from apps.workspaces.sandbox import Sandbox

PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.PLANNER: READING,
    Role.ACTOR: frozenset(Permission),
}
_NEED_SANDBOX = ("execute_command", "git_read")
_NOT_FOR_SUB_AGENTS = (CREATE_PLAN, PROPOSE_DELIVERY, TASK, TODO_WRITE)
_WHATEVER_THE_PROFILE = (ASK_USER, CREATE_PLAN, LOAD_TOOLS, PROPOSE_CORRECTION)


@dataclass(frozen=True)
class Rights:
    """What an agent may do, as of the store's last load. A sub-agent has at most its parent's."""

    conversation: Context
    tools: Tools
    """All of the user's tools, before role and step narrow them."""
    profiles: Mapping[str, Profile]
    sandbox: Sandbox | None
    needs_review: bool
    may_open_network: bool
    """Whether the user may allow a command the server's whole network."""
    coerces_arguments: bool = True
    allows_web_tools: bool = False
    """The administrator's switch."""
    sub_profile: Profile | None = None
    """Set only for a sub-agent. The conversation's limits also apply."""
    step_tools: tuple[str, ...] | None = None
    """None outside a plan's step."""

    @classmethod
    def for_planning(cls, conversation: Context) -> Self:
        """The owner's rights as they are now, for checking a plan that no model wrote."""
        owner = conversation.owner
        return cls(
            conversation,
            toolbox.of(owner.pk),
            Profile.objects.by_name(),
            sandboxing.sandbox(),
            needs_review=owner.needs_review,
            may_open_network=network_users().filter(pk=owner.pk).exists(),
        )

    def for_sub_agent(self, child: Context, step: Step | None) -> Self:
        name = child.profile or GENERAL
        # A profile that was deleted under its sub-agent leaves it nothing but reads.
        profile = self.profiles.get(name) or Profile(name=name, read_only=True)
        return replace(self, sub_profile=profile, step_tools=_step_tools(step) if step else None)

    @property
    def owner(self) -> User:
        return self.conversation.owner

    @property
    def role(self) -> str:
        return self.conversation.role

    @property
    def offers_plans(self) -> bool:
        return self.conversation.offers_plans or self.needs_review

    @property
    def profile(self) -> Profile:
        return self.sub_profile or self.profiles[self.role]

    @property
    def sandboxed(self) -> bool:
        return bool(self.sandbox and self.sandbox.confined)

    @property
    def project(self) -> Project | None:
        return projects.project_of(self.conversation)

    @property
    def has_proxy(self) -> bool:
        """Whether a command can be given the allowed hosts and nothing more."""
        return bool(self.sandbox and self.sandbox.forces_proxy)

    @property
    def network(self) -> bool:
        """Whether a command may ask for the network at all."""
        return self.has_proxy or self.may_open_network

    @property
    def can_try_commands(self) -> bool:
        """Whether a command may run unapproved, as long as what it writes is thrown away.

        Only a sandbox that can force the proxy closes every way out. In a weaker one, this is
        not for those whose commands all need an approval.
        """
        always_asks = self.needs_review or self.conversation.autonomy == Autonomy.ASK
        return self.has_proxy or (self.sandboxed and not always_asks)

    def lacks_sandbox_for(self, tool: str) -> bool:
        return tool in _NEED_SANDBOX and not self.sandbox

    def bar(self, tool: Signature[Any], *, planned: bool = False, role: str = "") -> str:
        """Return why the tool can't be used at all, or "".

        A `planned` call is spelled out in the plan, so its step's list of tools doesn't limit it.
        """
        role = role or self.role
        if lacking := tool.permissions - PERMISSIONS[role]:
            return (
                f"{tool.name} needs {' and '.join(sorted(lacking))}, which the {role} role "
                "lacks. Propose a plan instead of doing it."
            )
        if self.lacks_sandbox_for(tool.name):
            return "Commands are off, as this server has no sandbox. Use the file tools."
        if tool is TRY_COMMAND and not self.can_try_commands:
            return "This server's sandbox is too weak to try a command without approval."
        if self.sub_profile and tool in _NOT_FOR_SUB_AGENTS:
            return f"A sub-agent can't use {tool.name}. Do the work yourself, and report back."
        if tool is PROPOSE_CORRECTION and not self.step_tools:
            return f"Only a plan's step can use {tool.name}."
        if self.step_tools and tool.name not in self.step_tools and not planned:
            return f"This step has only these tools: {', '.join(self.step_tools)}."
        for profile in (self.profiles[role], None if planned else self.sub_profile):
            if profile and not _allows(profile, tool):
                return f"The {profile.name} agent does not have {tool.name}."
        return ""

    @cached_property
    def unloaded(self) -> dict[str, int]:
        """The categories that are not offered yet, with how many tools each would bring."""
        provided = [tool for tool in self.tools.values() if tool.categories]
        if self.step_tools or len(provided) <= settings.AGENTCHAT_PROVIDER_TOOLS:
            return {}
        loaded = self.conversation.categories
        held_back = (tool for tool in provided if tool.categories.isdisjoint(loaded))
        return dict(sorted(Counter(c for tool in held_back for c in tool.categories).items()))

    def is_loaded(self, tool: Signature[Any]) -> bool:
        return not (tool.categories and tool.categories <= self.unloaded.keys())

    @cached_property
    def offered(self) -> list[Signature[Any]]:
        is_not_planning = not self.offers_plans and self.role == Role.ACTOR
        withheld = {
            CREATE_PLAN.name: is_not_planning,
            TRY_COMMAND.name: is_not_planning,
            LOAD_TOOLS.name: not self.unloaded,
            # Not in `bar`, since a replay has no source and must still take the call.
            PROPOSE_DELIVERY.name: not self.conversation.source,
        }
        held = (tool for tool in self.tools.values() if not self.bar(tool))
        return [tool for tool in held if self.is_loaded(tool) and not withheld.get(tool.name)]

    @cached_property
    def web_tools(self) -> list[Json]:
        """The definitions of web search and fetch, as far as this agent has them.

        The service runs them, so the gate can't hold a call to what was approved. That is why a
        plan's step never has them, and nor does a user whose work needs review.
        """
        if not self.allows_web_tools or self.needs_review or self.step_tools is not None:
            return []
        # Not `self.project`: making a project private must not lift its limit for colleagues.
        project, cloud = self.conversation.project, settings.AGENTCHAT_CLOUD
        domains = (project and project.web_domains) or self.conversation.kept_web_domains
        lists = (self.profiles[self.role].tool_names, self.profile.tool_names)
        return [
            web.definition(name, domains, cloud)
            for name in web.offered_by(cloud)
            if all(name in names for names in lists if names)
        ]

    @cached_property
    def plannable(self) -> Tools:
        """The tools that a plan's steps may use, which are the Actor's."""
        return {
            name: tool
            for name, tool in self.tools.items()
            if (tool.permissions or tool is ASK_USER)
            and tool is not TRY_COMMAND
            and not self.bar(tool, role=Role.ACTOR)
        }

    def checked(self, proposal: Proposal) -> Proposal:
        tools = self.plannable
        if self.coerces_arguments:
            proposal = validation.coerced(proposal, tools, self.conversation.workspace.root)
        return validation.checked(proposal, tools, network=self.network)


def network_users() -> QuerySet[User]:
    """Those who may allow a command the server's whole network."""
    backend = "django.contrib.auth.backends.ModelBackend"
    return User.objects.with_perm("contexts.use_network", backend=backend)


def _step_tools(step: Step) -> tuple[str, ...]:
    own = (ASK_USER, PROPOSE_CORRECTION) if step.can_be_corrected else (ASK_USER,)
    return (*step.spec.tool_names, *(tool.name for tool in own))


def _allows(profile: Profile, tool: Signature[Any]) -> bool:
    if profile.read_only and not tool.read_only:
        return False
    names = set(profile.tool_names)
    return not names or tool in _WHATEVER_THE_PROFILE or bool(names & {tool.name, *tool.categories})

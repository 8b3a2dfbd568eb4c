"""What the loop holds while it works."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from django.conf import settings

from apps.agent.checkpoints import Checkpoints
from apps.agent.history import History
from apps.agent.world import World
from apps.contexts.models import Context, Message
from apps.plans.models import Plan, Step
from apps.profiles.models import GENERAL, Profile
from apps.runs.leases import Lease
from apps.runs.models import Ending, Question, ToolCall
from apps.runs.services import queue


class Waiting(Exception):
    """Only a person can move this work on. Its rows say where to take it up again."""


@dataclass(frozen=True)
class State:
    """What there is to do, most urgent first. What comes after the first may be left unread."""

    wants_summary: bool = False
    strays: bool = False
    """A command has left the step's scope, and that is not settled yet."""
    open_calls: list[ToolCall] = field(default_factory=list)
    asking: bool = False
    """A question is open that no call waits for."""
    plan: Plan | None = None
    """One that is to be carried out."""
    wants_plan: bool = False
    wants_reply: bool = False


@dataclass
class Agent:
    """One context, being worked on under a lease: a conversation, or one of its sub-agents."""

    lease: Lease
    context: Context
    world: World
    checkpoints: Checkpoints
    work: Callable[["Agent"], Awaitable[Ending]]
    """The loop. It is handed down, since the loop is what starts sub-agents."""
    parent: "Agent | None" = None
    step: Step | None = None
    profile: Profile = field(default_factory=Profile)
    history: History = field(default_factory=History)
    nudged: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the rows may have something new for the jobs in progress."""
    rounds: int = 0
    retries: int = 0
    """Failed attempts at the model call in progress."""
    cut_offs: int = 0
    """Replies in a row that ran out of tokens."""
    open_fence: str = ""
    """The first line of the code block in which the last of them broke off."""
    hides_narration: bool = True
    summaries_in_a_row: int = 0
    plans_sent_back: int = 0
    missing_models: set[str] = field(default_factory=set)

    def sub_agent(self, context: Context, step: Step | None = None) -> "Agent":
        shared = (self.world, self.checkpoints, self.work)
        return Agent(self.lease, context, *shared, self, step, missing_models=self.missing_models)

    @property
    def model(self) -> str:
        """The main model stands in for any that the service lacks."""
        is_complex = self.step and self.step.spec.complex
        wanted: str = settings.AGENTCHAT_STRONG_MODEL if is_complex else self.profile.model_id
        return settings.AGENTCHAT_MODEL if wanted in self.missing_models else wanted

    def look(self) -> State:
        self.lease.check_not_stopped()
        self.read_history()
        context, history, run = self.context, self.history, self.lease.run_id
        wants_summary = context.runs.filter(pk=run, wants_summary=True).exists()
        if self.step and context.questions.unsettled(Question.About.STRAYS).exists():
            return State(strays=True)
        if (open_calls := list(context.tool_calls.open())) and self.profile.name:
            return State(wants_summary, open_calls=open_calls)
        self.read_profile()
        self.rounds = context.model_calls.filter(run=run, error="").exclude(prefix=None).count()
        queued = context.messages.queued().values_list("intent", flat=True).last()
        return State(
            wants_summary,
            open_calls=open_calls,
            asking=context.questions.open().filter(call=None).exists(),
            plan=context.plans.filter(status=Plan.Status.RUNNING).first(),
            wants_plan=history.wants_plan() if queued is None else queued == Message.Intent.PLAN,
            wants_reply=history.wants_reply() or queued is not None,
        )

    def read_profile(self) -> None:
        """A conversation's follows its role. A step has the general one."""
        self.context.refresh_from_db(fields=["role"])
        profiles = Profile.objects.by_name()
        name = self.context.profile if self.parent else self.context.role
        self.profile = profiles.get(name) or profiles[GENERAL]

    def take_messages(self) -> None:
        """Give what was typed during the run its place in the history."""
        if self.context.messages.queued().exists():
            with self.lease.changing() as revision:
                queue.take_messages(self.context.pk, revision)
            self.read_history()

    def read_history(self) -> None:
        """Read only what is new, so that a round costs the same however long the past is."""
        self.history.extend(
            self.context.messages.placed().filter(revision__gt=self.history.revision)
        )

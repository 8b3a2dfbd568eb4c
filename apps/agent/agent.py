"""An agent at work: a conversation's own, or one of its sub-agents."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from uuid import UUID

from django.conf import settings

from apps import llm
from apps.agent.calls.checkpoints import Checkpoints
from apps.agent.database import db
from apps.agent.prompt.history import History
from apps.agent.rights import Rights
from apps.agent.store import Store
from apps.agent.world import World
from apps.contexts import journal
from apps.contexts.models import Context, Message
from apps.contexts.services import add_system_message
from apps.plans.models import Step
from apps.runs.leases import Lease
from apps.runs.models import Ending, Reservation


class Waiting(Exception):
    """A person has to answer. The run gives up its lease, and later resumes from its rows."""


@dataclass
class Counts:
    """What the loop counts so that nothing repeats for ever. A restart begins them anew."""

    retries: int = 0
    """Failed attempts at the model call in progress."""
    cut_offs: int = 0
    """Replies in a row that ran out of tokens."""
    summaries_in_a_row: int = 0
    plans_sent_back: int = 0
    requests: int = 0


@dataclass
class Payment:
    """Who pays for the model call in progress."""

    plan_id: UUID | None = None
    reservation: Reservation | None = None
    call_ended: asyncio.Condition = field(default_factory=asyncio.Condition)
    """Notified when a call gives up its reservation. Sub-agents use their parent's."""


@dataclass(frozen=True)
class Agent:
    store: Store
    world: World
    checkpoints: Checkpoints
    work: Callable[["Agent"], Awaitable[Ending]]
    """`loop.work`, for starting sub-agents. Importing it there would make an import circle."""
    parent: "Agent | None" = None
    missing_models: set[str] = field(default_factory=set)
    nudged: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the rows may have something new for the jobs in progress."""
    counts: Counts = field(default_factory=Counts)
    payment: Payment = field(default_factory=Payment)

    def sub_agent(self, context: Context, step: Step | None = None) -> "Agent":
        store = Store(self.lease, self.world, context, step)
        return Agent(store, self.world, self.checkpoints, self.work, self, self.missing_models)

    def add_note(self, topic: Message.Topic, *, shown: str = "", sent: str = "") -> None:
        """Store a system message. The user sees `shown`, and the model is given `sent`."""
        with self.lease.changing() as revision:
            add_system_message(self.context.pk, revision, topic, shown=shown, sent=sent)

    async def find_out(self, question: str, look: Callable[[], Awaitable[str]]) -> str:
        """Look at the files, and journal the answer, since a replay has none to look at."""

        def note() -> None:
            with self.lease.changing() as revision:
                details = {"question": question, "answer": answer}
                journal.note(self.lease.context_id, revision, journal.Kind.FINDING, **details)

        answer = await self.world.find_out(question, look)
        await db(note)
        return answer

    @property
    def lease(self) -> Lease:
        return self.store.lease

    @property
    def context(self) -> Context:
        return self.store.context

    @property
    def step(self) -> Step | None:
        return self.store.step

    @property
    def history(self) -> History:
        return self.store.history

    @property
    def rights(self) -> Rights:
        return self.store.rights

    @property
    def main_model(self) -> str:
        return self.rights.conversation.own_model or str(settings.AGENTCHAT_MODEL)

    @property
    def model(self) -> str:
        """The model to call. If the service lacks the wanted one, that is the main model."""
        chosen, profile = self.rights.conversation.own_model, self.rights.profile
        if self.step and self.step.spec.complex:
            wanted = _strongest(chosen)
        elif chosen and (not self.parent or profile.model.lower() == "main"):
            wanted = chosen
        else:
            wanted = profile.model_id
        return self.main_model if wanted in self.missing_models else wanted


def _strongest(chosen: str) -> str:
    """A hard step must not get a lesser model than an easy one. Price stands in for strength."""
    strong: str = settings.AGENTCHAT_STRONG_MODEL
    prices = llm.Price.table(settings.AGENTCHAT_PRICES)
    are_priced = chosen in prices and strong in prices
    return chosen if are_priced and prices[chosen].output > prices[strong].output else strong

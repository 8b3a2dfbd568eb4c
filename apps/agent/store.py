"""One agent's rows, held in memory between transactions.

There are two rules:

1. Commit before a model request, before an effect, and before waiting for a person.
2. Load again whenever the conversation's revision has moved by any write but this store's own.

So code that writes through `lease.changing()` needs to know nothing of the store: its rows are
read back. An ordinary round writes through `commit()`, which keeps the store up to date instead.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils import timezone

from apps import toolbox
from apps.accounts.models import ReviewRule
from apps.agent.database import db
from apps.agent.prompt.history import History
from apps.agent.rights import Rights, network_users
from apps.agent.world import World
from apps.changes.models import Change, Update
from apps.contexts.models import Context, Json, Message, Prefix, Rewind
from apps.installation.models import Installation
from apps.plans.models import Plan, Rehearsal, Step
from apps.profiles.models import Profile
from apps.runs.leases import Lease, LeaseLost
from apps.runs.models import ModelCall, Question, Run, ToolCall
from apps.runs.services import calls, queue
from apps.sql import Prepared

MAX_AGE_SECONDS = 1
"""Permissions, profiles, providers and the API key change without moving a revision. A model
request or a read may go by values this old. An effect never does."""


class Store:
    context: Context
    """The agent's own: the conversation, or a sub-agent's."""
    rights: Rights
    api_key: str
    has_questions: bool
    """Whether the agent has ever asked one."""
    is_asking: bool
    """Whether a question is open that no tool call waits for."""
    running_plan_id: UUID | None
    rehearsal_id: int | None
    """One that has been asked for, and has no result yet."""
    queued_intent: str | None
    """The intent of the last message that was typed during the run. None if there is none."""
    has_undone_changes: bool
    prefix: Prefix | None
    """The latest one."""
    answers: int
    """How often the model has answered this agent in this run."""

    def __init__(
        self, lease: Lease, world: World, child: Context | None = None, step: Step | None = None
    ) -> None:
        self.lease, self.step, self.history = lease, step, History()
        self._world, self._child = world, child
        if child:
            self.context = child
        self._calls: dict[int, ToolCall] = {}
        self._revision: int | None = None
        self._is_loaded = False
        self._expires_at = 0.0

    async def refresh(self) -> None:
        """Load, unless what is in memory is current."""
        if not self._is_current(self.lease.revision):
            await db(self.load)

    def load(self) -> None:
        """Read the rows. Inside `lease.changing()` this would miss that block's later writes."""
        lease, child = self.lease, self._child
        context_id = child.pk if child else lease.context_id
        # The annotations are unknown to the type checker.
        run: Any = _run.first(lease.run_id, lease.generation, context_id, self.history.revision)
        if not run:
            raise LeaseLost
        lease.note_state(run.context.revision, run.stop_revision, run.wants_summary)
        if not self._is_loaded:
            self.context = child or run.context
            self.prefix = _latest_prefix.first(context_id) if run.has_prefix else None
            self.answers = len(_answers(lease.run_id, context_id)) if run.has_answers else 0
        self.has_questions, self.is_asking = run.has_questions, run.is_asking
        self.running_plan_id, self.queued_intent = run.running_plan_id, run.queued_intent
        self.has_undone_changes, self.has_edits = run.has_undone_changes, run.has_edits
        self.has_rewinds, self.rehearsal_id = run.has_rewinds, run.rehearsal_id
        self.has_updates = run.has_updates
        self._load_rights(run)
        if run.has_new_messages:
            self.history.extend(_messages_after(context_id, self.history.revision))
        self._calls = {}
        for call in _open_calls(context_id) if self.history.awaits_results else []:
            call.context, self._calls[call.pk] = self.context, call
        self._revision, self._is_loaded = lease.revision, True

    @contextmanager
    def commit(self, *, exact: bool = False, with_queued: bool = False) -> Iterator[int]:
        """Open a transaction in which the store is current, and yield its revision.

        In it, change messages and calls only by this class's methods. With `exact`, the rights
        are read anew whatever their age. `with_queued` first gives what was typed during the run
        its place in the history.
        """
        with self.lease.changing() as revision:
            if exact:
                self._expires_at = 0
            if not self._is_current(revision - 1):
                self.load()
            self._revision = revision
            if with_queued and self.queued_intent is not None:
                queue.take_messages(self.context.pk, revision)
                self.history.extend(_messages_after(self.context.pk, self.history.revision))
                self.queued_intent = None
            yield revision

    def place_queued_messages(self) -> None:
        with self.commit(with_queued=True):
            pass

    @property
    def open_calls(self) -> list[ToolCall]:
        """The calls of the last reply that have no result yet."""
        if not self.history.awaits_results:
            return []
        return [call for call in self._calls.values() if call.status in ToolCall.OPEN]

    def add_message(self, message: Message) -> None:
        message.save()
        self.history.extend([message])

    def add_call(self, call: ToolCall) -> None:
        call.save()
        self._calls[call.pk] = call

    def start_call(self, call: ToolCall, revision: int) -> None:
        """Commit this before the tool runs: after a crash it is the only sign that it may have."""
        call.status, call.result, call.revision = ToolCall.Status.STARTED, "", revision
        call.started_at = call.started_at if call.child_id else timezone.now()
        call.save(update_fields=["status", "started_at", "result", "revision"])
        self._calls[call.pk] = call

    def close_call(
        self,
        call: ToolCall,
        revision: int,
        status: ToolCall.Status,
        result: str,
        media: Sequence[Json] = (),
    ) -> None:
        if results := calls.close(call, revision, status, result, media):
            self.history.extend([results])
        self._calls.pop(call.pk, None)

    def _is_current(self, revision: int | None) -> bool:
        is_known = revision is not None and revision == self._revision
        return is_known and time.monotonic() < self._expires_at

    def _load_rights(self, run: Any) -> None:
        if time.monotonic() >= self._expires_at:
            self.api_key = self._world.key()
            self._tools = toolbox.of(run.context.owner_id)
            self._profiles = Profile.objects.by_name()
            self._sandbox = self._world.sandbox()
            self._expires_at = time.monotonic() + MAX_AGE_SECONDS
        rights = Rights(
            run.context,
            self._tools,
            self._profiles,
            self._sandbox,
            needs_review=run.needs_review,
            may_open_network=run.may_open_network,
            coerces_arguments=self._world.coerces_arguments(),
            allows_web_tools=run.allows_web_tools,
        )
        self.rights = rights.for_sub_agent(self._child, self.step) if self._child else rights


@Prepared
def _run(run_id: int, generation: int, context_id: UUID, read_up_to: int) -> QuerySet[Run]:
    """The run, its conversation and owner, and what there is for one of its agents to do."""
    questions = Question.objects.filter(context=context_id)
    plans = Plan.objects.filter(context=context_id, status=Plan.Status.RUNNING)
    rehearsals = Rehearsal.objects.filter(plan__context=context_id, status=Rehearsal.Status.RUNNING)
    queued = Message.objects.queued().filter(context=context_id).reverse()
    changes = Change.objects.filter(run__context=OuterRef("context"), rewound_by=None)
    owner = OuterRef("context__owner")
    return (
        Run.objects.filter(pk=run_id, generation=generation, status=Run.Status.RUNNING)
        .select_related("context__owner", "context__project")
        .defer("draft")
        .annotate(
            has_new_messages=Exists(
                Message.objects.placed().filter(context=context_id, revision__gt=read_up_to)
            ),
            has_answers=Exists(ModelCall.objects.filter(run=run_id)),
            has_prefix=Exists(Prefix.objects.filter(context=context_id)),
            has_questions=Exists(questions),
            is_asking=Exists(questions.open().filter(call=None)),
            running_plan_id=Subquery(plans.values("pk")[:1]),
            rehearsal_id=Subquery(rehearsals.values("pk")[:1]),
            queued_intent=Subquery(queued.values("intent")[:1]),
            has_undone_changes=Exists(changes.exclude(status=Change.Status.MADE)),
            has_edits=Exists(changes.filter(run__is_edit=True)),
            has_updates=Exists(Update.objects.filter(context=OuterRef("context"))),
            has_rewinds=Exists(Rewind.objects.filter(context=OuterRef("context"))),
            needs_review=Exists(ReviewRule.objects.filter(group__user=owner)),
            may_open_network=Exists(network_users().filter(pk=owner)),
            allows_web_tools=Exists(Installation.objects.filter(allow_web_tools=True)),
        )
    )


@Prepared
def _messages_after(context_id: UUID, revision: int) -> QuerySet[Message]:
    return Message.objects.placed().filter(context=context_id, revision__gt=revision)


@Prepared
def _open_calls(context_id: UUID) -> QuerySet[ToolCall]:
    return ToolCall.objects.open().filter(context=context_id)


@Prepared
def _latest_prefix(context_id: UUID) -> QuerySet[Prefix]:
    return Prefix.objects.filter(context=context_id, rewound_by=None).order_by("-id")[:1]


@Prepared
def _answers(run_id: int, context_id: UUID) -> QuerySet[ModelCall, tuple[int]]:
    answered = ModelCall.objects.filter(run=run_id, context=context_id, error="").exclude(
        stop_reason="refusal"
    )
    rounds = answered.exclude(prefix=None).exclude(phase=ModelCall.Phase.COMPACTION)
    return rounds.values_list("pk")
